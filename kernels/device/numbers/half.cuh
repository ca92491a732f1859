#pragma once

// The two 16-bit floats. They are only stored and converted, so they do without CUDA's headers for
// them, which NVRTC does not bring and which add half a second to every compilation.

#include <cstdint>

#include "kernels/device/numbers/bit_cast.cuh"

namespace nvgpu {

constexpr uint16_t kHalfNan = 0x7fff;  // in both formats, what the GPU makes of any NaN

// Both round to the nearest value, and ties to the even one.
struct float16 {
  uint16_t bits;

  float16() = default;
  __host__ __device__ explicit float16(float value) {
#ifdef __CUDA_ARCH__
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
#else
    const uint32_t word = bit_cast<uint32_t>(value), size = word & ~kSign32;
    const uint32_t sign = (word & kSign32) >> 16;
    if (value != value) {
      bits = kHalfNan;
    } else if (size >= bit_cast<uint32_t>(0x1p16f)) {
      bits = sign | kInfinity;
    } else if (size >= bit_cast<uint32_t>(0x1p-14f)) {
      bits = sign | (size - kRebias + 0xfff + (size >> kDropped & 1)) >> kDropped;
    } else {
      // The last place of 0.5 is that of the subnormals, so the addition does the rounding.
      bits = sign | (bit_cast<uint32_t>(bit_cast<float>(size) + 0.5f) - bit_cast<uint32_t>(0.5f));
    }
#endif
  }

  __host__ __device__ explicit operator float() const {
#ifdef __CUDA_ARCH__
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
#else
    const uint32_t size = bits & 0x7fff, sign = uint32_t{bits} << 16 & kSign32;
    if (size < kLeastNormal) return bit_cast<float>(sign | bit_cast<uint32_t>(size * 0x1p-24f));
    return bit_cast<float>(sign | ((size << kDropped) + (size < kInfinity ? 1 : 2) * kRebias));
#endif
  }

 private:
  static constexpr uint32_t kSign32 = 1u << 31, kInfinity = 0x7c00, kLeastNormal = 0x400;
  // float has this many more digits, and an exponent whose bias is this much greater.
  static constexpr uint32_t kDropped = 13, kRebias = (127 - 15) << 23;
};

struct bfloat16 {
  uint16_t bits;

  bfloat16() = default;
  __host__ __device__ explicit bfloat16(float value) {
#if __CUDA_ARCH__ >= 800
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
#else
    const uint32_t word = bit_cast<uint32_t>(value);
    bits = value != value ? kHalfNan : (word + 0x7fff + (word >> 16 & 1)) >> 16;
#endif
  }

  __host__ __device__ explicit operator float() const {
#if __CUDA_ARCH__ >= 900
    float value;
    asm("cvt.f32.bf16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
#else
    return bit_cast<float>(uint32_t{bits} << 16);
#endif
  }
};

}  // namespace nvgpu
