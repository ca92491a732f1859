#pragma once

#include <cuda_runtime_api.h>

#include "headers/vision/patches_kernel.h"

namespace nvgpu {

// One axis of a window, for the device.
struct Slide {
  int taps, stride, dilation, padding;

  Slide(const SlidingWindow& window, int axis)
      : taps(window.taps[axis]),
        stride(window.strides[axis]),
        dilation(window.dilations[axis]),
        padding(window.padding_before[axis]) {}

  __device__ int pixel(int place, int tap) const {
    return place * stride + tap * dilation - padding;
  }

  // The place from which `tap` sees `pixel`, or -1.
  __device__ int place(int pixel, int tap, int places) const {
    const int distance = pixel + padding - tap * dilation, place = distance / stride;
    return distance >= 0 && place * stride == distance && place < places ? place : -1;
  }
};

}  // namespace nvgpu
