#pragma once

#include "kernels/device/numbers/math.cuh"

namespace nvgpu {

struct BitwiseAnd {
  template <class A>
  __device__ A operator()(A x, A y) const {
    return x & y;
  }
};

struct BitwiseOr {
  template <class A>
  __device__ A operator()(A x, A y) const {
    return x | y;
  }
};

struct BitwiseXor {
  template <class A>
  __device__ A operator()(A x, A y) const {
    return x ^ y;
  }
};

struct BitwiseNot {
  __device__ bool operator()(bool x) const { return !x; }
  template <class A>
  __device__ A operator()(A x) const {
    return ~x;
  }
};

template <class A>
__device__ bool shifts_everything_out(A count) {
  return static_cast<std::make_unsigned_t<A>>(count) >= 8 * sizeof(A);
}

struct ShiftLeft {
  template <class A>
  __device__ A operator()(A x, A count) const {
    return shifts_everything_out(count) ? 0 : static_cast<std::make_unsigned_t<A>>(x) << count;
  }
};

struct ShiftRight {
  bool arithmetic;

  template <class A>
  __device__ A operator()(A x, A count) const {
    if constexpr (std::is_signed_v<A>) {
      if (arithmetic) return x >> (shifts_everything_out(count) ? 8 * sizeof(A) - 1 : count);
    }
    return shifts_everything_out(count) ? 0 : static_cast<std::make_unsigned_t<A>>(x) >> count;
  }
};

}  // namespace nvgpu
