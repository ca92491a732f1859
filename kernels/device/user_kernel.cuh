#pragma once

// Comes before the source that a user gives to paddle_nvgpu.kernel.

#include "kernels/device/numbers/element.cuh"

using nvgpu::bfloat16;
using nvgpu::complex128;
using nvgpu::complex64;
using nvgpu::float16;

namespace nvgpu {

// A number from Python, which becomes whatever type its parameter has.
template <class Given>
struct Number {
  Given value;

  template <class T, class = std::enable_if_t<std::is_floating_point_v<T> || std::is_integral_v<T>>>
  __device__ operator T() const {
    return static_cast<T>(value);
  }
};

}  // namespace nvgpu
