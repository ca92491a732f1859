#pragma once

#include "kernels/libraries/gemm.h"

namespace nvgpu::cublaslt {

// True if the last two axes are a row- or column-major matrix with no overlap.
bool is_matrix(const View& view);

// gemm for views [batch, rows, columns] that pass is_matrix, where `out` is row-major.
// Returns false, having done nothing, if the library has no kernel for them.
bool try_gemm(Context& ctx, const View& a, const View& b, const View& out,
              const GemmOptions& options);

}  // namespace nvgpu::cublaslt
