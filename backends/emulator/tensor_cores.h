#pragma once

// The mma instruction. kernels/device/tensor_cores.cuh says which lane holds what.

#include "backends/emulator/execution.h"

namespace nvgpu::emulator {

// One lane's share of a[16, 4 kOwn] b[4 kOwn, 8 kTiles], which stands for several instructions.
template <int kOwn, int kTiles>
struct Fragments {
  float* sums;
  float a[2][kOwn], b[kTiles][kOwn];
  bool is_done = false;
};

// The first lane to wake works for the whole warp, whose stacks stand still meanwhile.
template <int kOwn, int kTiles>
__attribute__((optimize("O3"))) void multiply_add(Fragments<kOwn, kTiles>& own) {
  const WarpOffers& offers = meet_warp(~0u, reinterpret_cast<uintptr_t>(&own));
  if (own.is_done) return;
  Fragments<kOwn, kTiles>* lanes[32];
  float b[4 * kOwn][8 * kTiles];
  for (int lane = 0; lane < 32; ++lane) {
    lanes[lane] = reinterpret_cast<Fragments<kOwn, kTiles>*>(offers.values[lane]);
    lanes[lane]->is_done = true;
    for (int at = 0; at < kTiles * kOwn; ++at) {
      b[lane % 4 * kOwn + at % kOwn][at / kOwn * 8 + lane / 4] =
          lanes[lane]->b[at / kOwn][at % kOwn];
    }
  }
  for (int row = 0; row < 16; ++row) {
    Fragments<kOwn, kTiles>* const* const quad = lanes + row % 8 * 4;
    float sums[8 * kTiles] = {};
    for (int k = 0; k < 4 * kOwn; ++k) {
      const float a = quad[k / kOwn]->a[row / 8][k % kOwn];
      for (int column = 0; column < 8 * kTiles; ++column) sums[column] += a * b[k][column];
    }
    for (int column = 0; column < 8 * kTiles; ++column) {
      quad[column % 8 / 2]->sums[column / 8 * 4 + row / 8 * 2 + column % 2] += sums[column];
    }
  }
}

}  // namespace nvgpu::emulator
