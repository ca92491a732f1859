#pragma once

// Matrices of float8_e4m3fn, in which each block has a float32 scale: a value is its code times
// that.

#include "headers/context.h"

namespace nvgpu {

struct Float8Blocks {
  static constexpr int64_t kColumns = 128;
  int64_t rows;  // 1 or 128
  // A block's largest magnitude counts as at least this.
  double least_peak = 0;
  bool in_powers_of_two = false;

  Dims scales_shape(const Dims& matrix) const {
    return {(matrix[0] + rows - 1) / rows, (matrix[1] + kColumns - 1) / kColumns};
  }
};

namespace ops {

// `codes` is dense.
void quantize_blocks(Context& ctx, const View& x, const Float8Blocks& blocks, const View& codes,
                     const View& scales);
void dequantize_blocks(Context& ctx, const View& codes, const View& scales,
                       const Float8Blocks& blocks, const View& out);

// out = factor * (a @ b) + bias, for float8 matrices [batch, rows, columns] and a half type.
void float8_product(Context& ctx, const View& a, const View& b, double factor,
                    const OptionalView& bias, const View& out);

}  // namespace ops
}  // namespace nvgpu
