#include <algorithm>
#include <cmath>

#include "backends/gpu/register/math/retyped.h"
#include "headers/signal/fft_kernel.h"
#include "paddle/phi/kernels/fft_grad_kernel.h"
#include "paddle/phi/kernels/fft_kernel.h"

namespace nvgpu {
namespace {

using Axes = std::vector<int64_t>;

// `signal` is whichever of the op's input and output is not a half spectrum.
ops::Transform transform_of(const Tensor& signal, const Axes& axes, const std::string& norm,
                            bool forward) {
  const Dims shape = shape_of(signal);
  require(!axes.empty() && !shape.empty(), "there is no axis to transform");
  Dims normalized;
  double size = 1;
  for (const int64_t given : axes) {
    const int axis = normalize_axis(given, shape.size());
    require(std::count(normalized.begin(), normalized.end(), axis) == 0, "axes ", dims(axes),
            " name one axis twice");
    normalized.push_back(axis);
    size *= shape[axis];
  }
  if (norm == "ortho") return {normalized, forward, 1 / std::sqrt(size)};
  require(norm == "forward" || norm == "backward", "norm must be forward, backward or ortho, not ",
          norm);
  return {normalized, forward, (norm == "forward") == forward ? 1 / size : 1};
}

void FFTC2C(Call& call, const Tensor& x, const Axes& axes, const std::string& norm, bool forward,
            Tensor* out) {
  ops::fft_c2c(call, view(x), transform_of(x, axes, norm, forward), call.allocate(out));
}

void FFTC2CGrad(Call& call, const Tensor& dout, const Axes& axes, const std::string& norm,
                bool forward, Tensor* dx) {
  ops::fft_c2c(call, view(dout), transform_of(dout, axes, norm, forward).adjoint(),
               call.allocate(dx));
}

void FFTR2C(Call& call, const Tensor& x, const Axes& axes, const std::string& norm, bool forward,
            bool, Tensor* out) {
  ops::fft_r2c(call, view(x), transform_of(x, axes, norm, forward), call.allocate(out));
}

void FFTR2CGrad(Call& call, const Tensor& x, const Tensor& dout, const Axes& axes,
                const std::string& norm, bool forward, bool, Tensor* dx) {
  ops::fft_r2c_grad(call, view(dout), transform_of(x, axes, norm, forward),
                    call.allocate(dx, shape_of(x), real_dtype(dtype_of(dout.dtype()))));
}

void FFTC2R(Call& call, const Tensor& x, const Axes& axes, const std::string& norm, bool forward,
            int64_t, Tensor* out) {
  const ops::Transform transform = transform_of(*out, axes, norm, forward);
  ops::fft_c2r(call, view(x), transform, call.allocate(out));
}

void FFTC2RGrad(Call& call, const Tensor& dout, const Axes& axes, const std::string& norm,
                bool forward, int64_t, Tensor* dx) {
  ops::fft_c2r_grad(call, view(dout), transform_of(dout, axes, norm, forward), call.allocate(dx));
}

}  // namespace
}  // namespace nvgpu

// Paddle has no complex half types, so these have no half forms.
NVGPU_VIEW_KERNEL(fft_c2c, FFTC2C, kComplexes) {}
NVGPU_VIEW_KERNEL(fft_c2c_grad, FFTC2CGrad, kComplexes) {}
NVGPU_VIEW_KERNEL(fft_r2c, FFTR2C, kWideFloats) { nvgpu::output_dtype_varies(kernel); }
NVGPU_VIEW_KERNEL(fft_r2c_grad, FFTR2CGrad, kComplexes) {
  nvgpu::input_is_real(kernel_key, kernel, 0);
  nvgpu::output_dtype_varies(kernel);
}
NVGPU_VIEW_KERNEL(fft_c2r, FFTC2R, kComplexes) { nvgpu::output_dtype_varies(kernel); }
NVGPU_VIEW_KERNEL(fft_c2r_grad, FFTC2RGrad, kWideFloats) { nvgpu::output_dtype_varies(kernel); }
