#include "headers/math/complex_kernel.h"
#include "kernels/device/functors/complex.cuh"
#include "kernels/math/binary_gradient.cuh"

namespace nvgpu {

void ops::complex(Context& ctx, const View& real, const View& imag, const View& out) {
  dispatch<Complexes>(out.dtype, [&](auto zero) {
    using T = decltype(zero);
    map_as<T, Real<T>, Real<T>>(ctx, FromParts{}, out, real, imag);
  });
}

void ops::complex_grad(Context& ctx, const View& dout, const OptionalView& dreal,
                       const OptionalView& dimag) {
  if (dreal) sum_to(ctx, dout.real(), *dreal);
  if (dimag) sum_to(ctx, dout.imag(), *dimag);
}

void ops::conj(Context& ctx, const View& x, const View& out) {
  if (!is_complex(x.dtype)) return copy(ctx, x, out);
  map<Complexes>(ctx, Conjugate{}, out, x);
}

void ops::angle(Context& ctx, const View& x, const View& out) {
  dispatch<Inexact>(x.dtype, [&](auto zero) {
    using T = decltype(zero);
    map_as<Real<T>, T>(ctx, Angle{}, out, x);
  });
}

void ops::angle_grad(Context& ctx, const View& x, const View& dout, const View& dx) {
  if (!is_complex(x.dtype)) return fill(ctx, 0, dx);
  dispatch<Complexes>(x.dtype, [&](auto zero) {
    using T = decltype(zero);
    map_as<T, T, Real<T>>(ctx, AngleGrad{}, dx, x, dout);
  });
}

void ops::atan2(Context& ctx, const View& imag, const View& real, const View& out) {
  map<Floats>(ctx, Atan2{}, out, converted(ctx, imag, out.dtype), converted(ctx, real, out.dtype));
}

void ops::atan2_grad(Context& ctx, const View& imag, const View& real, const View& dout,
                     const OptionalView& dimag, const OptionalView& dreal) {
  write_gradients(dout, dimag, dreal, summed(ctx, Atan2Grad{true}, dout, imag, real),
                  summed(ctx, Atan2Grad{false}, dout, imag, real));
}

}  // namespace nvgpu
