#pragma once

#include "kernels/device/numbers/element.cuh"

namespace nvgpu {

// Integers round towards zero. Dividing one by zero gives 0, and the lowest by -1 wraps.
struct Divide {
  template <class A>
  __device__ A operator()(A x, A y) const {
    if constexpr (std::is_integral_v<A>) {
      // Neither has a value in C++, and the CPU traps on both.
      if (y == 0) return 0;
      if constexpr (std::is_signed_v<A>) {
        if (y == -1) return 0 - static_cast<std::make_unsigned_t<A>>(x);
      }
    }
    return x / y;
  }
};

}  // namespace nvgpu
