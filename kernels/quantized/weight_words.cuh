#pragma once

// The 32-bit words of weight-only codes. Pair p of a word has its two codes at the same place in
// either half of it, and they are neighbours in the matrix.

#include "headers/quantized/weights_kernel.h"
#include "kernels/device/numbers/pack.cuh"

namespace nvgpu::weight_words {

constexpr int kRun = 64;  // inputs of one output that lie together
template <int kBits>
constexpr int kPairs = 16 / kBits;
template <int kBits>
constexpr int kZeroCode = 1 << (kBits - 1);
// Outputs whose runs take turns.
template <int kBits>
constexpr int kInterleave = 16 / kBits;

template <int kBits>
__device__ uint32_t pair_in(uint32_t word, int pair) {
  return word >> pair * kBits & ((1 << kBits) - 1) * 0x10001u;
}

// Where a word's first code belongs, and how far its pairs and their codes are apart.
struct Spot {
  int64_t input, output;
  int input_step, output_step, pair_step;
};

template <int kBits>
__device__ Spot spot_of(int64_t word, int64_t inputs, int64_t outputs, bool is_interleaved) {
  constexpr int kCodes = 2 * kPairs<kBits>, kWordsPerRun = kRun / kCodes, kWordsPerPack = 4;
  if (!is_interleaved) return {word * kCodes / outputs, word * kCodes % outputs, 0, 1, 2};
  const int64_t run = word / kWordsPerRun, turn = run / kInterleave<kBits>, runs = inputs / kRun;
  const int within = word % kWordsPerRun;
  return {turn % runs * kRun + within / kWordsPerPack * kWordsPerPack * kCodes +
              within % kWordsPerPack * 2,
          turn / runs * kInterleave<kBits> + run % kInterleave<kBits>, 1, 0, 2 * kWordsPerPack};
}

}  // namespace nvgpu::weight_words

namespace nvgpu {

// For a few rows of a half type, straight from the interleaved codes.
bool try_narrow_product(Context& ctx, const View& x, const QuantizedWeights& weights,
                        const OptionalView& bias, const View& out);

}  // namespace nvgpu
