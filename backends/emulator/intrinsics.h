#pragma once

// The parts of CUDA that users' kernels often want, and the plugin's own do not.

#include "backends/emulator/cuda_language.h"

constexpr int warpSize = 32;

#define NVGPU_MIXED(A, B, Result)                           \
  inline Result min(A a, B b) { return min<Result>(a, b); } \
  inline Result min(B a, A b) { return min<Result>(a, b); } \
  inline Result max(A a, B b) { return max<Result>(a, b); } \
  inline Result max(B a, A b) { return max<Result>(a, b); }
NVGPU_MIXED(int, unsigned, unsigned)
NVGPU_MIXED(long, unsigned long, unsigned long)
NVGPU_MIXED(long long, unsigned long long, unsigned long long)
NVGPU_MIXED(float, double, double)

#define NVGPU_SAME_BITS(name, From, To)       \
  inline To name(From from) {                 \
    To to;                                    \
    return memcpy(&to, &from, sizeof to), to; \
  }
NVGPU_SAME_BITS(__float_as_int, float, int)
NVGPU_SAME_BITS(__float_as_uint, float, unsigned)
NVGPU_SAME_BITS(__int_as_float, int, float)
NVGPU_SAME_BITS(__uint_as_float, unsigned, float)
NVGPU_SAME_BITS(__double_as_longlong, double, long long)
NVGPU_SAME_BITS(__longlong_as_double, long long, double)

// glibc declares these names for itself.
#define __sinf sinf
#define __cosf cosf
#define __powf powf
#define __log2f log2f
inline float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
inline int __float2int_rn(float x) { return static_cast<int>(rintf(x)); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline void __threadfence_block() {}

template <class T>
T __ldg(const T* address) {
  return *address;
}
template <class T, class V>
T atomicSub(T* target, V value) {
  return atomicExch(target, *target - static_cast<T>(value));
}
template <class T, class V>
T atomicAnd(T* target, V value) {
  return atomicExch(target, *target & value);
}
template <class T, class V>
T atomicXor(T* target, V value) {
  return atomicExch(target, *target ^ value);
}
