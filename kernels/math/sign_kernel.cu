#include "headers/math/sign_kernel.h"
#include "kernels/math/binary_gradient.cuh"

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
    return x == A(0) ? A(0) : dout * Sign{}(x);  // even if dout is infinite, as in sqrt(abs(0))
  }
};

struct CopySign {
  template <class A>
  __device__ A operator()(A x, A y) const {
    if constexpr (std::is_integral_v<A>) {
      return (x < 0) == (y < 0) ? x : 0 - static_cast<std::make_unsigned_t<A>>(x);
    } else {
      return copysign(x, y);
    }
  }
};

struct CopySignGrad {
  template <class A>
  __device__ A operator()(A dout, A x, A y) const {
    return x == 0 ? 0 : copysign(A(1), y) * dout * Sign{}(x);
  }
};

struct Heaviside {
  template <class A>
  __device__ A operator()(A x, A y) const {
    return x == 0 ? y : A(x > 0);
  }
};

struct GradIfZero {
  template <class A>
  __device__ A operator()(A dout, A x) const {
    return x == 0 ? dout : 0;
  }
};

auto zeros(Context& ctx) {
  return [&ctx](const View& gradient) { fill(ctx, 0, gradient); };
}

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

void ops::copysign(Context& ctx, const View& x, const View& y, const View& out) {
  if (out.dtype == DType::kBool || out.dtype == DType::kUInt8) return copy(ctx, x, out);
  map<Join<Floats, Indices, Types<int8_t, int16_t>>>(ctx, CopySign{}, out, x, y);
}

void ops::copysign_grad(Context& ctx, const View& x, const View& y, const View& dout,
                        const OptionalView& dx, const OptionalView& dy) {
  write_gradients(dout, dx, dy, summed(ctx, CopySignGrad{}, dout, x, y), zeros(ctx));
}

void ops::heaviside(Context& ctx, const View& x, const View& y, const View& out) {
  map<Join<Floats, Indices>>(ctx, Heaviside{}, out, x, y);
}

void ops::heaviside_grad(Context& ctx, const View& x, const View&, const View& dout,
                         const OptionalView& dx, const OptionalView& dy) {
  write_gradients(dout, dx, dy, zeros(ctx), summed(ctx, GradIfZero{}, dout, x));
}

}  // namespace nvgpu
