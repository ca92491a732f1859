#pragma once

#include "headers/context.h"

namespace nvgpu {

struct GemmOptions {
  // Added to every row. It has shape [n] and the dtype of the matrices.
  OptionalView bias;
  // Adds the product to what `out` holds.
  bool accumulate = false;
  // Multiplies the product, before it is rounded. For floating-point and complex types.
  double factor = 1;
  // Lets float32 round its inputs to TF32 even without FLAGS_cublas_allow_tf32.
  bool allow_tf32 = false;
  // Ends with a relu.
  bool rectify = false;
};

// out[..., m, n] = a[..., m, k] @ b[..., k, n], for views of one dtype and at least two dimensions.
// Batch dimensions broadcast to those of `out`. To transpose, transpose the view.
// With no bias, `out` may be float32 where the factors have a half type.
void gemm(Context& ctx, const View& a, const View& b, const View& out,
          const GemmOptions& options = {});

}  // namespace nvgpu
