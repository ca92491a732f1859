#include "kernels/primitives/copy.h"
#include "kernels/primitives/for_each.cuh"
#include "kernels/primitives/index_range.cuh"
#include "kernels/primitives/sort/sort_rows.h"

namespace nvgpu {
namespace {

// Selection gives a row a whole block, so shorter rows are faster sorted several to a tile.
constexpr int kShortestSelectedRow = 513;

// Beyond this many, selection mostly falls back on sorting whole tiles.
constexpr int kMostSelectedCheaply = kBlockSize / 2;

// Up to this length, three merges move less data than the passes of a radix sort.
constexpr int kLongestMergedRow = 8 * sorting::kTileSize;

// A radix sort has more launches, which pay only if each keeps the device busy.
constexpr int kFewestRadixTilesPerMultiprocessor = 4;

void sort_matrix(Context& ctx, const sorting::Task& task) {
  const bool selects = task.length() > sorting::kTileSize ? task.kept() <= sorting::kMaxSelected
                                                          : task.length() >= kShortestSelectedRow &&
                                                                task.kept() <= kMostSelectedCheaply;
  if (selects) return sorting::select_best(ctx, task);
  const int64_t tiles = task.x.numel() / sorting::kTileSize;
  const bool suits_radix = task.length() > kLongestMergedRow &&
                           task.length() <= narrow_index_limit() &&
                           tiles >= ctx.sm_count * kFewestRadixTilesPerMultiprocessor;
  suits_radix ? sorting::radix_sort(ctx, task) : sorting::merge_sort(ctx, task);
}

// A type that holds every value of `dtype`, and is as wide as a Task needs.
DType sorted_as(DType dtype, int64_t length) {
  if (length > narrow_index_limit()) return is_floating(dtype) ? DType::kFloat64 : DType::kInt64;
  return size_of(dtype) == 1 ? DType::kInt16 : dtype;
}

View dense_stand_in(Context& ctx, const View& view, DType dtype) {
  return view.is_dense() && view.dtype == dtype ? view : ctx.scratch(dtype, view.shape);
}

View as_matrix(const View& view) {
  return view.reshape({view.numel() / view.shape.back(), view.shape.back()});
}

struct PutBack {
  static constexpr int kLanes = 1;
  IndexRange range;
  int64_t stride;

  template <class T>
  __device__ void operator()(T value, int64_t position, T* row) const {
    if (range.resolve(position)) row[position * stride] = value;
  }
};

}  // namespace

void sort(Context& ctx, const View& x, int axis, Order order, const View& values,
          const View& positions) {
  require(!is_complex(x.dtype) && x.dtype <= DType::kFloat64, "cannot sort ", x.dtype);
  if (values.empty()) return;
  const auto axis_last = [&](const View& view) { return view.move_axis(axis, x.rank() - 1); };
  const DType dtype = sorted_as(x.dtype, x.shape[axis]);
  const View apart = unaliased(ctx, unaliased(ctx, x, values), positions);
  const View rows = densified(ctx, converted(ctx, axis_last(apart), dtype));
  const View row_values = dense_stand_in(ctx, axis_last(values), dtype);
  const View row_positions = dense_stand_in(ctx, axis_last(positions), DType::kInt64);
  sort_matrix(ctx, {as_matrix(rows), order, as_matrix(row_values), as_matrix(row_positions)});
  copy(ctx, row_values, axis_last(values));
  copy(ctx, row_positions, axis_last(positions));
}

Sorted sorted(Context& ctx, const View& x, int axis, Order order) {
  const Sorted result{ctx.scratch(x.dtype, x.shape), ctx.scratch(DType::kInt64, x.shape)};
  sort(ctx, x, axis, order, result.values, result.positions);
  return result;
}

void unsort(Context& ctx, const View& values, const View& positions, int axis, const View& out) {
  if (out.empty()) return;
  const View source = as_bits(unaliased(ctx, values, out));
  if (values.shape != out.shape) fill(ctx, 0, out);
  const View rows = as_bits(out).slice(axis, 0, 1).broadcast_to(values.shape);
  const PutBack put_back{IndexRange::from_zero(ctx, out.shape[axis]), out.strides[axis]};
  dispatch<Bits>(source.dtype, [&](auto zero) {
    using T = decltype(zero);
    for_each(ctx, put_back, read<T>(source), read<int64_t>(positions), address<T>(rows));
  });
}

}  // namespace nvgpu
