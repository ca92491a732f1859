#pragma once

#include <cassert>

#include "kernels/device/numbers/element.cuh"
#include "kernels/device/sizes.h"

namespace nvgpu {

// N neighbouring elements that move in one instruction, or in one per 16 bytes.
template <class T, int N>
struct alignas(sizeof(T) * N < kPackBytes ? sizeof(T) * N : kPackBytes) Pack {
  T values[N];
  __device__ T& operator[](int i) { return values[i]; }
  __device__ const T& operator[](int i) const { return values[i]; }
};

template <class T>
constexpr int kLanesOf = kPackBytes / sizeof(T) < kMaxLanes ? kPackBytes / sizeof(T) : kMaxLanes;

// A long op declares `static constexpr int kLanes = 1`: copies of it would only cost compile time.
template <class Op, class = void>
constexpr int kLanesAllowed = kMaxLanes;
template <class Op>
constexpr int kLanesAllowed<Op, std::void_t<decltype(Op::kLanes)>> = Op::kLanes;

// Packs travel as plain words: given a struct of halves, the compiler may load them one by one.
template <size_t bytes>
using Word = std::conditional_t<
    bytes == 1, uint8_t,
    std::conditional_t<
        bytes == 2, uint16_t,
        std::conditional_t<bytes == 4, uint32_t, std::conditional_t<bytes == 8, uint2, uint4>>>>;

template <class P>
using WordsOf = Pack<Word<alignof(P)>, sizeof(P) / alignof(P)>;

// A pack that is not taken apart yet. Doing that waits for the load, so code that loads on one of
// several branches keeps the words until all its loads have been issued.
template <int N, class T>
__device__ WordsOf<Pack<T, N>> load_words(const T* source) {
  using Words = WordsOf<Pack<T, N>>;
  assert(reinterpret_cast<uintptr_t>(source) % alignof(Words) == 0);
  return *reinterpret_cast<const Words*>(source);
}

template <class T, int N>
__device__ WordsOf<Pack<T, N>> as_words(const Pack<T, N>& pack) {
  return bit_cast<WordsOf<Pack<T, N>>>(pack);
}

// Hides where the words came from, or the compiler would move their unpacking up to the load.
template <class T, int N>
__device__ Pack<T, N> unpack(WordsOf<Pack<T, N>> words) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(T) < 4 && sizeof words >= 4) {
    auto parts = bit_cast<Pack<uint32_t, sizeof words / 4>>(words);
#pragma unroll
    for (uint32_t& part : parts.values) asm volatile("" : "+r"(part));
    return bit_cast<Pack<T, N>>(parts);
  }
#endif
  return bit_cast<Pack<T, N>>(words);
}

template <int N, class T>
__device__ Pack<T, N> load_pack(const T* source) {
  return bit_cast<Pack<T, N>>(load_words<N>(source));
}

template <int N, class T>
__device__ void store_pack(T* target, const Pack<T, N>& pack) {
  using Words = WordsOf<Pack<T, N>>;
  assert(reinterpret_cast<uintptr_t>(target) % alignof(Words) == 0);
  *reinterpret_cast<Words*>(target) = bit_cast<Words>(pack);
}

// Starts moving a line of global memory into the L2 cache.
__device__ inline void prefetch([[maybe_unused]] const void* address) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

// How many elements lie between the last pack boundary and `address`.
template <int N, class T>
__host__ __device__ int misalignment(const T* address) {
  return static_cast<int>(reinterpret_cast<uintptr_t>(address) / sizeof(T) % N);
}

}  // namespace nvgpu
