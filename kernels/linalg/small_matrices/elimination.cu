// LU, Cholesky and substitution as a textbook has them, each in one thread.

#include "kernels/linalg/small_matrices/stack.cuh"
#include "kernels/primitives/for_range.cuh"
#include "kernels/primitives/index_range.cuh"

namespace nvgpu::small_matrices {
namespace {

template <class T>
struct Eliminate {
  Stack<T> stack;
  int32_t *pivots, *info;

  __device__ void operator()(int64_t position) const {
    const Stack<T> a = stack.matrix(position);
    const int64_t steps = min(a.rows, a.columns);
    info[position] = 0;
    for (int64_t k = 0; k < steps; ++k) {
      if (pivots) pivots[position * steps + k] = 1 + swap_largest_into(a, k);
      const T pivot = a(k, k);
      if (pivot == T(0)) {
        if (info[position] == 0) info[position] = k + 1;
        continue;
      }
      for (int64_t i = k + 1; i < a.rows; ++i) {
        const T factor = a(i, k) = a(i, k) / pivot;
        for (int64_t j = k + 1; j < a.columns; ++j) a(i, j) = a(i, j) - factor * a(k, j);
      }
    }
  }

  __device__ static int64_t swap_largest_into(const Stack<T>& a, int64_t k) {
    int64_t best = k;
    for (int64_t i = k + 1; i < a.rows; ++i) {
      // A NaN below a column of zeros would otherwise never reach the diagonal.
      if (is_nan(a(i, k)) || rough_size(a(i, k)) > rough_size(a(best, k))) best = i;
    }
    for (int64_t j = 0; j < a.columns; ++j) {
      const T displaced = a(k, j);
      a(k, j) = a(best, j);
      a(best, j) = displaced;
    }
    return best;
  }
};

template <class T>
struct Cholesky {
  Stack<T> stack;
  int32_t* info;

  __device__ void operator()(int64_t position) const {
    const Stack<T> a = stack.matrix(position);
    info[position] = 0;
    for (int64_t j = 0; j < a.rows; ++j) {
      for (int64_t i = j; i < a.rows; ++i) {
        T rest = a(i, j);
        for (int64_t k = 0; k < j; ++k) rest = rest - a(i, k) * conjugate(a(j, k));
        if (i == j && !(real_part(rest) > 0)) {
          info[position] = j + 1;
          return;
        }
        a(i, j) = i == j ? T(sqrt(real_part(rest))) : rest / real_part(a(j, j));
      }
    }
  }
};

template <class T>
struct Substitute {
  Stack<T> triangles, sides;
  TriangularForm form;

  __device__ void operator()(int64_t position) const {
    const Stack<T> a = triangles.matrix(position / sides.columns);
    T* const x = sides.matrix(position / sides.columns).column(position % sides.columns);
    const auto in_order = [&](int64_t step) { return form.lower ? step : a.rows - 1 - step; };
    for (int64_t step = 0; step < a.rows; ++step) {
      const int64_t i = in_order(step);
      T rest = x[i];
      for (int64_t known = 0; known < step; ++known) {
        rest = rest - a(i, in_order(known)) * x[in_order(known)];
      }
      x[i] = form.unit_diagonal ? rest : rest / a(i, i);
    }
  }
};

// Each row traces itself back through the swaps.
struct UndoSwaps {
  IndexRange valid;
  int64_t rows, steps;
  const int32_t* pivots;
  int32_t* order;

  __device__ void operator()(int64_t position) const {
    const int32_t* const own = pivots + position / rows * steps;
    int64_t row = position % rows;
    for (int64_t k = steps - 1; k >= 0; --k) {
      int64_t other = int64_t{own[k]} - 1;
      if (valid.resolve(other)) row = row == k ? other : row == other ? k : row;
    }
    order[position] = row;
  }
};

}  // namespace

void lu(Context& ctx, const View& a, const OptionalView& pivots, const View& info) {
  dispatch<Factorable>(a.dtype, [&](auto zero) {
    using T = decltype(zero);
    for_range(
        ctx, a.shape[0],
        Eliminate<T>{Stack<T>(a), pivots ? pivots->as<int32_t>() : nullptr, info.as<int32_t>()});
  });
}

void cholesky(Context& ctx, const View& a, const View& info) {
  dispatch<Factorable>(a.dtype, [&](auto zero) {
    using T = decltype(zero);
    for_range(ctx, a.shape[0], Cholesky<T>{Stack<T>(a), info.as<int32_t>()});
  });
}

void solve_triangular(Context& ctx, const View& a, TriangularForm form, const View& b) {
  dispatch<Factorable>(a.dtype, [&](auto zero) {
    using T = decltype(zero);
    for_range(ctx, b.shape[0] * b.shape[2], Substitute<T>{Stack<T>(a), Stack<T>(b), form});
  });
}

void row_order(Context& ctx, const View& pivots, const View& order) {
  const int64_t rows = order.shape[1];
  for_range(ctx, order.numel(),
            UndoSwaps{IndexRange::from_zero(ctx, rows), rows, pivots.shape[1], pivots.as<int32_t>(),
                      order.as<int32_t>()});
}

}  // namespace nvgpu::small_matrices
