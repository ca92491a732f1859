#include "kernels/device/binary_search.cuh"
#include "kernels/device/group.cuh"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/faults.cuh"
#include "kernels/primitives/for_each.cuh"
#include "kernels/primitives/for_range.cuh"
#include "kernels/primitives/sort.h"
#include "kernels/primitives/sparse_rows.h"

namespace nvgpu {
namespace {

using Summable = Join<Inexact, Indices>;

template <class T>
struct Matrix {
  T* data;
  int64_t rows, stride;
  FaultRecorder faults;

  Matrix(Context& ctx, const View& view)
      : data(view.as<T>()), rows(view.shape[0]), stride(view.strides[0]), faults(ctx) {}
  __device__ bool has(int64_t row) const {
    if (row >= rows) faults.index(row, 0, rows);
    return row >= 0 && row < rows;
  }
};

View with_dense_rows(Context& ctx, const View& matrix) {
  return matrix.strides[1] == 1 || matrix.shape[1] == 1 ? matrix : densified(ctx, matrix);
}

// Calls visit(T{}, lanes) with a whole pack if the rows of both consist of them.
template <class Visit>
void dispatch_packs(const View& a, const View& b, Visit visit) {
  dispatch<Summable>(a.dtype, [&](auto zero) {
    using T = decltype(zero);
    constexpr int N = kIsFloating<T> ? kLanesOf<T> : 1;
    const auto fits = [](const View& x) {
      return x.is_aligned_to(N * sizeof(T)) && (x.shape[1] | x.strides[0]) % N == 0;
    };
    fits(a) && fits(b) ? visit(zero, std::integral_constant<int, N>{})
                       : visit(zero, std::integral_constant<int, 1>{});
  });
}

// A thread takes one pack of one row.
template <class T, int N>
struct SumRows {
  using A = Compute<T>;
  static constexpr int kInFlight = 4;
  const int64_t *starts, *columns;
  const A* factors;
  int64_t per_row, entries, packs;
  Matrix<T> x, out;

  template <class Index>
  __device__ void operator()(Index i) const {
    const int64_t row = i / static_cast<Index>(packs), column = (i - row * packs) * N;
    const int64_t end = min(starts ? starts[row + 1] : (row + 1) * per_row, entries);
    A sums[N] = {};
    for (int64_t first = max(starts ? starts[row] : row * per_row, int64_t{0}); first < end;
         first += kInFlight) {
      Pack<T, N> values[kInFlight];
      A weights[kInFlight];
#pragma unroll
      for (int step = 0; step < kInFlight; ++step) {
        const int64_t source = first + step < end ? columns[first + step] : -1;
        const bool exists = x.has(source);
        values[step] = exists ? load_pack<N>(x.data + source * x.stride + column) : Pack<T, N>{};
        weights[step] = exists && factors ? factors[first + step] : A(1);
      }
#pragma unroll
      for (int at = 0; at < kInFlight * N; ++at)
        sums[at % N] += weights[at / N] * widen(values[at / N][at % N]);
    }
    Pack<T, N> result;
#pragma unroll
    for (int lane = 0; lane < N; ++lane) result[lane] = convert<T>(sums[lane]);
    store_pack(out.data + row * out.stride + column, result);
  }
};

template <class T, int N>
__global__ void dot_rows_kernel(Matrix<T> a, const int64_t* rows, Matrix<T> b,
                                const int64_t* columns, int64_t entries, int64_t width, int lanes,
                                T* out) {
  const auto [entry, lane] = group_place(lanes);
  Compute<T> sum(0);
  if (entry < entries && a.has(rows[entry]) && b.has(columns[entry])) {
    const T *const left = a.data + rows[entry] * a.stride, *const right =
                                                               b.data + columns[entry] * b.stride;
#pragma unroll 4
    for (int64_t column = lane * N; column < width; column += lanes * N) {
      const Pack<T, N> x = load_pack<N>(left + column), y = load_pack<N>(right + column);
#pragma unroll
      for (int i = 0; i < N; ++i) sum += widen(x[i]) * widen(y[i]);
    }
  }
  sum = warp_reduce(sum, lanes, Plus{});
  if (entry < entries && lane == 0) out[entry] = convert<T>(sum);
}

struct TakeRow {
  static constexpr int kLanes = 1;
  int64_t stride;
  template <class T>
  __device__ void operator()(T& out, const T* in_first_row, int64_t source) const {
    out = source < 0 ? T(0) : in_first_row[source * stride];
  }
};

// How many of the values are below i + shift.
struct CountBelow {
  const int64_t* values;
  int64_t length, shift;
  int64_t* counts;
  __device__ void operator()(int64_t i) const {
    counts[i] = count_leading(length, [&](int64_t at) { return values[at] < i + shift; });
  }
};

struct Quotient {
  int64_t divisor;
  int64_t* out;
  __device__ void operator()(int64_t i) const { out[i] = i / divisor; }
};

const int64_t* indices_in(Context& ctx, const View& view) {
  return densified(ctx, converted(ctx, view, DType::kInt64)).as<int64_t>();
}

}  // namespace

void sum_rows(Context& ctx, const SparseRows& rows, const OptionalView& factors, const View& x,
              const View& out) {
  if (out.empty()) return;
  const View source = with_dense_rows(ctx, x);
  const View target =
      out.strides[1] == 1 || out.shape[1] == 1 ? out : ctx.scratch(out.dtype, out.shape);
  const void* const weights =
      factors ? densified(ctx, converted(ctx, *factors, compute_dtype(x.dtype))).data : nullptr;
  dispatch_packs(source, target, [&](auto zero, auto lanes) {
    using T = decltype(zero);
    for_range(ctx, out.numel() / lanes,
              SumRows<T, lanes>{rows.starts ? indices_in(ctx, *rows.starts) : nullptr,
                                indices_in(ctx, rows.columns),
                                static_cast<const Compute<T>*>(weights),
                                rows.per_row,
                                rows.columns.numel(),
                                out.shape[1] / lanes,
                                {ctx, source},
                                {ctx, target}});
  });
  if (target.data != out.data) copy(ctx, target, out);
}

void dot_rows(Context& ctx, const View& a, const View& rows, const View& b, const View& columns,
              const View& out) {
  constexpr int kPacksPerLane = 4;
  const View left = with_dense_rows(ctx, a), right = with_dense_rows(ctx, b);
  dispatch_packs(left, right, [&](auto zero, auto packed) {
    using T = decltype(zero);
    const int lanes =
        power_of_two_covering(ceil_div(a.shape[1], packed * kPacksPerLane), kWarpSize);
    launch(ctx, dot_rows_kernel<T, packed>, {ceil_div(out.numel(), kBlockSize / lanes)},
           {ctx, left}, indices_in(ctx, rows), {ctx, right}, indices_in(ctx, columns), out.numel(),
           a.shape[1], lanes, out.as<T>());
  });
}

void take_rows(Context& ctx, const View& x, const View& sources, const View& out) {
  if (out.empty()) return;
  if (x.empty()) return fill(ctx, 0, out);
  View from = as_bits(x), to = as_bits(out);
  widen_elements(from, to);
  const View index = converted(ctx, sources, DType::kInt64).reshape({to.shape[0], 1});
  dispatch<Bits>(to.dtype, [&](auto zero) {
    using T = decltype(zero);
    for_each(ctx, TakeRow{from.strides[0]}, write<T>(to), address<T>(from.slice(0, 0, 1)),
             read<int64_t>(index));
  });
}

View starts_of(Context& ctx, const View& sorted_values, int64_t count) {
  const View starts = ctx.scratch(DType::kInt64, {count + 1});
  for_range(
      ctx, count + 1,
      CountBelow{indices_in(ctx, sorted_values), sorted_values.numel(), 0, starts.as<int64_t>()});
  return starts;
}

Transposed by_column(Context& ctx, const View& columns, int64_t column_count) {
  // Narrow keys take half the passes.
  const View keys = column_count < INT32_MAX ? converted(ctx, columns, DType::kInt32) : columns;
  const auto [values, order] = sorted(ctx, reshaped(ctx, keys, {keys.numel()}), 0);
  return {starts_of(ctx, values, column_count), order};
}

View rows_of_entries(Context& ctx, const SparseRows& rows) {
  const View found = ctx.scratch(DType::kInt64, {rows.columns.numel()});
  if (rows.starts) {
    for_range(ctx, found.numel(),
              CountBelow{indices_in(ctx, *rows.starts) + 1, rows.starts->numel() - 1, 1,
                         found.as<int64_t>()});
  } else {
    for_range(ctx, found.numel(), Quotient{rows.per_row, found.as<int64_t>()});
  }
  return found;
}

}  // namespace nvgpu
