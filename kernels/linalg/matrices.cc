#include "kernels/linalg/matrices.h"

#include <limits>

#include "headers/math/arithmetic_kernel.h"
#include "headers/math/compare_kernel.h"
#include "headers/math/matmul_kernel.h"
#include "headers/math/sign_kernel.h"
#include "headers/math/where_kernel.h"
#include "headers/tensor/diagonal_kernel.h"
#include "kernels/libraries/gemm.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace {

using BinaryOp = void(Context&, const View&, const View&, const View&);

DType common_dtype(const Matrices& a, const Matrices& b) {
  return is_complex(a.dtype()) ? a.dtype() : b.dtype();
}

Matrices combine(BinaryOp* op, const Matrices& a, const Matrices& b, bool compares = false) {
  Context& ctx = a.context();
  const DType dtype = common_dtype(a, b);
  const View out = ctx.scratch(compares ? DType::kBool : dtype,
                               broadcast_shapes(a.view().shape, b.view().shape));
  op(ctx, a.as(dtype).view(), b.as(dtype).view(), out);
  return {ctx, out};
}

Matrices apply(UnaryOp* op, const Matrices& a, DType dtype, const Dims& shape) {
  const View out = a.context().scratch(dtype, shape);
  op(a.context(), a.view(), out);
  return {a.context(), out};
}

}  // namespace

Matrices::Matrices(Context& ctx, const View& view)
    : ctx_(&ctx), view_(converted(ctx, view, compute_dtype(view.dtype))) {
  require(view.rank() >= 2, "shape ", view.shape, " is not that of a matrix");
}

Matrices Matrices::of_rows(Context& ctx, const View& vectors) {
  require(vectors.rank() >= 1, "a 0-d tensor is not a vector");
  return {ctx, vectors.unsqueeze(vectors.rank() - 1)};
}

Matrices Matrices::of_numbers(Context& ctx, const View& numbers) {
  return of_rows(ctx, numbers.unsqueeze(numbers.rank()));
}

Matrices Matrices::transposed() const {
  return {*ctx_, view_.transpose(row_axis(), column_axis())};
}

Matrices Matrices::rows(int64_t first, int64_t count) const {
  return {*ctx_, view_.slice(row_axis(), first, count)};
}

Matrices Matrices::columns(int64_t first, int64_t count) const {
  return {*ctx_, view_.slice(column_axis(), first, count)};
}

Matrices Matrices::diagonal() const {
  return of_rows(*ctx_, view_.diagonal(0, row_axis(), column_axis()));
}

Matrices Matrices::real() const { return {*ctx_, is_complex(dtype()) ? view_.real() : view_}; }

Matrices Matrices::as(DType dtype) const { return {*ctx_, converted(*ctx_, view_, dtype)}; }

Matrices Matrices::conjugated() const { return {*ctx_, ops::conjugated(*ctx_, view_)}; }

Matrices Matrices::lower(int offset) const {
  const View out = ctx_->scratch(dtype(), view_.shape);
  ops::tril(*ctx_, view_, offset, out);
  return {*ctx_, out};
}

Matrices Matrices::upper(int offset) const {
  const View out = ctx_->scratch(dtype(), view_.shape);
  ops::triu(*ctx_, view_, offset, out);
  return {*ctx_, out};
}

Matrices Matrices::unit_lower() const {
  const Matrices result = lower();
  fill(*ctx_, 1, result.diagonal().view());
  return result;
}

Matrices Matrices::hermitian_from_lower() const {
  const Matrices below = lower(-1), result = below + below.adjoint();
  diagonal().real().store(result.diagonal());
  return result;
}

Matrices Matrices::with_diagonal(const Matrices& row) const {
  const Matrices result = column_major_copy(batch());
  copy(*ctx_, row.view(), result.diagonal().view());
  return result;
}

Matrices Matrices::number(const Scalar& value) const {
  return of_numbers(*ctx_, constant(*ctx_, value, dtype()));
}

Matrices Matrices::identity(int64_t size) const {
  const Matrices result = new_column_major({}, size, size);
  fill(*ctx_, 0, result.view());
  fill(*ctx_, 1, result.diagonal().view());
  return result;
}

Matrices Matrices::new_column_major(const Dims& batch, int64_t height, int64_t width) const {
  return Matrices(*ctx_, ctx_->scratch(dtype(), join(batch, {width, height}))).transposed();
}

Matrices Matrices::column_major_copy(const Dims& batch) const {
  const Matrices result = new_column_major(batch, height(), width());
  copy(*ctx_, view_, result.view());
  return result;
}

void Matrices::store(const View& out) const {
  if (view_.shape == out.shape) return copy(*ctx_, view_, out);
  sum_to(*ctx_, view_.broadcast_to(broadcast_shapes(view_.shape, out.shape)), out);
}

Matrices operator*(const Matrices& a, const Matrices& b) {
  Context& ctx = a.context();
  const Dims shape = join(broadcast_shapes(a.batch(), b.batch()), {a.height(), b.width()});
  const View out = ctx.scratch(a.dtype(), shape);
  gemm(ctx, a.view(), b.view(), out);
  return {ctx, out};
}

Matrices operator*(double factor, const Matrices& a) {
  const View out = a.context().scratch(a.dtype(), a.view().shape);
  ops::scale(a.context(), a.view(), factor, 0, true, out);
  return {a.context(), out};
}

Matrices operator+(const Matrices& a, const Matrices& b) { return combine(ops::add, a, b); }
Matrices operator-(const Matrices& a, const Matrices& b) { return combine(ops::subtract, a, b); }
Matrices times(const Matrices& a, const Matrices& b) { return combine(ops::multiply, a, b); }
Matrices over(const Matrices& a, const Matrices& b) { return combine(ops::divide, a, b); }

Matrices greater(const Matrices& a, const Matrices& b) {
  return combine(ops::greater_than, a, b, /*compares=*/true);
}

Matrices where(const Matrices& condition, const Matrices& a, const Matrices& b) {
  Context& ctx = a.context();
  const DType dtype = common_dtype(a, b);
  const Dims shape = broadcast_shapes(a.view().shape, b.view().shape);
  const View out = ctx.scratch(dtype, broadcast_shapes(condition.view().shape, shape));
  ops::where(ctx, condition.as(DType::kBool).view(), a.as(dtype).view(), b.as(dtype).view(), out);
  return {ctx, out};
}

Matrices magnitudes(const Matrices& a) {
  return apply(ops::abs, a, real_dtype(a.dtype()), a.view().shape);
}

Matrices over_unless_zero(const Matrices& a, const Matrices& b) { return where(a, over(a, b), a); }

Matrices each(UnaryOp* op, const Matrices& a) { return apply(op, a, a.dtype(), a.view().shape); }

Matrices reduce_each_matrix(UnaryOp* op, const Matrices& a) {
  return apply(op, a, a.dtype(), join(a.batch(), {1, 1}));
}

Matrices reduce_each_column(UnaryOp* op, const Matrices& a) {
  return apply(op, a, a.dtype(), a.view().shape.with(a.row_axis(), 1));
}

double epsilon_of(DType dtype) {
  return real_dtype(dtype) == DType::kFloat64 ? std::numeric_limits<double>::epsilon()
                                              : std::numeric_limits<float>::epsilon();
}

}  // namespace nvgpu
