#include <cmath>

#include "backends/gpu/register/kernel.h"
#include "headers/signal/frame_kernel.h"
#include "paddle/phi/kernels/frame_grad_kernel.h"
#include "paddle/phi/kernels/frame_kernel.h"
#include "paddle/phi/kernels/overlap_add_grad_kernel.h"
#include "paddle/phi/kernels/overlap_add_kernel.h"

// Paddle's headers for these two need Eigen, which its wheel lacks.
namespace phi {
template <class T, class Context>
void StftKernel(const Context&, const DenseTensor& x, const DenseTensor& window, int n_fft, int hop,
                bool normalized, bool onesided, DenseTensor* out);
template <class T, class Context>
void StftGradKernel(const Context&, const DenseTensor& x, const DenseTensor& window,
                    const DenseTensor& dout, int n_fft, int hop, bool normalized, bool onesided,
                    DenseTensor* dx);
}  // namespace phi

namespace nvgpu {
namespace {

// With axis 0, Paddle's signals are [time, ...] and its frames [frame, time, ...]. With -1 they are
// [..., time] and [..., time, frame].
View as_signal(const View& view, int axis) {
  return axis == 0 ? view.move_axis(0, view.rank() - 1) : view;
}

View as_frames(const View& view, int axis) {
  const int last = view.rank() - 1;
  return axis == 0 ? view.move_axis(0, last).move_axis(0, last) : view.transpose(last - 1, last);
}

void Frame(Call& call, const Tensor& x, int, int hop, int axis, Tensor* out) {
  // Each frame lies in one piece if Paddle allows, as it did in the signal and as an FFT wants it.
  const int moved = axis == 0 ? -1 : out->dims().size() - 2;
  ops::frame(call, as_signal(view(x), axis), hop,
             as_frames(call.allocate_moving(out, moved), axis));
}

void OverlapAdd(Call& call, const Tensor& x, int hop, int axis, Tensor* out) {
  const View signal = call.allocate(out, shape_of(*out), dtype_of(x.dtype()));  // not inferred
  ops::overlap_add(call, as_frames(view(x), axis), hop, as_signal(signal, axis));
}

void FrameGrad(Call& call, const Tensor&, const Tensor& dout, int, int hop, int axis, Tensor* dx) {
  OverlapAdd(call, dout, hop, axis, dx);
}

void OverlapAddGrad(Call& call, const Tensor&, const Tensor& dout, int hop, int axis, Tensor* dx) {
  Frame(call, dout, 0, hop, axis, dx);
}

double stft_factor(int n_fft, bool normalized) { return normalized ? 1 / std::sqrt(n_fft) : 1; }

void Stft(Call& call, const Tensor& x, const Tensor& window, int n_fft, int hop, bool normalized,
          bool, Tensor* out) {
  require(shape_of(window) == Dims{n_fft}, "n_fft is ", n_fft, ", but the window has shape ",
          shape_of(window));
  ops::stft(call, view(x), view(window), hop, stft_factor(n_fft, normalized),
            as_frames(call.allocate(out), -1));
}

void StftGrad(Call& call, const Tensor&, const Tensor& window, const Tensor& dout, int n_fft,
              int hop, bool normalized, bool, Tensor* dx) {
  if (!dx) return;  // only the window wanted one, and it has none
  ops::stft_grad(call, as_frames(view(dout), -1), view(window), hop, stft_factor(n_fft, normalized),
                 call.allocate(dx));
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(frame, Frame, kInexact, kIndices) {}
NVGPU_VIEW_KERNEL(frame_grad, FrameGrad, kInexact, kIndices) {}
NVGPU_VIEW_KERNEL(overlap_add, OverlapAdd, kInexact, kIndices) {}
NVGPU_VIEW_KERNEL(overlap_add_grad, OverlapAddGrad, kInexact, kIndices) {}
NVGPU_VIEW_KERNEL(stft, Stft, kWideFloats) { nvgpu::output_dtype_varies(kernel); }
NVGPU_VIEW_KERNEL(stft_grad, StftGrad, kWideFloats) {}
