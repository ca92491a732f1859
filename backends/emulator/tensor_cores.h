#pragma once

// The mma instruction. kernels/primitives/tensor_cores.cuh says which lane holds what.

#include "backends/emulator/execution.h"

namespace nvgpu::emulator {

template <int kPerWord>
struct Fragments {
  float* sums;
  float a[4][kPerWord], b[2][kPerWord];
  bool is_done = false;
};

// The first lane to wake works for the whole warp, whose stacks stand still meanwhile.
template <int kPerWord>
void multiply_add(Fragments<kPerWord>& own) {
  const WarpOffers& offers = meet_warp(~0u, reinterpret_cast<uintptr_t>(&own));
  if (own.is_done) return;
  const auto lane = [&](int quad, int member) -> Fragments<kPerWord>& {
    return *reinterpret_cast<Fragments<kPerWord>*>(offers.values[4 * quad + member]);
  };
  for (int row = 0; row < 16; ++row) {
    for (int column = 0; column < 8; ++column) {
      double sum = 0;
      for (int word = 0; word < 8; ++word) {
        const float* const a = lane(row % 8, word % 4).a[word / 4 * 2 + row / 8];
        const float* const b = lane(column, word % 4).b[word / 4];
        for (int i = 0; i < kPerWord; ++i) sum += double{a[i]} * b[i];
      }
      Fragments<kPerWord>& owner = lane(row % 8, column / 2);
      owner.sums[row / 8 * 2 + column % 2] += sum;
      owner.is_done = true;
    }
  }
}

}  // namespace nvgpu::emulator
