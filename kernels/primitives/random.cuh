#pragma once

// Counter-based random numbers. Each is a function of the stream and of a position in the tensor,
// so that no state is stored, and results depend on neither the launch shape nor the GPU.

#include "headers/random_stream.h"
#include "kernels/device/numbers/pack.cuh"

namespace nvgpu {

constexpr int kWordsPerRandomBlock = 4;
using RandomBlock = Pack<uint32_t, kWordsPerRandomBlock>;

// Philox4x32-10, from Salmon and others, "Parallel random numbers: as easy as 1, 2, 3" (2011).
// Its key is the seed, and its counter is `position` followed by the stream's offset.
__device__ inline RandomBlock random_block(const RandomStream& stream, uint64_t position) {
  constexpr int kRounds = 10;
  constexpr uint64_t kMultipliers[] = {0xD2511F53, 0xCD9E8D57};
  constexpr uint32_t kKeySteps[] = {0x9E3779B9, 0xBB67AE85};
  const auto low = [](uint64_t value) { return static_cast<uint32_t>(value); };
  const auto high = [](uint64_t value) { return static_cast<uint32_t>(value >> 32); };

  const uint64_t seed = stream.seed + (stream.base ? stream.base[0] : 0);
  const uint64_t offset = stream.offset + (stream.base ? stream.base[1] : 0);
  RandomBlock words{{low(position), high(position), low(offset), high(offset)}};
  uint32_t key[] = {low(seed), high(seed)};
#pragma unroll
  for (int round = 0; round < kRounds; ++round) {
    const uint64_t first = kMultipliers[0] * words[0], second = kMultipliers[1] * words[2];
    words = {{high(second) ^ words[1] ^ key[0], low(second), high(first) ^ words[3] ^ key[1],
              low(first)}};
    key[0] += kKeySteps[0];
    key[1] += kKeySteps[1];
  }
  return words;
}

// A block cut into as many words as it holds values of type A.
template <class A>
constexpr int kRandomsPerBlock = sizeof(RandomBlock) / sizeof(A);
template <class A>
using RandomWord = std::conditional_t<sizeof(A) == sizeof(uint32_t), uint32_t, uint64_t>;
template <class A>
using RandomWords = Pack<RandomWord<A>, kRandomsPerBlock<A>>;

template <class A>
__device__ RandomWords<A> random_words(const RandomStream& stream, uint64_t position) {
  return bit_cast<RandomWords<A>>(random_block(stream, position));
}

// Uniform in [0, 1).
__device__ inline float unit_interval(uint32_t word) { return (word >> 8) * 0x1p-24f; }
__device__ inline double unit_interval(uint64_t word) { return (word >> 11) * 0x1p-53; }

// Uniform in (0, 1), and finer near 0, so that its logarithm is finite, negative and long-tailed.
__device__ inline float open_unit_interval(uint32_t word) {
  return min((word + 0.5f) * 0x1p-32f, 1 - 0x1p-24f);
}
__device__ inline double open_unit_interval(uint64_t word) {
  return min((word + 0.5) * 0x1p-64, 1 - 0x1p-53);
}

// Two independent standard normal values, by the Box-Muller transform.
template <class Word>
__device__ auto normal_pair(Word first, Word second) {
  using A = decltype(unit_interval(first));
  const A radius = sqrt(-2 * log(open_unit_interval(first)));
  const A angle = A(2 * M_PI) * unit_interval(second);
  return Pack<A, 2>{{radius * cos(angle), radius * sin(angle)}};
}

// As many numbers as one element needs, for samplers that reject some. Each takes a whole block.
class RandomSequence {
 public:
  __device__ RandomSequence(const RandomStream& stream, int64_t position)
      : stream_(stream), counter_(position) {}

  template <class A>
  __device__ RandomWords<A> words() {
    const RandomWords<A> drawn = random_words<A>(stream_, counter_);
    counter_ += uint64_t{1} << kPositionBits;
    return drawn;
  }

  // In (0, 1).
  template <class A>
  __device__ A uniform() {
    return open_unit_interval(words<A>()[0]);
  }

  template <class A>
  __device__ A normal() {
    const RandomWords<A> drawn = words<A>();
    return normal_pair(drawn[0], drawn[1])[0];
  }

 private:
  // More elements than any GPU holds. The counter's other bits number an element's draws.
  static constexpr int kPositionBits = 44;

  RandomStream stream_;
  uint64_t counter_;
};

}  // namespace nvgpu
