#include "kernels/device/atomics.cuh"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/for_each.cuh"
#include "kernels/primitives/indexing/indexing.cuh"

namespace nvgpu {
namespace {

// Up to here, comparing with every later index is cheaper than three passes over a table.
constexpr int64_t kMostIndicesToCompare = 64;

struct Assign {
  IndexRange range;
  int64_t stride;

  template <class T>
  __device__ void operator()(T value, int64_t index, bool wins, T* row) const {
    if (range.resolve(index) && wins) row[index * stride] = value;
  }
  template <class T>
  __device__ void operator()(T value, int64_t index, T* row) const {
    (*this)(value, index, true, row);
  }
};

template <class Combiner>
struct Accumulate {
  static constexpr int kLanes = 2;  // the atomics set the pace
  IndexRange range;
  int64_t stride;

  template <class T>
  __device__ void operator()(T value, int64_t index, T* row) const {
    if (range.resolve(index)) atomic_combine<Combiner>(row + index * stride, value);
  }
};

struct CompareWithLater {
  static constexpr int kLanes = 1;
  int64_t count, stride, length;

  __device__ int64_t wrapped(int64_t index) const { return index < 0 ? index + length : index; }
  __device__ void operator()(bool& wins, const int64_t* index, int64_t position) const {
    wins = true;
    for (int64_t ahead = 1; position + ahead < count; ++ahead) {
      wins &= wrapped(index[ahead * stride]) != wrapped(*index);
    }
  }
};

// Each cell of a table comes to hold the last position that names it. Only those cells are touched.
enum class Round { kClear, kClaim, kRead };

template <class Position>
struct Elect {
  static constexpr int kLanes = 2;
  Round round;
  int64_t stride, length;

  __device__ void operator()(int64_t index, int64_t position, Position* row, bool* wins) const {
    if (index < 0) index += length;
    const bool valid = index >= 0 && index < length;
    if (round == Round::kRead) {
      *wins = valid && row[index * stride] == position;
    } else if (valid && round == Round::kClaim) {
      atomic_max(row + index * stride, static_cast<Position>(position));
    } else if (valid) {
      row[index * stride] = 0;
    }
  }
};

void assign(Context& ctx, int axis, const View& index, const View& values, const View& out,
            const IndexRange& range) {
  const bool order_matters = values.shape[axis] > 1 && values.strides[axis] != 0;
  dispatch<Bits>(as_bits(out).dtype, [&](auto zero) {
    using T = decltype(zero);
    const auto run = [&](auto... wins) {
      for_each(ctx, Assign{range, out.strides[axis]}, read<T>(as_bits(values)),
               read<int64_t>(index), wins...,
               address<T>(row_starts(as_bits(out), axis, values.shape)));
    };
    order_matters ? run(read<bool>(last_writers(ctx, index, axis, out.shape[axis]))) : run();
  });
}

void accumulate(Context& ctx, int axis, const View& index, const View& values, ScatterMode mode,
                const View& out, const IndexRange& range) {
  const auto run = [&](auto combiner, auto zero) {
    using T = decltype(zero);
    for_each(ctx, Accumulate<decltype(combiner)>{range, out.strides[axis]}, read<T>(values),
             read<int64_t>(index), address<T>(row_starts(out, axis, values.shape)));
  };
  if (mode == ScatterMode::kAdd && (is_complex(out.dtype) || out.dtype == DType::kBool)) {
    dispatch<Join<Complexes, Bools>>(out.dtype, [&](auto zero) { run(Plus{}, zero); });
  } else {
    dispatch_combiner<Join<WideFloats, Integers>>(mode, out.dtype, run);
  }
}

}  // namespace

View last_writers(Context& ctx, const View& index, int axis, int64_t length) {
  View distinct = index.without_broadcast();
  distinct.shape[axis] = index.shape[axis];
  distinct = converted(ctx, distinct, DType::kInt64);
  const int64_t count = distinct.shape[axis];
  const View wins = ctx.scratch(DType::kBool, distinct.shape);
  if (count <= kMostIndicesToCompare) {
    for_each(ctx, CompareWithLater{count, distinct.strides[axis], length}, write<bool>(wins),
             address<int64_t>(distinct), coordinate(wins.shape, axis));
    return wins.broadcast_to(index.shape);
  }
  const View table = ctx.scratch(count <= narrow_offset_limit() ? DType::kInt32 : DType::kInt64,
                                 distinct.shape.with(axis, length));
  dispatch<Indices>(table.dtype, [&](auto zero) {
    using Position = decltype(zero);
    for (Round round : {Round::kClear, Round::kClaim, Round::kRead}) {
      for_each(ctx, Elect<Position>{round, table.strides[axis], length}, read<int64_t>(distinct),
               coordinate(wins.shape, axis), address<Position>(row_starts(table, axis, wins.shape)),
               address<bool>(wins));
    }
  });
  return wins.broadcast_to(index.shape);
}

void scatter(Context& ctx, const View& initial, int axis, const View& index, const View& values,
             ScatterMode mode, const View& out, Negatives negatives) {
  require_indices(index);
  require(values.dtype == out.dtype, "values of ", values.dtype, " cannot go into ", out.dtype);
  const Dims loop = broadcast_shapes(index.shape, values.shape);
  if (loop.product() == 0) return copy(ctx, initial, out);
  row_starts(out, axis, loop);  // checks the shapes before anything is written
  const View positions = unaliased(ctx, index, out).broadcast_to(loop);
  const View updates = unaliased(ctx, values, out).broadcast_to(loop);
  const IndexRange range = index_range(ctx, out.shape[axis], negatives);

  if (mode == ScatterMode::kAssign) {
    copy(ctx, initial, out);
    return assign(ctx, axis, converted(ctx, positions, DType::kInt64), updates, out, range);
  }
  if (try_scatter_by_rows(ctx, initial, axis, positions, updates, mode, out, range)) return;
  const View totals = is_half(out.dtype) ? ctx.scratch(DType::kFloat32, out.shape) : out;
  copy(ctx, initial, totals);
  accumulate(ctx, axis, converted(ctx, positions, DType::kInt64),
             converted(ctx, updates, totals.dtype), mode, totals, range);
  copy(ctx, totals, out);
}

}  // namespace nvgpu
