#include "kernels/linalg/factors.h"

#include <algorithm>
#include <vector>

#include "headers/math/sign_kernel.h"
#include "headers/math/sum_kernel.h"
#include "headers/math/vector_norm_kernel.h"
#include "headers/tensor/creation_kernel.h"
#include "kernels/linalg/scaling.h"
#include "kernels/linalg/small_matrices/paths.h"
#include "kernels/primitives/base/architecture.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/indexing.h"
#include "kernels/primitives/sort.h"

namespace nvgpu {
namespace {

// Up to this size, one thread finishes a matrix in the time that a library call takes to start.
constexpr int64_t kMostRowsPerThread = 6;
constexpr int64_t kWorkPerCall = kMostRowsPerThread * kMostRowsPerThread * kMostRowsPerThread;
// Keeps threads to about 32 rows, since their reads are not coalesced.
constexpr int64_t kMostCallsSavedByThreads = 150;
// Substitution is less work, and each right-hand side has a thread.
constexpr int64_t kMostRowsToSubstitute = 8;
// One block finishes this much work, in rows x columns x their minimum, as soon as the library
// does. In a batch, the blocks run side by side and the library's calls do not.
constexpr double kMostWorkPerBlock = 104 * 104 * 104;
// It goes down one column after another, so a tall matrix takes longer than its work suggests.
constexpr int64_t kMostElementsPerBlock = 104 * 104;
// The library's eigensolver takes whole batches, and wins from here on.
constexpr int64_t kMostRowsForJacobiEigenvalues = 32;

double work_in(const Matrices& a) {
  return 1.0 * a.height() * a.width() * std::min(a.height(), a.width());
}

bool suits_a_thread(const Matrices& a) {
  if (kEmulated || std::max(a.height(), a.width()) <= kMostRowsPerThread) return true;
  // The library has no batched routine for other shapes than squares, so each would be a call.
  const int64_t calls_saved = std::min(a.batch().product(), kMostCallsSavedByThreads);
  return a.height() != a.width() && work_in(a) <= kWorkPerCall * calls_saved;
}

bool suits_a_block(const Matrices& a) {
  // Where float64 is slow, one block on a large matrix could outlast a display's watchdog.
  const bool is_slow =
      real_dtype(a.view().dtype) == DType::kFloat64 && !is_data_centre_chip(a.context());
  const int64_t side_by_side =
      is_slow ? 1 : std::min<int64_t>(a.batch().product(), a.context().sm_count);
  const int64_t elements = a.height() * std::min(a.height(), a.width());
  return kEmulated || (work_in(a) <= kMostWorkPerBlock * side_by_side &&
                       elements <= kMostElementsPerBlock * side_by_side);
}

View as_table(const View& vectors) {
  return vectors.reshape(
      {vectors.shape.range(0, vectors.rank() - 1).product(), vectors.shape.back()});
}

View padded_to(const View& view, int rank) {
  return view.reshape(join(Dims::filled(rank - view.rank(), 1), view.shape));
}

// A stack of `batch` matrices, each dense in either order, copied only if `a` is not one.
View dense_stack(const Matrices& a, const Dims& batch) {
  const int64_t n = a.height();
  const OptionalView stack =
      a.view().broadcast_to(join(batch, {n, n})).try_reshape({batch.product(), n, n});
  const bool usable =
      stack && (stack->select(0, 0).is_dense() || stack->select(0, 0).transpose(0, 1).is_dense());
  return usable ? *stack : a.column_major_copy(batch).stack();
}

// `b` is column-major, and has the whole batch.
void solve_in_place(const Matrices& a, TriangularForm form, const Matrices& b) {
  if (b.view().empty()) return;
  const bool small = kEmulated || a.height() <= kMostRowsToSubstitute;
  (small ? small_matrices::solve_triangular : cusolver::solve_triangular)(
      a.context(), dense_stack(a, b.batch()), form, b.stack());
}

Dims system_batch(const Matrices& a, const Matrices& b) {
  require(a.height() == b.height(), "a matrix of shape ", a.view().shape,
          " does not fit right-hand sides of shape ", b.view().shape);
  require(a.dtype() == b.dtype(), "the matrix is ", a.dtype(), " and the right-hand sides are ",
          b.dtype());
  return broadcast_shapes(a.batch(), b.batch());
}

// As a column, for indexing the rows of `target`.
View row_order(const Lu& lu, const Matrices& target) {
  Context& ctx = target.context();
  const View pivots = densified(ctx, converted(ctx, lu.pivots, DType::kInt32));
  const View order =
      ctx.scratch(DType::kInt32, pivots.shape.with(pivots.rank() - 1, lu.packed.height()));
  small_matrices::row_order(ctx, as_table(pivots), as_table(order));
  return padded_to(order.unsqueeze(order.rank()), target.view().rank());
}

Matrices new_row(const Matrices& a, int64_t length) {
  return {a.context(), a.context().scratch(real_dtype(a.dtype()), join(a.batch(), {1, length}))};
}

View row_table(const Matrices& row) { return row.stack().select(1, 0); }

// Matrices that are safe to iterate on, and what turns their results into those of the originals.
struct Normalized {
  Matrices matrices, scale, validity;

  Matrices restored_values(const Matrices& values) const { return times(values, scale); }
  Matrices restored_vectors(const Matrices& vectors) const {
    return vectors.view().empty() ? vectors : times(vectors, validity);
  }
};

Normalized normalized(const Matrices& a) {
  const Normalized result{a.new_column_major(a.batch(), a.height(), a.width()), new_row(a, 1),
                          new_row(a, 1)};
  ops::scale_matrices(a.context(), a.view(), result.matrices.view(), result.scale.view(),
                      result.validity.view());
  return result;
}

// Rotates `a` into `columns`, which are orthogonal, with a v = columns.
struct Rotated {
  Matrices columns, lengths, v;
};

Rotated rotated(const Matrices& a, bool keep_rotations) {
  const int64_t m = a.height(), n = a.width(), extra = keep_rotations ? n : 0;
  const Matrices both = a.new_column_major(a.batch(), m + extra, n), lengths = new_row(a, n);
  a.store(both.rows(0, m));
  small_matrices::orthogonalize_columns(a.context(), both.stack(), m, row_table(lengths));
  return {both.rows(0, m), lengths, both.rows(m, extra)};
}

Matrices columns_at(const Matrices& a, const View& positions) {
  const Matrices result = a.new_column_major(a.batch(), a.height(), a.width());
  gather(a.context(), a.view(), a.column_axis(), positions, result.view());
  return result;
}

Svd jacobi_svd(const Matrices& a, int64_t u_width) {
  Context& ctx = a.context();
  const auto [columns, lengths, v] = rotated(a, u_width > 0);
  const Sorted order = sorted(ctx, lengths.view(), a.column_axis(), Order::kDescending);
  if (u_width == 0) return {v, {ctx, order.values}, v};

  // Dividing the columns by their lengths would fail for those of a singular matrix. A QR
  // factorisation gives the same directions, up to the signs that R holds, and completes them.
  const auto [u, r] = qr_of(columns_at(columns, order.positions), u_width);
  const Matrices signs = where(r.diagonal(), each(ops::sign, r.diagonal()), a.number(1));
  return {u, {ctx, order.values}, times(columns_at(v, order.positions), signs)};
}

// It overwrites `a`, which is column-major. Leaving out the vectors would mean a slower algorithm.
Svd library_svd(const Matrices& a, int64_t u_width) {
  const int64_t n = a.width();
  const Svd result{a.new_column_major(a.batch(), a.height(), std::max(u_width, n)), new_row(a, n),
                   a.new_column_major(a.batch(), n, n)};
  cusolver::svd(a.context(), a.stack(), result.u.stack(), row_table(result.values),
                result.v.stack());
  return {result.u.columns(0, u_width), result.values, result.v.columns(0, std::min(u_width, n))};
}

// Shifted so that no eigenvalue is negative, the matrix has its eigenvectors as singular vectors.
Eigensystem jacobi_eigensystem(const Matrices& a) {
  const Matrices shift = reduce_each_matrix(ops::frobenius_norm, magnitudes(a));
  const Matrices v = rotated(a.with_diagonal(a.diagonal() + shift), true).v;
  const Matrices values = reduce_each_column(ops::sum, times(v.conjugated(), a * v)).real();
  const Sorted order = sorted(a.context(), values.view(), a.column_axis());
  return {{a.context(), order.values}, columns_at(v, order.positions)};
}

// It overwrites `a`, which is column-major.
Eigensystem library_eigensystem(const Matrices& a, bool vectors) {
  const Eigensystem result{new_row(a, a.width()), a};
  cusolver::eigh(a.context(), result.vectors.stack(), vectors, row_table(result.values));
  return result;
}

Matrices identities(const Matrices& a, int64_t height, int64_t width) {
  if (width == 0) return a.new_column_major(a.batch(), height, 0);
  return a.identity(height).columns(0, width).column_major_copy(a.batch());
}

}  // namespace

void require_square(const Matrices& a) {
  require(a.height() == a.width(), "a matrix of shape ", a.view().shape, " is not square");
}

void require_success(Context& ctx, const View& info, const char* fault) {
  if (info.empty()) return;
  std::vector<int32_t> codes(info.numel());
  ctx.download(codes.data(), info.data, codes.size() * sizeof(int32_t));
  const auto failed = std::find_if(codes.begin(), codes.end(), [](int code) { return code != 0; });
  if (failed == codes.end()) return;
  if (info.rank() == 0) fail(ErrorKind::kInvalidArgument, "the matrix is ", fault);
  fail(ErrorKind::kInvalidArgument, "matrix ", failed - codes.begin(), " of the batch is ", fault);
}

Matrices solve_triangular(const Matrices& a, TriangularForm form, const Matrices& b) {
  require_square(a);
  const Matrices x = b.column_major_copy(system_batch(a, b));
  solve_in_place(a, form, x);
  return x;
}

Matrices solve_triangular_from_right(const Matrices& a, TriangularForm form, const Matrices& b) {
  return solve_triangular(a.transposed(), {!form.lower, form.unit_diagonal}, b.transposed())
      .transposed();
}

Matrices Lu::l() const {
  return packed.columns(0, std::min(packed.height(), packed.width())).unit_lower();
}

Matrices Lu::u() const { return packed.rows(0, std::min(packed.height(), packed.width())).upper(); }

Matrices Lu::permuted(const Matrices& b) const {
  const Matrices result = b.new_column_major(system_batch(packed, b), b.height(), b.width());
  gather(b.context(), b.view().broadcast_to(result.view().shape), result.row_axis(),
         row_order(*this, result), result.view());
  return result;
}

Matrices Lu::unpermuted(const Matrices& b) const {
  Context& ctx = b.context();
  const Dims shape = join(system_batch(packed, b), {b.height(), b.width()});
  const Matrices result(ctx, ctx.scratch(b.dtype(), shape));
  const View origins = sorted(ctx, row_order(*this, result), result.row_axis()).positions;
  gather(ctx, b.view().broadcast_to(shape), result.row_axis(), origins, result.view());
  return result;
}

Matrices Lu::solve(const Matrices& b) const {
  require_square(packed);
  const Matrices x = permuted(b);
  solve_in_place(packed, {/*lower=*/true, /*unit_diagonal=*/true}, x);
  solve_in_place(packed, {/*lower=*/false}, x);
  return x;
}

Matrices Lu::solve_transposed(const Matrices& b) const {
  const Matrices x = solve_triangular(packed.transposed(), {/*lower=*/true}, b);
  solve_in_place(packed.transposed(), {/*lower=*/false, /*unit_diagonal=*/true}, x);
  return unpermuted(x);
}

Matrices Lu::solve_adjoint(const Matrices& b) const {
  return solve_transposed(b.conjugated()).conjugated();
}

LuResult lu_of(const Matrices& a, bool pivoting) {
  Context& ctx = a.context();
  const int64_t steps = std::min(a.height(), a.width());
  const Matrices packed = a.column_major_copy(a.batch());
  const View pivots = ctx.scratch(DType::kInt32, join(a.batch(), {steps}));
  const View info = ctx.scratch(DType::kInt32, a.batch());
  if (!pivoting) {
    const View unmoved = ctx.scratch(DType::kInt32, {steps});
    ops::arange(ctx, 1, 1, unmoved);
    copy(ctx, unmoved, pivots);
  }
  if (a.view().empty()) {
    fill(ctx, 0, info);
  } else {
    (suits_a_thread(a) ? small_matrices::lu : cusolver::lu)(
        ctx, packed.stack(), pivoting ? OptionalView(as_table(pivots)) : std::nullopt,
        info.flatten());
  }
  return {{packed, pivots}, info};
}

CholeskyResult cholesky_of(const Matrices& a) {
  require_square(a);
  Context& ctx = a.context();
  const CholeskyResult result{a.column_major_copy(a.batch()),
                              ctx.scratch(DType::kInt32, a.batch())};
  if (a.view().empty()) {
    fill(ctx, 0, result.info);
  } else {
    (suits_a_thread(a) ? small_matrices::cholesky : cusolver::cholesky)(ctx, result.packed.stack(),
                                                                        result.info.flatten());
  }
  return result;
}

Qr qr_of(const Matrices& a, int64_t q_width) {
  if (a.view().empty()) return {identities(a, a.height(), q_width), a};
  const Qr result{a.new_column_major(a.batch(), a.height(), q_width),
                  a.column_major_copy(a.batch())};
  const bool small = suits_a_block(a) && suits_a_block(result.q);
  (small ? small_matrices::qr : cusolver::qr)(a.context(), result.packed.stack(), result.q.stack());
  return result;
}

Svd svd_of(const Matrices& a, Vectors vectors) {
  const int64_t m = a.height(), n = a.width();
  if (m < n) {
    const Svd mirrored = svd_of(a.adjoint(), vectors);
    return {mirrored.v, mirrored.values, mirrored.u};
  }
  const int64_t u_width = vectors == Vectors::kFull ? m : vectors == Vectors::kThin ? n : 0;
  if (a.view().empty()) return {identities(a, m, u_width), new_row(a, n), identities(a, n, n)};
  const Normalized input = normalized(a);
  const Svd found = (suits_a_block(a) ? jacobi_svd : library_svd)(input.matrices, u_width);
  return {input.restored_vectors(found.u), input.restored_values(found.values),
          input.restored_vectors(found.v)};
}

Eigensystem eigensystem_of(const Matrices& a, bool vectors) {
  require_square(a);
  if (a.view().empty()) return {new_row(a, a.width()), a};
  const Normalized input = normalized(a.hermitian_from_lower());
  const Eigensystem found = kEmulated || a.width() <= kMostRowsForJacobiEigenvalues
                                ? jacobi_eigensystem(input.matrices)
                                : library_eigensystem(input.matrices, vectors);
  return {input.restored_values(found.values),
          vectors ? input.restored_vectors(found.vectors) : found.vectors};
}

}  // namespace nvgpu
