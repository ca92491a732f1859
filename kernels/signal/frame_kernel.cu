#include "headers/math/arithmetic_kernel.h"
#include "headers/signal/fft_kernel.h"
#include "headers/signal/frame_kernel.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/for_each.cuh"

namespace nvgpu {
namespace {

// Each time gathers from the frames that cover it, so there are no atomics and the order is fixed.
struct SumOfFrames {
  static constexpr int kLanes = 1;
  int64_t count, length, hop, frame_stride, time_stride;

  template <class A, class T>
  __device__ void operator()(A& out, const T* frames, int64_t time) const {
    out = A(0);
    for (int64_t frame = min(time / hop, count - 1); frame >= 0; --frame) {
      const int64_t within = time - frame * hop;
      if (within >= length) break;
      out += widen(frames[frame * frame_stride + within * time_stride]);
    }
  }
};

// The overlapping frames of `shape`, where they lie in the signal.
View frames_of(const View& signal, int64_t hop, const Dims& shape) {
  const int time = signal.rank() - 1;
  require(shape.product() == 0 || (shape[time] - 1) * hop + shape.back() <= signal.shape[time],
          shape[time], " frames of length ", shape.back(), ", ", hop,
          " apart, do not fit in a signal of length ", signal.shape[time]);
  View frames{signal.data, signal.dtype, shape, signal.strides};
  frames.strides.insert(time, hop * signal.strides[time]);
  return frames;
}

View scratch_frames(Context& ctx, const View& spectra, const View& window) {
  return ctx.scratch(window.dtype, spectra.shape.with(spectra.rank() - 1, window.numel()));
}

}  // namespace

void ops::frame(Context& ctx, const View& signal, int64_t hop, const View& frames) {
  copy(ctx, frames_of(signal, hop, frames.shape), frames);
}

void ops::overlap_add(Context& ctx, const View& frames, int64_t hop, const View& signal) {
  if (frames.empty()) return fill(ctx, 0, signal);
  const int time = signal.rank() - 1;
  const SumOfFrames op{frames.shape[time], frames.shape.back(), hop, frames.strides[time],
                       frames.strides.back()};
  dispatch<Join<Inexact, Indices>>(signal.dtype, [&](auto zero) {
    using T = decltype(zero);
    for_each(ctx, op, write<T>(signal), address<T>(frames.select(time, 0).slice(time, 0, 1)),
             coordinate(signal.shape, time));
  });
}

void ops::stft(Context& ctx, const View& signal, const View& window, int64_t hop, double factor,
               const View& spectra) {
  const View frames = scratch_frames(ctx, spectra, window);
  multiply(ctx, frames_of(signal, hop, frames.shape), window, frames);
  fft_r2c(ctx, frames, {{frames.rank() - 1}, true, factor}, spectra);
}

void ops::stft_grad(Context& ctx, const View& dspectra, const View& window, int64_t hop,
                    double factor, const View& dsignal) {
  const View dframes = scratch_frames(ctx, dspectra, window);
  fft_r2c_grad(ctx, dspectra, {{dframes.rank() - 1}, true, factor}, dframes);
  multiply(ctx, dframes, window, dframes);
  overlap_add(ctx, dframes, hop, dsignal);
}

}  // namespace nvgpu
