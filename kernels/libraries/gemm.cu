#include <algorithm>

#include "headers/math/arithmetic_kernel.h"
#include "headers/nn/rectifier_kernel.h"
#include "kernels/libraries/cublaslt.h"
#include "kernels/libraries/gemm.h"
#include "kernels/primitives/base/architecture.h"
#include "kernels/primitives/base/slow_path.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/for_each.cuh"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace {

// Some of cuBLAS's kernels put the batch in a grid's z.
constexpr int64_t kMostBatchesPerCall = 65535;

// For the emulator, for integers, and for whatever the library refuses.
struct RowTimesColumn {
  static constexpr int kLanes = 1;
  // Summing in blocks keeps the rounding error of a long row small.
  static constexpr int kBlock = 256;
  int64_t depth, row_stride, column_stride;
  bool accumulate;
  Scalar factor;

  template <class T>
  __device__ void operator()(T* out, const T* row, const T* column) const {
    Compute<T> total(0);
    for (int64_t start = 0; start < depth; start += kBlock) {
      Compute<T> part(0);
      for (int64_t i = start, end = min(start + kBlock, depth); i < end; ++i) {
        part += widen(row[i * row_stride]) * widen(column[i * column_stride]);
      }
      total += part;
    }
    if (factor.real != 1) total = total * scalar_as<Compute<T>>(factor);
    *out = convert<T>(accumulate ? widen(*out) + total : total);
  }
};

// The library's turn, for views [batch, rows, columns] that it can describe.
bool try_library(Context& ctx, const View& a, const View& b, const View& out,
                 const GemmOptions& options) {
  return !kEmulated && (is_floating(out.dtype) || is_complex(out.dtype)) &&
         cublaslt::try_gemm(ctx, a, b, out, options);
}

void multiply_batch(Context& ctx, const View& a, const View& b, const View& out,
                    GemmOptions options) {
  if (options.rectify) {
    if (try_library(ctx, a, b, out, options)) return;
    options.rectify = false;
    multiply_batch(ctx, a, b, out, options);
    return ops::relu(ctx, out, out);
  }
  const bool is_bare = !options.bias && !options.accumulate && options.factor == 1;
  if (out.shape[1] == 1 && out.shape[2] == 1 && is_floating(out.dtype) && is_bare &&
      a.dtype == out.dtype) {
    // As 1 x 1 matrix products these reach less than half of the memory's speed in cuBLASLt.
    return sum_products_to(ctx, a.select(1, 0), b.select(2, 0), out.select(2, 0));
  }
  if (try_library(ctx, a, b, out, options)) return;
  if (a.dtype != out.dtype) {
    return gemm(ctx, converted(ctx, a, out.dtype), converted(ctx, b, out.dtype), out, options);
  }
  if (options.bias) {
    // The library may have refused only the bias.
    options.accumulate ? ops::add(ctx, out, *options.bias, out) : copy(ctx, *options.bias, out);
    return multiply_batch(ctx, a, b, out, {std::nullopt, true, options.factor, options.allow_tf32});
  }
  if (!kEmulated) {
    warn_of_slow_path(ctx, 1.0 * out.numel() * a.shape[2], "cuBLAS has no kernel for ", a.dtype,
                      " matrices of shapes ", a.shape, " and ", b.shape);
  }
  const View rows{a.data, a.dtype, out.shape, a.strides.with(2, 0)};
  const View columns{b.data, b.dtype, out.shape, b.strides.with(1, 0)};
  dispatch<Join<Inexact, Indices>>(out.dtype, [&](auto zero) {
    using T = decltype(zero);
    for_each(
        ctx,
        RowTimesColumn{a.shape[2], a.strides[2], b.strides[1], options.accumulate, options.factor},
        address<T>(out), address<T>(rows), address<T>(columns));
  });
}

Dims matrix_shape(const View& view) { return view.shape.range(view.rank() - 2, view.rank()); }

// [batch, rows, columns], copied only if its strides are none that the library can describe.
View as_batch(Context& ctx, const View& view, const Dims& batch) {
  const Dims whole = join(batch, matrix_shape(view)),
             merged = join({batch.product()}, matrix_shape(view));
  const View matrices = cublaslt::is_matrix(view) ? view : densified(ctx, view);
  const OptionalView in_place = matrices.broadcast_to(whole).try_reshape(merged);
  if (in_place && in_place->strides[0] >= 0) return *in_place;
  return densified(ctx, matrices.broadcast_to(whole)).reshape(merged);
}

void gemm_in_float32(Context& ctx, const View& a, const View& b, const View& out,
                     GemmOptions options) {
  const View sums = ctx.scratch(DType::kFloat32, out.shape);
  if (options.accumulate) copy(ctx, out, sums);
  if (options.bias) options.bias = converted(ctx, *options.bias, DType::kFloat32);
  gemm(ctx, converted(ctx, a, sums.dtype), converted(ctx, b, sums.dtype), sums, options);
  copy(ctx, sums, out);
}

}  // namespace

void gemm(Context& ctx, const View& a, const View& b, const View& out, const GemmOptions& options) {
  const bool widens = is_half(a.dtype) && out.dtype == DType::kFloat32 && !options.bias;
  require(a.dtype == b.dtype && (a.dtype == out.dtype || widens), "cannot multiply ", a.dtype,
          " by ", b.dtype, " into ", out.dtype);
  const int64_t m = matrix_shape(out)[0], n = out.shape.back(), k = a.shape.back();
  require(matrix_shape(a) == Dims{m, k} && matrix_shape(b) == Dims{k, n}, "cannot multiply ",
          a.shape, " by ", b.shape);
  if (out.empty()) return;
  if (is_foreign_to_gpu(ctx, a.dtype)) return gemm_in_float32(ctx, a, b, out, options);
  if (k == 0) {  // a product of zeros, so that the options still apply
    const View zero = constant(ctx, 0, out.dtype);
    return gemm(ctx, zero.broadcast_to({m, 1}), zero.broadcast_to({1, n}), out, options);
  }

  const Dims batch = out.shape.range(0, out.rank() - 2);
  const int64_t batches = batch.product();
  // Many matrices times one are a single tall product.
  const bool tall = b.numel() == k * n && a.numel() == batches * m * k;
  const Dims shape = tall ? Dims{1, batches * m, n} : Dims{batches, m, n};
  const OptionalView direct = out.try_reshape(shape);
  const bool row_major = direct && cublaslt::is_matrix(*direct) && direct->strides[0] >= 0 &&
                         (n == 1 || direct->strides[2] == 1);
  if (!row_major || may_overlap(out, a) || may_overlap(out, b)) {
    const View apart = ctx.scratch(out.dtype, out.shape);
    if (options.accumulate) copy(ctx, out, apart);
    gemm(ctx, a, b, apart, options);
    return copy(ctx, apart, out);
  }

  const View left =
      tall ? as_batch(ctx, reshaped(ctx, a, {batches * m, k}), {}) : as_batch(ctx, a, batch);
  const View right = tall ? as_batch(ctx, b.reshape({k, n}), {}) : as_batch(ctx, b, batch);
  for (int64_t first = 0; first < shape[0]; first += kMostBatchesPerCall) {
    const int64_t count = std::min(shape[0] - first, kMostBatchesPerCall);
    multiply_batch(ctx, left.slice(0, first, count), right.slice(0, first, count),
                   direct->slice(0, first, count), options);
  }
}

}  // namespace nvgpu
