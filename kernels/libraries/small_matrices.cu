#include <algorithm>

#include "kernels/libraries/small_matrices.h"
#include "kernels/primitives/for_range.cuh"
#include "kernels/primitives/group.cuh"
#include "kernels/primitives/index_range.cuh"
#include "kernels/primitives/numbers/math.cuh"

namespace nvgpu {
namespace {

using Factorable = Join<Types<float, double>, Complexes>;

// Leaves each thread the registers for complex128.
constexpr int kMostThreads = 512;
// Jacobi converges quadratically, in about ten.
constexpr int kMostSweeps = 60;
// With fewer, a lane spends more on shuffles and the angle than on its elements.
constexpr int kRowsPerLane = 8;

template <class T>
__device__ Real<T> real_part(T x) {
  return convert<Real<T>>(x);
}
template <class T>
__device__ Real<T> imaginary_part([[maybe_unused]] T x) {
  if constexpr (kIsComplex<T>) return x.im;
  return 0;
}
template <class T>
__device__ Real<T> squared_size(T x) {
  return real_part(x * conjugate(x));
}
// What LAPACK compares pivots by.
template <class T>
__device__ Real<T> rough_size(T x) {
  return fabs(real_part(x)) + fabs(imaginary_part(x));
}

template <class T>
struct Stack {
  explicit Stack(const View& view)
      : data(view.as<T>()),
        rows(view.shape[1]),
        columns(view.shape[2]),
        batch_stride(view.strides[0]),
        row_stride(view.strides[1]),
        column_stride(view.strides[2]) {}

  __device__ Stack matrix(int64_t position) const {
    Stack one = *this;
    one.data += position * batch_stride;
    return one;
  }
  __device__ T& operator()(int64_t row, int64_t column) const {
    return data[row * row_stride + column * column_stride];
  }
  __device__ T* column(int64_t position) const { return data + position * column_stride; }

  T* data;
  int64_t rows, columns, batch_stride, row_stride, column_stride;
};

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

// In the two functions below a warp works on one column, and each lane keeps to its own rows.
__device__ int64_t own_row_from(int64_t row) {
  return row + ((threadIdx.x - row) & (kWarpSize - 1));
}

// Finds the reflection I - tau v v^H whose adjoint clears `x` below row k. v[k] is 1, and the rest
// of v replaces what is cleared.
template <class T>
__device__ T make_reflection(T* x, int64_t k, int64_t rows) {
  using R = Real<T>;
  const T head = x[k];
  R largest = 0, squares = 0;
  for (int64_t i = own_row_from(k + 1); i < rows; i += kWarpSize) {
    largest = maximum(largest, rough_size(x[i]));
  }
  largest = warp_reduce(largest, kWarpSize, Larger{});
  if (largest == 0 && imaginary_part(head) == 0) return T(0);

  largest = maximum(largest, rough_size(head));
  for (int64_t i = own_row_from(k); i < rows; i += kWarpSize) {
    squares += squared_size(x[i] / largest);
  }
  const R length = largest * sqrt(warp_reduce(squares, kWarpSize, Plus{}));
  const T image(-copysign(length, real_part(head)));
  __syncwarp();  // every lane has read the head
  for (int64_t i = own_row_from(k); i < rows; i += kWarpSize) {
    x[i] = i == k ? image : x[i] / (head - image);
  }
  return (image - head) / image;
}

template <class T>
__device__ void reflect(const T* v, T tau, int64_t k, int64_t rows, T* x) {
  T share(0);
  for (int64_t i = own_row_from(k); i < rows; i += kWarpSize) {
    share += i == k ? x[i] : conjugate(v[i]) * x[i];
  }
  share = tau * warp_reduce(share, kWarpSize, Plus{});
  for (int64_t i = own_row_from(k); i < rows; i += kWarpSize) {
    x[i] = x[i] - (i == k ? share : v[i] * share);
  }
}

template <class T>
__global__ void __launch_bounds__(kMostThreads) qr_kernel(Stack<T> as, T* taus, Stack<T> qs) {
  const Stack<T> a = as.matrix(blockIdx.x), q = qs.matrix(blockIdx.x);
  const int64_t steps = min(a.rows, a.columns);
  const int warp = threadIdx.x / kWarpSize, warps = blockDim.x / kWarpSize;
  T* const tau = taus + blockIdx.x * steps;
  for (int64_t k = 0; k < steps; ++k) {
    if (warp == 0) {
      const T found = make_reflection(a.column(k), k, a.rows);
      if (threadIdx.x == 0) tau[k] = found;
    }
    __syncthreads();
    for (int64_t j = k + 1 + warp; j < a.columns; j += warps) {
      reflect(a.column(k), conjugate(tau[k]), k, a.rows, a.column(j));
    }
    __syncthreads();
  }
  for (int64_t j = warp; j < q.columns; j += warps) {
    for (int64_t i = own_row_from(0); i < a.rows; i += kWarpSize) q(i, j) = T(i == j);
    for (int64_t k = min(j, steps - 1); k >= 0; --k) {
      reflect(a.column(k), tau[k], k, a.rows, q.column(j));
    }
  }
}

struct JacobiPlan {
  int measured_rows, rows, columns;
  int width;           // lanes that share a pair of columns
  int shared_leading;  // the distance between columns in shared memory, or 0 if they do not fit
};

// The inner products of two columns.
template <class T>
struct Gram {
  Real<T> xx, yy;
  T xy;
  __device__ Gram operator+(const Gram& b) const { return {xx + b.xx, yy + b.yy, xy + b.xy}; }
};

// All lanes of a warp call this together; those without a pair pass `active` as false.
template <class T>
__device__ bool rotate_if_oblique(const JacobiPlan& plan, bool active, T* x, T* y) {
  using R = Real<T>;
  constexpr R kEpsilon = std::numeric_limits<R>::epsilon();
  constexpr R kNegligible = std::numeric_limits<R>::min() / kEpsilon;
  const int lane = threadIdx.x & (plan.width - 1);
  Gram<T> gram{0, 0, T(0)};
  for (int i = lane; active && i < plan.measured_rows; i += plan.width) {
    gram = gram + Gram<T>{squared_size(x[i]), squared_size(y[i]), conjugate(x[i]) * y[i]};
  }
  gram = warp_reduce(gram, plan.width, Plus{});
  const R overlap = abs(gram.xy);
  if (min(gram.xx, gram.yy) < kNegligible) return false;
  if (!(overlap > kEpsilon * sqrt(gram.xx) * sqrt(gram.yy))) return false;

  const R cotangent = (gram.yy - gram.xx) / (2 * overlap);  // of twice the angle
  const R tangent = copysign(1 / (fabs(cotangent) + hypot(R(1), cotangent)), cotangent);
  const R secant = sqrt(1 + tangent * tangent);
  const T sine = gram.xy * (tangent / (secant * overlap));
  // Working with 1 - cosine keeps the many small rotations from changing the lengths.
  const R versine = tangent * tangent / (secant * (1 + secant));
  for (int i = lane; i < plan.rows; i += plan.width) {
    const T old_x = x[i], old_y = y[i];
    x[i] = old_x - (conjugate(sine) * old_y + old_x * versine);
    y[i] = old_y + (sine * old_x - old_y * versine);
  }
  // What a smaller overlap leaves is rounding error, which another sweep would not remove.
  return overlap > 8 * kEpsilon * sqrt(gram.xx) * sqrt(gram.yy);
}

template <class T>
__global__ void __launch_bounds__(kMostThreads)
    jacobi_kernel(JacobiPlan plan, T* stack, Real<T>* lengths) {
  __shared__ int last_busy_sweep;
  const int size = plan.rows * plan.columns;
  T* const home = stack + int64_t{blockIdx.x} * size;
  T* const a = plan.shared_leading ? dynamic_shared<T>() : home;
  const int leading = plan.shared_leading ? plan.shared_leading : plan.rows;
  const auto staged = [&](int i) -> T& { return a[i / plan.rows * leading + i % plan.rows]; };
  for (int i = threadIdx.x; i < size; i += blockDim.x) {
    const int extra_row = i % plan.rows - plan.measured_rows;
    staged(i) = extra_row < 0 ? home[i] : T(extra_row == i / plan.rows);
  }
  if (threadIdx.x == 0) last_busy_sweep = -1;
  __syncthreads();

  // A round-robin tournament: one seat is fixed, and the others move round it.
  const int moving = (plan.columns - 1) | 1, pairs = (moving + 1) / 2;
  const int group = threadIdx.x / plan.width, groups = blockDim.x / plan.width;
  for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
    bool busy = false;
    for (int round = 0; round < moving; ++round) {
      for (int pair = group; pair - group < pairs; pair += groups) {
        const int p = round + pair < moving ? round + pair : round + pair - moving;
        const int q = pair == 0 ? moving : round - pair + (round < pair ? moving : 0);
        busy |= rotate_if_oblique(plan, pair < pairs && q < plan.columns, a + p * leading,
                                  a + q * leading);
      }
      __syncthreads();
    }
    if (busy) atomicMax(&last_busy_sweep, sweep);
    __syncthreads();
    if (last_busy_sweep < sweep) break;
  }

  for (int j = group; j - group < plan.columns; j += groups) {
    Real<T> squares = 0;
    for (int i = threadIdx.x % plan.width; j < plan.columns && i < plan.measured_rows;
         i += plan.width) {
      squares += squared_size(a[j * leading + i]);
    }
    squares = warp_reduce(squares, plan.width, Plus{});
    if (j < plan.columns && threadIdx.x % plan.width == 0) {
      lengths[int64_t{blockIdx.x} * plan.columns + j] = sqrt(squares);
    }
  }
  for (int i = threadIdx.x; a != home && i < size; i += blockDim.x) home[i] = staged(i);
}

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

int whole_warps(int64_t threads) {
  return std::min<int64_t>(round_up(threads, kWarpSize), kMostThreads);
}

}  // namespace

void small_matrices::lu(Context& ctx, const View& a, const OptionalView& pivots, const View& info) {
  dispatch<Factorable>(a.dtype, [&](auto zero) {
    using T = decltype(zero);
    for_range(
        ctx, a.shape[0],
        Eliminate<T>{Stack<T>(a), pivots ? pivots->as<int32_t>() : nullptr, info.as<int32_t>()});
  });
}

void small_matrices::cholesky(Context& ctx, const View& a, const View& info) {
  dispatch<Factorable>(a.dtype, [&](auto zero) {
    using T = decltype(zero);
    for_range(ctx, a.shape[0], Cholesky<T>{Stack<T>(a), info.as<int32_t>()});
  });
}

void small_matrices::solve_triangular(Context& ctx, const View& a, TriangularForm form,
                                      const View& b) {
  dispatch<Factorable>(a.dtype, [&](auto zero) {
    using T = decltype(zero);
    for_range(ctx, b.shape[0] * b.shape[2], Substitute<T>{Stack<T>(a), Stack<T>(b), form});
  });
}

void small_matrices::qr(Context& ctx, const View& a, const View& q) {
  const View tau = ctx.scratch(a.dtype, {a.shape[0], std::min(a.shape[1], a.shape[2])});
  const int threads = whole_warps(kWarpSize * ceil_div(std::max(a.shape[2], q.shape[2]), 4));
  dispatch<Factorable>(a.dtype, [&](auto zero) {
    using T = decltype(zero);
    launch(ctx, qr_kernel<T>, {a.shape[0], threads}, Stack<T>(a), tau.as<T>(), Stack<T>(q));
  });
}

void small_matrices::orthogonalize_columns(Context& ctx, const View& a, int64_t rows,
                                           const View& lengths) {
  require(a.shape[1] * a.shape[2] <= INT32_MAX / 2, "shape ", a.shape, " is too large for a block");
  JacobiPlan plan{static_cast<int>(rows), static_cast<int>(a.shape[1]),
                  static_cast<int>(a.shape[2]),
                  power_of_two_covering(ceil_div(rows, kRowsPerLane), kWarpSize), 0};
  // An odd multiple of the width puts neighbouring groups on different banks.
  const int64_t leading = (ceil_div(plan.rows, plan.width) | 1) * plan.width;
  const size_t bytes = leading * plan.columns * size_of(a.dtype);
  const bool fits = bytes + kPackBytes <= kMaxSharedBytes;
  if (fits) plan.shared_leading = leading;
  const int threads = whole_warps(ceil_div(plan.columns, 2) * plan.width);
  dispatch<Factorable>(a.dtype, [&](auto zero) {
    using T = decltype(zero);
    launch(ctx, jacobi_kernel<T>, {a.shape[0], threads, fits ? bytes : 0}, plan, a.as<T>(),
           lengths.as<Real<T>>());
  });
}

void small_matrices::row_order(Context& ctx, const View& pivots, const View& order) {
  const int64_t rows = order.shape[1];
  for_range(ctx, order.numel(),
            UndoSwaps{IndexRange::from_zero(ctx, rows), rows, pivots.shape[1], pivots.as<int32_t>(),
                      order.as<int32_t>()});
}

}  // namespace nvgpu
