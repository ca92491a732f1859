#include "headers/math/sign_kernel.h"
#include "kernels/device/functors/sign.cuh"
#include "kernels/math/binary_gradient.cuh"

namespace nvgpu {
namespace {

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
