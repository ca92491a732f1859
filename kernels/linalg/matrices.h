#pragma once

// Stacks of matrices as values, so that a gradient reads as its formula. Each operation queues
// existing ops, and its result lies in scratch memory or is a view. Batch dimensions broadcast.

#include "headers/context.h"

namespace nvgpu {

class Matrices {
 public:
  // Half types are converted to float.
  Matrices(Context& ctx, const View& view);

  // Each vector along the last axis as a matrix of one row, or each number as a 1 x 1 matrix.
  static Matrices of_rows(Context& ctx, const View& vectors);
  static Matrices of_numbers(Context& ctx, const View& numbers);

  Context& context() const { return *ctx_; }
  const View& view() const { return view_; }
  DType dtype() const { return view_.dtype; }
  int row_axis() const { return view_.rank() - 2; }
  int column_axis() const { return view_.rank() - 1; }
  int64_t height() const { return view_.shape[row_axis()]; }
  int64_t width() const { return view_.shape.back(); }
  Dims batch() const { return view_.shape.range(0, row_axis()); }

  // Views.
  Matrices transposed() const;
  Matrices rows(int64_t first, int64_t count) const;
  Matrices columns(int64_t first, int64_t count) const;
  Matrices diagonal() const;  // as a row
  Matrices real() const;

  Matrices as(DType dtype) const;
  Matrices conjugated() const;
  Matrices adjoint() const { return conjugated().transposed(); }
  Matrices lower(int offset = 0) const;
  Matrices upper(int offset = 0) const;
  Matrices unit_lower() const;
  Matrices hermitian_from_lower() const;
  Matrices with_diagonal(const Matrices& row) const;

  // Of this dtype.
  Matrices number(const Scalar& value) const;
  Matrices identity(int64_t size) const;

  // Uninitialised, in the layout that the factorisations work in.
  Matrices new_column_major(const Dims& batch, int64_t height, int64_t width) const;
  Matrices column_major_copy(const Dims& batch) const;

  // [batch, rows, columns], for matrices whose batch dimensions are dense.
  View stack() const { return view_.reshape({batch().product(), height(), width()}); }

  // Sums over the batches along which `out` broadcasts, as a gradient must.
  void store(const View& out) const;
  void store(const Matrices& out) const { store(out.view()); }
  // For results of one row, or of one number, that `out` holds without those axes.
  void store_rows(const View& out) const { store(out.unsqueeze(out.rank() - 1)); }
  void store_numbers(const View& out) const { store_rows(out.unsqueeze(out.rank())); }

 private:
  Context* ctx_;
  View view_;
};

// The matrix product.
Matrices operator*(const Matrices& a, const Matrices& b);
Matrices operator*(double factor, const Matrices& a);

// Elementwise, where rows and columns broadcast too, and real numbers mix with complex ones.
Matrices operator+(const Matrices& a, const Matrices& b);
Matrices operator-(const Matrices& a, const Matrices& b);
Matrices times(const Matrices& a, const Matrices& b);
Matrices over(const Matrices& a, const Matrices& b);
Matrices where(const Matrices& condition, const Matrices& a, const Matrices& b);
Matrices greater(const Matrices& a, const Matrices& b);
Matrices magnitudes(const Matrices& a);

// a / b, but zero wherever `a` is, so that an output with no gradient cannot cause a NaN.
Matrices over_unless_zero(const Matrices& a, const Matrices& b);

// Any of the ops in headers/ that take one input.
using UnaryOp = void(Context&, const View& x, const View& out);
Matrices each(UnaryOp* op, const Matrices& a);
Matrices reduce_each_matrix(UnaryOp* op, const Matrices& a);
Matrices reduce_each_column(UnaryOp* op, const Matrices& a);

// The spacing of numbers at 1.
double epsilon_of(DType dtype);

}  // namespace nvgpu
