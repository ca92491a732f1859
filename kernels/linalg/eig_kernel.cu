#include "headers/linalg/eig_kernel.h"
#include "headers/linalg/solve_kernel.h"
#include "headers/math/compare_kernel.h"
#include "headers/math/min_max_kernel.h"
#include "headers/math/sum_kernel.h"
#include "kernels/linalg/matrices.h"
#include "kernels/linalg/small_matrices/stack.cuh"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/for_range.cuh"

namespace nvgpu {
namespace {

using small_matrices::Stack;

// cuSOLVER takes matrices one by one, each for longer than a thread needs for one of these.
constexpr int64_t kMostRowsForAThread = 8, kMostRowsForAThreadOfMany = 32, kMany = 32;

// LAPACK keeps the real and imaginary parts of a conjugate pair's vector in two real columns.
template <class R>
struct UnpackPairs {
  const Complex<R>* values;
  Stack<R> packed;
  Stack<Complex<R>> vectors;

  __device__ void operator()(int64_t i) const {
    const int64_t n = packed.rows, column = i % n, row = i / n % n, matrix = i / n / n;
    const Stack<R> parts = packed.matrix(matrix);
    const R side = values[matrix * n + column].im, own = parts(row, column);
    vectors.matrix(matrix)(row, column) =
        side > 0 && column + 1 < n ? Complex<R>(own, parts(row, column + 1))
        : side < 0 && column > 0   ? Complex<R>(parts(row, column - 1), -own)
                                   : Complex<R>(own);
  }
};

void by_library(Context& ctx, const View& a, const View& values, const OptionalView& vectors) {
  const View is_finite = ctx.scratch(DType::kBool, a.shape);
  ops::isfinite(ctx, a, is_finite);
  require(ops::integer_range(ctx, converted(ctx, is_finite, DType::kInt32)).least == 1,
          "the matrix holds a NaN or an infinity");
  const Matrices given(ctx, a);
  const View found =
      given.new_column_major({vectors ? a.shape[0] : 0}, a.shape[1], a.shape[1]).view();
  cusolver::eig(ctx, given.column_major_copy(given.batch()).view(), values,
                vectors ? OptionalView(found) : std::nullopt);
  if (!vectors) return;
  if (is_complex(a.dtype)) return copy(ctx, found, *vectors);
  dispatch<WideFloats>(a.dtype, [&](auto zero) {
    using R = decltype(zero);
    for_range(
        ctx, a.numel(),
        UnpackPairs<R>{values.as<Complex<R>>(), Stack<R>(found), Stack<Complex<R>>(*vectors)});
  });
}

}  // namespace

void ops::eig(Context& ctx, const View& a, const View& values, const OptionalView& vectors) {
  if (a.empty()) return;
  const int64_t n = a.shape.back(), count = values.numel() / n;
  const View stack = a.reshape({count, n, n}), lists = values.reshape({count, n});
  const OptionalView bases = vectors ? OptionalView(vectors->reshape(stack.shape)) : std::nullopt;
  if (!kEmulated && n > (count < kMany ? kMostRowsForAThread : kMostRowsForAThreadOfMany))
    return by_library(ctx, stack, lists, bases);
  const View work = ctx.scratch(DType::kComplex128, stack.shape),
             found = ctx.scratch(work.dtype, stack.shape);
  copy(ctx, stack, work);
  small_matrices::eig(ctx, work, !is_complex(a.dtype), found);
  copy(ctx, work.diagonal(0, 1, 2), lists);
  if (bases) copy(ctx, found, *bases);
}

void ops::eig_grad(Context& ctx, const View& values, const View& vectors,
                   const OptionalView& dvalues, const OptionalView& dvectors, const View& da) {
  const Matrices v(ctx, vectors), row = Matrices::of_rows(ctx, values);
  const Matrices dv = dvectors ? Matrices(ctx, *dvectors) : 0 * v;
  // Each vector has length 1, so the part of its gradient that would stretch it is dropped.
  const Matrices turn =
      v.adjoint() * (dv - times(v, reduce_each_column(sum, times(v.conjugated(), dv)).real()));
  const Matrices mixing = over_unless_zero(turn, (row - row.transposed()).conjugated());
  const Matrices right =
      mixing.with_diagonal(dvalues ? Matrices::of_rows(ctx, *dvalues) : 0 * row) * v.adjoint();
  solve(ctx, v.adjoint().view(), right.view(), da);
}

}  // namespace nvgpu
