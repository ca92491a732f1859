#pragma once

// A convolution of each channel by itself, with its epilogue. A thread takes a pack of channels at
// a few neighbouring pixels, whose windows overlap.

#include "kernels/device/early_start.cuh"
#include "kernels/device/fusion/epilogue.cuh"

namespace nvgpu::fusion {

// A Form is generated, and has:
//   X, Weights                 the Access to each
//   kHeight, kWidth            of the window
//   kStride, kDilation         along the width
//   kPixels, kRowsUnrolled, kThreads
template <class Form, class Epilogue>
__global__ void __launch_bounds__(Form::kThreads)
    depthwise_kernel(const __grid_constant__ DepthwiseArguments job) {
  constexpr int kSpan =
      (Form::kPixels - 1) * Form::kStride + (Form::kWidth - 1) * Form::kDilation + 1;
  uint32_t image = blockIdx.x * Form::kThreads + threadIdx.x;
  if (image >= job.threads) return;
  const int near_run = job.near_runs.take_from(image), down = job.out_height.take_from(image);
  const int across = job.pixel_runs.take_from(image) * Form::kPixels;
  const int channel = (job.far_runs.take_from(image) * job.near_runs.divisor() + near_run) * kLanes;
  const int count = job.channels - channel;
  const int top = down * job.window.strides[0] - job.window.padding[0];
  const int left = across * Form::kStride - job.window.padding[1];
  const Strided weights{const_cast<float*>(job.weights),
                        {0, Form::kWidth * job.channels, job.channels, 1}};

  if (image == 0 && across == 0) {
    for (int tap = down; tap < Form::kHeight * Form::kWidth; tap += job.out_height.divisor()) {
      Form::Weights::prefetch(weights, {{0, 0, tap, channel}, count});
    }
    if (down == 0) Epilogue::prefetch(job.steps, {{0, 0, 0, channel}, count});
  }
  await_earlier_kernels();

  Lanes sums[Form::kPixels] = {};
#pragma unroll(Form::kRowsUnrolled)
  for (int i = 0; i < Form::kHeight; ++i) {
    const int row = top + i * job.window.dilations[0];
    Lanes x[kSpan] = {};
#pragma unroll
    for (int at = 0; at < kSpan; ++at) {
      if (uint32_t(row) < job.window.sizes[0] && uint32_t(left + at) < job.window.sizes[1]) {
        x[at] = Form::X::load(job.x, {{int(image), row, left + at, channel}, count});
      }
    }
#pragma unroll
    for (int j = 0; j < Form::kWidth; ++j) {
      const Lanes weight = Form::Weights::load(weights, {{0, i, j, channel}, count});
#pragma unroll
      for (int at = 0; at < Form::kPixels * kLanes; ++at) {
        const int pixel = at / kLanes, lane = at % kLanes;
        sums[pixel][lane] += x[pixel * Form::kStride + j * Form::kDilation][lane] * weight[lane];
      }
    }
  }

  Epilogue epilogues[Form::kPixels];
#pragma unroll
  for (int pixel = 0; pixel < Form::kPixels; ++pixel) {
    epilogues[pixel].load(job.steps, {{int(image), down, across + pixel, channel},
                                      across + pixel < job.out_width ? count : 0});
  }
#pragma unroll
  for (int pixel = 0; pixel < Form::kPixels; ++pixel) {
    epilogues[pixel].finish(job.steps, sums[pixel]);
  }
}

}  // namespace nvgpu::fusion
