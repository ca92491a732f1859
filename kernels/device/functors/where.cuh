#pragma once

#include "kernels/device/numbers/math.cuh"

namespace nvgpu {

struct Where {
  template <class A>
  __device__ A operator()(bool condition, A x, A y) const {
    return condition ? x : y;
  }
};

struct KeepIf {
  bool wanted;

  template <class A>
  __device__ A operator()(bool condition, A x) const {
    return condition == wanted ? x : A(0);
  }
};

}  // namespace nvgpu
