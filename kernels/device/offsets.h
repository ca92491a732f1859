#pragma once

// From a position in a loop to an offset in memory.

#include <cuda_runtime_api.h>

#include <cstdint>

namespace nvgpu {

// Only the host makes these objects, in kernels/primitives/plans/offsets.cc.
class Dims;
struct View;

// Division by a fixed number as a multiplication and a shift. Both numbers must be below 2^31.
class FastDivisor {
 public:
  FastDivisor() = default;
  explicit FastDivisor(int64_t divisor);

  __host__ __device__ uint32_t divisor() const { return divisor_; }
  __host__ __device__ uint32_t quotient(uint32_t n) const {
    return (static_cast<uint32_t>(static_cast<uint64_t>(n) * multiplier_ >> 32) + n) >> shift_;
  }
  // Splits the innermost coordinate off `index`, which becomes the quotient.
  __host__ __device__ int take_from(uint32_t& index) const {
    const uint32_t whole = index;
    index = quotient(index);
    return whole - index * divisor_;
  }

 private:
  uint32_t divisor_ = 1, multiplier_ = 1, shift_ = 0;
};

// The offset of the i-th element, in row-major order, of a strided shape of any size.
class Offsets {
 public:
  // Paddle's limit. Merging must bring anything larger down to it.
  static constexpr int kMaxRank = 9;

  Offsets() = default;
  Offsets(Dims shape, Dims strides);
  explicit Offsets(const View& view);

  __host__ __device__ int rank() const { return rank_; }
  __host__ __device__ int64_t inner_size() const { return sizes_[0]; }
  __host__ __device__ int64_t inner_stride() const { return strides_[0]; }

  // True if every step but those along the innermost dimension is a multiple of `count`.
  bool outer_strides_divide_by(int64_t count) const;

  __host__ __device__ int64_t operator()(int64_t i) const {
    int64_t offset = 0;
#pragma unroll 1
    for (int d = 0; d < rank_ - 1; ++d) {
      const int64_t outer = narrow_ ? divisors_[d].quotient(i) : wide_quotient(i, sizes_[d]);
      offset += (i - outer * sizes_[d]) * strides_[d];
      i = outer;
    }
    return offset + i * outer_stride_;
  }

 private:
  // Out of line: 64-bit division is a hundred instructions that small tensors never run.
  __host__ __device__ __attribute__((noinline)) static int64_t wide_quotient(uint64_t a,
                                                                             uint64_t b) {
    return a / b;
  }

  int rank_ = 1;
  bool narrow_ = true;
  int64_t outer_stride_ = 0;
  // Innermost first.
  int64_t sizes_[kMaxRank] = {1};
  int64_t strides_[kMaxRank] = {};
  FastDivisor divisors_[kMaxRank - 1];
};

}  // namespace nvgpu
