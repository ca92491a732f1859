#pragma once

// A warp's matrix product on the tensor cores: sums[16, 8] += a[16, 8] b[8, 8].
// The inner axis counts 32-bit words, each of one float or two halves. The lane that is member `m`
// of quad `q` holds:
//
//   sums   [q, 2m]  [q, 2m + 1]  [q + 8, 2m]  [q + 8, 2m + 1]
//   a      [q, m]   [q + 8, m]   [q, m + 4]   [q + 8, m + 4]
//   b      [m, q]   [m + 4, q]
//
// A sum does not care about its order, so a caller may lay the inner axis out as its loads prefer,
// provided that `a` and `b` agree.

#include "kernels/device/group.cuh"

namespace nvgpu::mma {

constexpr int kRows = 16, kColumns = 8, kQuadSize = 4;
// A float is read as TF32, which has only these bits.
constexpr uint32_t kTf32Bits = 0xffffe000;

using Sums = Pack<float, 4>;
template <int N>
using Words = Pack<uint32_t, N>;

__device__ inline int quad() { return threadIdx.x % kWarpSize / kQuadSize; }
__device__ inline int member() { return threadIdx.x % kQuadSize; }

#ifdef NVGPU_EMULATOR
// Writes a word's numbers as the instruction reads them.
template <class T>
__attribute__((always_inline)) inline void decode(uint32_t word, float* values) {
  constexpr int kPerWord = sizeof word / sizeof(T);
  const auto stored = bit_cast<Pack<T, kPerWord>>(kIsHalf<T> ? word : word & kTf32Bits);
  for (int i = 0; i < kPerWord; ++i) values[i] = widen(stored[i]);
}
#endif

#define NVGPU_MMA(shape, type)                                                        \
  asm volatile("mma.sync.aligned." shape ".row.col.f32." type "." type                \
               ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])           \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))

template <class T>
__device__ void multiply_add([[maybe_unused]] Sums& sums, [[maybe_unused]] const Words<4>& a,
                             [[maybe_unused]] const Words<2>& b) {
#if defined(NVGPU_EMULATOR)
  constexpr int kPerWord = sizeof(uint32_t) / sizeof(T);
  emulator::Fragments<2 * kPerWord, 1> own{sums.values, {}, {}};
  for (int i = 0; i < 4; ++i) decode<T>(a[i], own.a[i % 2] + i / 2 * kPerWord);
  for (int i = 0; i < 2; ++i) decode<T>(b[i], own.b[0] + i * kPerWord);
  emulator::multiply_add(own);
#elif __CUDA_ARCH__ >= 800
  if constexpr (std::is_same_v<T, float>) NVGPU_MMA("m16n8k8", "tf32");
  if constexpr (std::is_same_v<T, float16>) NVGPU_MMA("m16n8k16", "f16");
  if constexpr (std::is_same_v<T, bfloat16>) NVGPU_MMA("m16n8k16", "bf16");
#elif __CUDA_ARCH__ < 750
  __trap();
#else
  if constexpr (!std::is_same_v<T, float16>) __trap();
#pragma unroll
  for (int step = 0; step < 2; ++step) {  // Turing takes half of the inner axis at a time
    asm volatile(
        "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6},"
        " {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a[2 * step]), "r"(a[2 * step + 1]), "r"(b[step]));
  }
#endif
}

#undef NVGPU_MMA

// The floats of two steps along the inner axis, each as the sum of two TF32 numbers.
template <int N>
struct Split {
  Words<N> high[2], low[2];
};

template <int N>
__device__ Split<N / 2> split(const float (&values)[N]) {
  constexpr uint32_t kHalfOfLastBit = ~kTf32Bits / 2 + 1;
  Split<N / 2> parts;
#pragma unroll
  for (int i = 0; i < N; ++i) {
    const int step = i / (N / 2), word = i % (N / 2);
    const uint32_t rounded = (bit_cast<uint32_t>(values[i]) + kHalfOfLastBit) & kTf32Bits;
    parts.high[step][word] = rounded;
    parts.low[step][word] = bit_cast<uint32_t>(values[i] - bit_cast<float>(rounded));
  }
  return parts;
}

// With float32's accuracy, after Ootomo and Yokota, "Recovering single precision accuracy from
// Tensor Cores" (2022). They round toward zero, so the running sum is kept outside them.
// The products of one `a` take turns, since each instruction would otherwise wait for the last.
template <int N>
__device__ void multiply_add(Sums* sums, const Split<4>& a, const Split<2> (&b)[N]) {
#ifdef NVGPU_EMULATOR  // which takes them all at one meeting of the warp
  const auto joined = [](const auto& parts, int step, int word) {
    return bit_cast<float>(parts.high[step][word]) +
           bit_cast<float>(parts.low[step][word] & kTf32Bits);
  };
  emulator::Fragments<4, N> own;
  own.sums = sums[0].values;
  for (int at = 0; at < 8; ++at) own.a[at % 2][at / 2] = joined(a, at / 4, at % 4);
  for (int at = 0; at < 4 * N; ++at) own.b[at / 4][at % 4] = joined(b[at / 4], at / 2 % 2, at % 2);
  emulator::multiply_add(own);
#else
  Sums products[N] = {};
#pragma unroll
  for (int at = 0; at < 6 * N; ++at) {
    const int n = at % N, step = at / N % 2, term = at / N / 2;  // the small terms come first
    multiply_add<float>(products[n], term == 0 ? a.low[step] : a.high[step],
                        term == 1 ? b[n].low[step] : b[n].high[step]);
  }
#pragma unroll
  for (int at = 0; at < 4 * N; ++at) sums[at / 4][at % 4] += products[at / 4][at % 4];
#endif
}

}  // namespace nvgpu::mma
