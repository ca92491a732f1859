#pragma once

#include <cassert>
#include <cstring>

#include "kernels/primitives/element.cuh"
#include "kernels/primitives/index_width.h"

namespace nvgpu {

// N neighbouring elements that move in one instruction, or in one per 16 bytes.
template <class T, int N>
struct alignas(sizeof(T) * N < kPackBytes ? sizeof(T) * N : kPackBytes) Pack {
  T values[N];
  __device__ T& operator[](int i) { return values[i]; }
  __device__ const T& operator[](int i) const { return values[i]; }
};

// More lanes would only speed up one-byte types, and each costs compile time in every op.
constexpr int kMaxLanes = 8;

template <class T>
constexpr int kLanesOf = kPackBytes / sizeof(T) < kMaxLanes ? kPackBytes / sizeof(T) : kMaxLanes;

// Packs travel as plain words: given a struct of halves, the compiler may load them one by one.
template <size_t bytes>
using Word = std::conditional_t<
    bytes == 1, uint8_t,
    std::conditional_t<
        bytes == 2, uint16_t,
        std::conditional_t<bytes == 4, uint32_t, std::conditional_t<bytes == 8, uint2, uint4>>>>;

template <class To, class From>
__host__ __device__ To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(static_cast<void*>(&to), &from, sizeof to);
  return to;
}

template <class P>
using WordsOf = Pack<Word<alignof(P)>, sizeof(P) / alignof(P)>;

template <int N, class T>
__device__ Pack<T, N> load_pack(const T* source) {
  using Words = WordsOf<Pack<T, N>>;
  assert(reinterpret_cast<uintptr_t>(source) % alignof(Words) == 0);
  const Words words = *reinterpret_cast<const Words*>(source);
  return bit_cast<Pack<T, N>>(words);
}

template <int N, class T>
__device__ void store_pack(T* target, const Pack<T, N>& pack) {
  using Words = WordsOf<Pack<T, N>>;
  assert(reinterpret_cast<uintptr_t>(target) % alignof(Words) == 0);
  *reinterpret_cast<Words*>(target) = bit_cast<Words>(pack);
}

// How many elements lie between the last pack boundary and `address`.
template <int N, class T>
__host__ __device__ int misalignment(const T* address) {
  return static_cast<int>(reinterpret_cast<uintptr_t>(address) / sizeof(T) % N);
}

}  // namespace nvgpu
