#pragma once

#include "kernels/device/formula_list.h"
#include "kernels/device/functors/activation.cuh"
#include "kernels/device/functors/elementwise_pow.cuh"
#include "kernels/device/functors/exponential.cuh"
#include "kernels/device/functors/extremum.cuh"
#include "kernels/device/functors/power.cuh"
#include "kernels/device/functors/rectifier.cuh"
#include "kernels/device/functors/sign.cuh"
#include "kernels/device/functors/special.cuh"
#include "kernels/device/functors/trigonometric.cuh"
#include "kernels/device/numbers/rounded_product.cuh"

namespace nvgpu::formula {

#define NVGPU_DEFINE(name, value)                                     \
  __device__ inline float name(float a, [[maybe_unused]] float b = 0, \
                               [[maybe_unused]] float c = 0) {        \
    return value;                                                     \
  }
NVGPU_FORMULAS(NVGPU_DEFINE)
#undef NVGPU_DEFINE

}  // namespace nvgpu::formula
