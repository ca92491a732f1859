// Francis's double-shift QR iteration, after Golub and Van Loan, "Matrix Computations", 7.5. It is
// in complex numbers, yet a real matrix stays real until a pair of eigenvalues has split off.

#include "kernels/device/numbers/complex_functions.cuh"
#include "kernels/device/numbers/pack.cuh"
#include "kernels/linalg/small_matrices/stack.cuh"
#include "kernels/primitives/faults.cuh"
#include "kernels/primitives/for_range.cuh"

namespace nvgpu::small_matrices {
namespace {

using C = Complex<double>;

constexpr double kEpsilon = 0x1p-52, kTiny = 0x1p-900, kHuge = 0x1p300;
constexpr int kMostSweepsPerValue = 300, kSweepsPerOddShift = 10;

struct Schur {
  Stack<C> h, z;  // the matrix is always z h z^-1
  int n;

  // Evens out each row and its column by powers of two, which costs no accuracy.
  __device__ void balance() const {
    for (bool has_changed = true; has_changed;) {
      has_changed = false;
      for (int i = 0; i < n; ++i) {
        double column = 0, row = 0;
        for (int j = 0; j < n; ++j)
          column = hypot(column, abs(h(j, i))), row = hypot(row, abs(h(i, j)));
        const double factor =
            column > 0 && row > 0 ? exp2(trunc((log2(row) - log2(column)) / 2)) : 1;
        if (!(column * factor + row / factor < 0.95 * (column + row)) ||
            abs(z(i, i)) * factor > kHuge || abs(z(i, i)) * factor < 1 / kHuge)
          continue;
        for (int j = 0; j < n; ++j) h(j, i) = h(j, i) * factor, h(i, j) = h(i, j) / factor;
        z(i, i) = z(i, i) * factor, has_changed = true;
      }
    }
  }

  // Applies, on both sides, the reflection of rows from `top` on that turns `x` into a multiple of
  // its first axis. Columns before `left` are spared. `x` becomes its image.
  __device__ void reflect(C* x, int64_t step, int length, int top, int left) const {
    double rest = 0;
    for (int i = 1; i < length; ++i) rest = hypot(rest, abs(x[i * step]));
    if (rest == 0) return;
    const double size = hypot(rest, abs(x[0]));
    const C image = x[0] == C(0) ? C(-size) : -x[0] * (size / abs(x[0])), pivot = x[0] - image;
    const double weight = abs(pivot) / size;
    x[0] = 1;
    for (int i = 1; i < length; ++i) x[i * step] = x[i * step] / pivot;
    for (int column = left; column < n; ++column) {
      C along = 0;
      for (int i = 0; i < length; ++i) along += conjugate(x[i * step]) * h(top + i, column);
      for (int i = 0; i < length; ++i) h(top + i, column) += x[i * step] * along * -weight;
    }
    for (int row = 0; row < 2 * n; ++row) {
      C* const line = row < n ? &h(row, top) : &z(row - n, top);
      C along = 0;
      for (int i = 0; i < length; ++i) along += line[i] * x[i * step];
      for (int i = 0; i < length; ++i) line[i] += conjugate(x[i * step]) * along * -weight;
    }
    for (int i = 0; i < length; ++i) x[i * step] = i == 0 ? image : C(0);
  }

  __device__ void clear_below(int column, int length) const {
    reflect(&h(column + 1, column), h.row_stride, length, column + 1, column + 1);
  }

  // The eigenvalues of the 2 x 2 block at (top, top), less its last diagonal element: the far one
  // first.
  __device__ Pack<C, 2> offsets_in_block(int top) const {
    const C half = (h(top, top) - h(top + 1, top + 1)) / 2,
            cross = h(top, top + 1) * h(top + 1, top), square = half * half + cross;
    if (square.im == 0 && half.im == 0 && square.re < 0)
      return {{C(half.re, sqrt(-square.re)), C(half.re, -sqrt(-square.re))}};
    const C root = sqrt(square), far = (conjugate(half) * root).re < 0 ? half - root : half + root;
    return {{far, far == C(0) ? far : -cross / far}};
  }

  __device__ void split_block(int top) const {
    const Pack<C, 2> offsets = offsets_in_block(top);
    const C last = h(top + 1, top + 1);
    C vector[] = {offsets[0], h(top + 1, top)};
    reflect(vector, 1, 2, top, top);
    h(top, top) = last + offsets[0], h(top + 1, top + 1) = last + offsets[1], h(top + 1, top) = 0;
  }

  __device__ void sweep(int top, int bottom, bool is_stuck) const {
    Pack<C, 2> shifts = offsets_in_block(bottom - 1);
    if (shifts[0] != conjugate(shifts[1])) shifts[0] = shifts[1];
    if (is_stuck) {
      const double size = rough_size(h(bottom, bottom - 1)) + rough_size(h(bottom - 1, bottom - 2));
      shifts = {{C(0.75, 0.66) * size, C(0.75, -0.66) * size}};
    }
    const C corner = h(top, top) - h(bottom, bottom), below = h(top + 1, top),
            sum = shifts[0] + shifts[1];
    // A fused multiply-add would leave the product of a conjugate pair an imaginary part.
    const C product = sum.im == 0 ? C((shifts[0] * shifts[1]).re) : shifts[0] * shifts[1];
    C bulge[] = {corner * (corner - sum) + product + h(top, top + 1) * below,
                 below * (corner + h(top + 1, top + 1) - h(bottom, bottom) - sum),
                 below * h(top + 2, top + 1)};
    reflect(bulge, 1, 3, top, top);
    for (int column = top; column + 1 < bottom; ++column)
      clear_below(column, min(3, bottom - column));
  }

  __device__ bool triangularize() const {
    for (int column = 0; column + 2 < n; ++column) clear_below(column, n - column - 1);
    for (int bottom = n - 1, sweeps = 0; bottom > 0;) {
      int top = bottom;
      for (; top > 0; --top) {
        const double near = rough_size(h(top, top)) + rough_size(h(top - 1, top - 1));
        if (rough_size(h(top, top - 1)) <= kEpsilon * maximum(near, kEpsilon * kEpsilon)) break;
      }
      if (top > 0) h(top, top - 1) = 0;
      if (top + 1 == bottom) split_block(top);
      if (top + 1 >= bottom) {
        bottom = top - 1, sweeps = 0;
      } else if (++sweeps > kMostSweepsPerValue) {
        return false;
      } else {
        sweep(top, bottom, sweeps % kSweepsPerOddShift == 0);
      }
    }
    return true;
  }

  // Column k of h above the diagonal is needed by later vectors alone, so it holds the solution.
  __device__ void find_vector(int k) const {
    const double least = maximum(kEpsilon * rough_size(h(k, k)), kTiny);
    C last = 1;
    for (int row = k - 1; row >= 0; --row) {
      C total = h(row, k) * last;
      for (int j = row + 1; j < k; ++j) total += h(row, j) * h(j, k);
      const C gap = h(k, k) - h(row, row);
      h(row, k) = total / (rough_size(gap) < least ? C(least) : gap);
      if (const double size = rough_size(h(row, k)); size > 1) {
        for (int j = row; j < k; ++j) h(j, k) = h(j, k) / size;
        last = last / size;
      }
    }
    for (int row = 0; row < n; ++row) {
      z(row, k) *= last;
      for (int j = 0; j < k; ++j) z(row, k) += z(row, j) * h(j, k);
    }
  }

  // As in LAPACK, the largest component is real.
  __device__ void normalize(int k, bool is_real) const {
    double length = 0;
    int largest = 0;
    for (int row = 0; row < n; ++row)
      length = hypot(length, abs(z(row, k))),
      largest = abs(z(row, k)) > abs(z(largest, k)) ? row : largest;
    const C turn = is_real ? C(1) : conjugate(z(largest, k)) / abs(z(largest, k));
    for (int row = 0; row < n; ++row) {
      z(row, k) = z(row, k) * turn / length;
      if (is_real || row == largest) z(row, k).im = 0;
    }
  }
};

struct Eig {
  Stack<C> matrices, vectors;
  bool is_real;
  ValueCheck is_finite, has_converged;

  __device__ void operator()(int64_t i) const {
    const Schur schur{matrices.matrix(i), vectors.matrix(i), static_cast<int>(matrices.rows)};
    const int n = schur.n;
    double peak = 0;
    for (int at = 0; at < n * n; ++at)
      peak = maximum(peak, rough_size(schur.h.data[at])), schur.z.data[at] = at % (n + 1) == 0;
    if (!is_finite(peak < infinity<double>(), peak)) return;
    const double unit = peak > 0 ? exp2(floor(log2(peak))) : 1;
    for (int at = 0; at < n * n; ++at) schur.h.data[at] = schur.h.data[at] / unit;
    schur.balance();
    if (!has_converged(schur.triangularize(), i)) return;
    for (int k = n - 1; k >= 0; --k)
      schur.find_vector(k), schur.normalize(k, is_real && schur.h(k, k).im == 0);
    for (int k = 0; k < n; ++k) schur.h(k, k) = schur.h(k, k) * unit;
  }
};

}  // namespace

void eig(Context& ctx, const View& a, bool is_real, const View& vectors) {
  for_range(ctx, a.shape[0],
            Eig{Stack<C>(a),
                Stack<C>(vectors),
                is_real,
                {ctx, "the matrix must be finite, but holds"},
                {ctx, "the iteration did not converge for matrix"}});
}

}  // namespace nvgpu::small_matrices
