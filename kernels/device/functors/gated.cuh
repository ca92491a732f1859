#pragma once

#include "kernels/device/numbers/logistic.cuh"

namespace nvgpu {

struct SwiGlu {
  template <class A>
  __device__ A operator()(A gate, A value) const {
    return gate * logistic(gate) * value;
  }
};

struct SwiGluGrad {
  template <class A>
  __device__ void operator()(A& dgate, A& dvalue, A gate, A value, A dout) const {
    const A s = logistic(gate);
    dgate = dout * value * s * (1 + gate * (1 - s));
    dvalue = dout * gate * s;
  }
};

}  // namespace nvgpu
