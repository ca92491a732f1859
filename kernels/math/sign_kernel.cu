#include "headers/math/sign_kernel.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/map.cuh"

namespace nvgpu {
namespace {

struct Abs {
  template <class A>
  __device__ Real<A> operator()(A x) const {
    if constexpr (std::is_integral_v<A>) {
      // The lowest value wraps to itself, which is undefined for a signed type.
      return x < 0 ? 0 - static_cast<std::make_unsigned_t<A>>(x) : x;
    } else {
      return abs(x);
    }
  }
};

struct Sign {
  template <class A>
  __device__ A operator()(A x) const {
    if constexpr (kIsComplex<A>) {
      return x == A(0) ? A(0) : x / abs(x);
    } else {
      return is_nan(x) ? x : A(x > 0 ? 1 : x == 0 ? 0 : -1);
    }
  }
};

struct AbsGrad {
  template <class A>
  __device__ A operator()(A x, Real<A> dout) const {
    return dout * Sign{}(x);
  }
};

using Signed = Join<Inexact, Indices>;

}  // namespace

void ops::abs(Context& ctx, const View& x, const View& out) {
  dispatch<Numbers>(x.dtype, [&](auto zero) {
    using T = decltype(zero);
    if constexpr (std::is_unsigned_v<T>) {
      copy(ctx, x, out);
    } else {
      map_as<Real<T>, T>(ctx, Abs{}, out, x);
    }
  });
}

void ops::abs_grad(Context& ctx, const View& x, const View& dout, const View& dx) {
  dispatch<Signed>(x.dtype, [&](auto zero) {
    using T = decltype(zero);
    map_as<T, T, Real<T>>(ctx, AbsGrad{}, dx, x, dout);
  });
}

void ops::sign(Context& ctx, const View& x, const View& out) { map<Numbers>(ctx, Sign{}, out, x); }

}  // namespace nvgpu
