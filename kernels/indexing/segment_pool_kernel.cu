#include "headers/indexing/segment_pool_kernel.h"
#include "kernels/device/binary_search.cuh"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/for_each.cuh"
#include "kernels/primitives/indexing/indexing.cuh"
#include "kernels/primitives/sort.h"

namespace nvgpu {
namespace {

using Poolable = Join<Floats, Indices>;

// Rows that one thread pools. Their loads are all in flight at once, and fit in its registers.
constexpr int kChunkRows = 16;

__device__ bool is_extreme(SegmentPooling pooling) {
  return pooling == SegmentPooling::kMinimum || pooling == SegmentPooling::kMaximum;
}

template <class T>
struct Matrix {
  T* data;
  int64_t row_stride, column_stride;

  explicit Matrix(const View& view)
      : data(view.as<T>()), row_stride(view.strides[0]), column_stride(view.strides[1]) {}
  __device__ T& operator()(int64_t row, int64_t column) const {
    return data[row * row_stride + column * column_stride];
  }
};

// Rows in the order of their ids, so that those to be pooled form a run.
template <class T>
struct SortedRows {
  Matrix<T> rows;
  int64_t count;
  int64_t* ids;
  const int64_t* order;  // null if the rows themselves are sorted

  __device__ T& operator()(int64_t i, int64_t column) const {
    return rows(order ? order[i] : i, column);
  }
};

// Where the total of a whole run goes.
template <class T>
struct Pooled {
  Matrix<T> out;
  IndexRange range;
  SegmentPooling pooling;
  const int64_t* all_ids;  // sorted, so that a mean finds its run's length by two searches
  int64_t all_count;

  __device__ int64_t count_below(int64_t id) const {
    return count_leading(all_count, [&](int64_t i) { return all_ids[i] < id; });
  }

  __device__ __attribute__((noinline)) void store(int64_t id, int64_t column,
                                                  Compute<T> total) const {
    if (!range.resolve(id)) return;
    if (pooling == SegmentPooling::kMean) total /= count_below(id + 1) - count_below(id);
    out(id, column) = convert<T>(total);
  }
};

// Pools one column of one chunk. Its first and last runs may go on in the neighbouring chunks, so
// their totals are passed on as two rows of a shorter list, which is pooled in turn. However often
// an id repeats, no thread has more than a chunk to do.
template <class In, class Out>
struct PoolChunk {
  static constexpr int kLanes = 1;
  using A = Compute<Out>;
  SortedRows<In> in;
  SortedRows<A> edges;  // empty if one chunk is all there is
  Pooled<Out> pooled;

  __device__ bool adds() const { return !is_extreme(pooled.pooling); }
  __device__ A combine(A a, A b) const {
    if (adds()) return a + b;
    return pooled.pooling == SegmentPooling::kMinimum ? minimum(a, b) : maximum(a, b);
  }
  __device__ void pass_on(int64_t edge, int64_t id, int64_t column, A total) const {
    if (column == 0) edges.ids[edge] = id;
    edges.rows(edge, column) = total;
  }

  __device__ void operator()(int64_t chunk, int64_t column) const {
    const int64_t first = chunk * kChunkRows;
    A values[kChunkRows];
#pragma unroll
    for (int k = 0; k < kChunkRows; ++k) {
      values[k] = widen(in(min(first + k, in.count - 1), column));
    }

    bool at_edge = edges.count > 0;
    int64_t id = in.ids[first];
    A total = values[0];
#pragma unroll
    for (int k = 1; k < kChunkRows; ++k) {
      if (first + k >= in.count) break;
      const int64_t next = in.ids[first + k];
      if (next == id) {
        total = combine(total, values[k]);
        continue;
      }
      at_edge ? pass_on(2 * chunk, id, column, total) : pooled.store(id, column, total);
      at_edge = false;
      id = next;
      total = values[k];
    }
    if (edges.count == 0) return pooled.store(id, column, total);
    // A chunk of one run still owes two rows, and the first must change nothing.
    if (at_edge) pass_on(2 * chunk, id, column, adds() ? A(0) : total);
    pass_on(2 * chunk + 1, id, column, total);
  }
};

template <class In, class Out>
void pool_runs(Context& ctx, const SortedRows<In>& in, int64_t width, const Pooled<Out>& pooled) {
  using A = Compute<Out>;
  const Dims loop{ceil_div(in.count, kChunkRows), width};
  const int64_t edge_count = loop[0] > 1 ? 2 * loop[0] : 0;
  const SortedRows<A> edges{Matrix<A>(ctx.scratch(kDType<A>, {edge_count, width})), edge_count,
                            ctx.scratch_array<int64_t>(edge_count), nullptr};
  for_each(ctx, PoolChunk<In, Out>{in, edges, pooled}, coordinate(loop, 0), coordinate(loop, 1));
  if (edge_count > 0) pool_runs(ctx, edges, width, pooled);
}

// out[id] = the pool of the rows that have that id. Other rows of `out` are left alone.
void pool_rows(Context& ctx, const View& rows, const Sorted& ids, SegmentPooling pooling,
               const View& out) {
  if (rows.empty()) return;
  if (is_complex(rows.dtype)) {
    pool_rows(ctx, rows.real(), ids, pooling, out.real());
    return pool_rows(ctx, rows.imag(), ids, pooling, out.imag());
  }
  const int64_t count = rows.shape[0];
  int64_t* const keys = converted(ctx, ids.values, DType::kInt64).as<int64_t>();
  dispatch<Poolable>(rows.dtype, [&](auto zero) {
    using T = decltype(zero);
    pool_runs(
        ctx, SortedRows<T>{Matrix<T>(rows), count, keys, ids.positions.as<int64_t>()},
        rows.shape[1],
        Pooled<T>{Matrix<T>(out), IndexRange::from_zero(ctx, out.shape[0]), pooling, keys, count});
  });
}

struct SegmentPoolGrad {
  static constexpr int kLanes = 1;
  IndexRange range;
  SegmentPooling pooling;
  const int64_t* sizes;
  int64_t width;

  template <class A, class T>
  __device__ void operator()(A& dx, A x, int64_t id, const T* out, const T* dout) const {
    dx = 0;
    if (!range.resolve(id)) return;
    if (is_extreme(pooling) && x != widen(out[id * width])) return;
    dx = widen(dout[id * width]);
    if (pooling == SegmentPooling::kMean) dx /= sizes[id];
  }
};

View as_matrix(Context& ctx, const View& x) {
  return reshaped(ctx, x, {x.shape[0], x.shape.range(1, x.rank()).product()});
}

}  // namespace

SegmentPooling pooling_named(const std::string& name) {
  if (name == "SUM") return SegmentPooling::kSum;
  if (name == "MEAN") return SegmentPooling::kMean;
  if (name == "MIN") return SegmentPooling::kMinimum;
  require(name == "MAX", "the pooling must be SUM, MEAN, MIN or MAX, not '", name, "'");
  return SegmentPooling::kMaximum;
}

void ops::pool_by_id(Context& ctx, const View& x, const View& ids, SegmentPooling pooling,
                     const View& out) {
  require_indices(ids);
  const View rows = as_matrix(ctx, unaliased(ctx, x, out));
  fill(ctx, 0, out);
  pool_rows(ctx, rows, sorted(ctx, reshaped(ctx, ids, {ids.numel()}), 0), pooling,
            as_matrix(ctx, out));
}

void ops::segment_pool(Context& ctx, const View& x, const View& ids, SegmentPooling pooling,
                       const LateOutput& out) {
  require_indices(ids);
  const Sorted order = sorted(ctx, converted(ctx, ids.flatten(), DType::kInt64), 0);
  const int64_t count = ids.numel();
  const int64_t last = count > 0 ? ctx.download(order.values.as<int64_t>() + count - 1) : -1;
  require(count == 0 || last >= 0, "segment ids cannot be negative, but one is ", last);
  const View result = out.allocate(x.shape.with(0, last + 1));
  fill(ctx, 0, result);
  pool_rows(ctx, as_matrix(ctx, x), order, pooling, as_matrix(ctx, result));
}

void ops::segment_pool_grad(Context& ctx, const View& x, const View& ids, const View& out,
                            const View& dout, SegmentPooling pooling, const View& dx) {
  if (dx.empty()) return;
  const View rows = as_matrix(ctx, dx), list = converted(ctx, ids.flatten(), DType::kInt64);
  const View sizes = ctx.scratch(DType::kInt64, {out.shape[0]});
  if (pooling == SegmentPooling::kMean) {
    scatter(ctx, constant(ctx, 0, sizes.dtype), 0, list, constant(ctx, 1, sizes.dtype),
            ScatterMode::kAdd, sizes, Negatives::kRefuse);
  }
  const auto first_row = [&](const View& pooled) {
    return as_matrix(ctx, densified(ctx, unaliased(ctx, pooled, dx))).slice(0, 0, 1);
  };
  const SegmentPoolGrad op{IndexRange::from_zero(ctx, out.shape[0]), pooling, sizes.as<int64_t>(),
                           rows.shape[1]};
  dispatch<Poolable>(dx.dtype, [&](auto zero) {
    using T = decltype(zero);
    for_each(ctx, op, write<T>(rows), read<T>(as_matrix(ctx, x)), read<int64_t>(list.unsqueeze(1)),
             address<T>(first_row(out)), address<T>(first_row(dout)));
  });
}

}  // namespace nvgpu
