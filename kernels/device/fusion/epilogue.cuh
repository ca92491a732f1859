#pragma once

// Takes a kernel's sums through the remaining steps of its group, and stores them.

#include "kernels/device/fusion/arguments.h"
#include "kernels/device/numbers/pack.cuh"

namespace nvgpu::fusion {

using Lanes = Pack<float, kLanes>;

// `count` neighbours along the last axis, from `at` on.
struct Position {
  int at[4], count;
};

template <class T>
__device__ T* address(const Strided& tensor, const int (&at)[4]) {
  return static_cast<T*>(tensor.data) + (at[0] * tensor.strides[0] + at[1] * tensor.strides[1] +
                                         at[2] * tensor.strides[2] + at[3] * tensor.strides[3]);
}

// A tensor is packed if every position's lanes are all there, next to each other and aligned.
template <class T, bool kPacked>
struct Access {
  __device__ static void prefetch(const Strided& tensor, const Position& position) {
    nvgpu::prefetch(address<T>(tensor, position.at));
  }

  __device__ static Lanes load(const Strided& tensor, const Position& position) {
    const T* const first = address<T>(tensor, position.at);
    Pack<T, kLanes> stored;
    if constexpr (kPacked) stored = load_pack<kLanes>(first);
    Lanes values;
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
      if constexpr (!kPacked)
        stored[lane] = first[min(lane, position.count - 1) * tensor.strides[3]];
      values[lane] = convert<float>(stored[lane]);
    }
    return values;
  }

  __device__ static void store(const Strided& tensor, const Position& position, Lanes values) {
    T* const first = address<T>(tensor, position.at);
    Pack<T, kLanes> stored;
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
      stored[lane] = convert<T>(values[lane]);
      if (!kPacked && lane < position.count) first[lane * tensor.strides[3]] = stored[lane];
    }
    if constexpr (kPacked) store_pack(first, stored);
  }
};

// Steps::result(sum, operands, numbers) is generated. Loading is apart from finishing, so that a
// kernel can have the loads of several positions under way together.
template <class Steps, class Out, class... Operands>
class Epilogue {
 public:
  // A bias is seldom in the cache, and the kernel would otherwise wait for it at its end.
  // Few threads should ask, since requests for one line wait for each other.
  __device__ static void prefetch(const StepArguments& arguments, const Position& position) {
    [[maybe_unused]] int i = 0;
    if (position.count > 0) (Operands::prefetch(arguments.operands[i++], position), ...);
  }

  __device__ void load(const StepArguments& arguments, const Position& position) {
    position_ = position;
    if (position.count <= 0) return;
    [[maybe_unused]] int i = 0;
    ((operands_[i] = Operands::load(arguments.operands[i], position), ++i), ...);
  }

  __device__ void finish(const StepArguments& arguments, Lanes sums) const {
    if (position_.count <= 0) return;
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
      float operands[kCount + 1];
#pragma unroll
      for (int i = 0; i < kCount; ++i) operands[i] = operands_[i][lane];
      sums[lane] = Steps::result(sums[lane], operands, arguments.numbers);
    }
    Out::store(arguments.out, position_, sums);
  }

 private:
  static constexpr int kCount = sizeof...(Operands);
  Position position_;
  Lanes operands_[kCount + 1];
};

}  // namespace nvgpu::fusion
