#include "headers/math/sum_kernel.h"
#include "headers/sparse/entries_kernel.h"
#include "kernels/device/binary_search.cuh"
#include "kernels/primitives/compact.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/for_range.cuh"
#include "kernels/primitives/index_range.cuh"
#include "kernels/primitives/indexing.h"
#include "kernels/primitives/running_sum.h"
#include "kernels/primitives/sort.h"
#include "kernels/primitives/sparse_rows.h"

namespace nvgpu {
namespace {

constexpr int kMostAxes = 9;
constexpr double kMostPositions = 0x1p62;

struct Sizes {
  int count;
  int64_t of[kMostAxes];

  Sizes(const Dims& dims) : count(dims.size()), of{} { std::copy(dims.begin(), dims.end(), of); }
};

View numbers(Context& ctx, const Dims& shape) { return ctx.scratch(DType::kInt64, shape); }
const int64_t* numbers_in(Context& ctx, const View& view) {
  return densified(ctx, converted(ctx, view, DType::kInt64)).as<int64_t>();
}

void require_room(const Dims& shape, int64_t entries) {
  double positions = 1;
  for (const int64_t size : shape) positions *= size;
  require(positions <= kMostPositions, "the sparse axes ", shape, " have more than 2^62 positions");
  require(positions > 0 || entries == 0, "shape ", shape, " has no room for ", entries, " entries");
}

struct Ravel {
  const int64_t* indices;
  int64_t count;
  Sizes shape;
  int64_t* keys;
  FaultRecorder faults;

  __device__ void operator()(int64_t i) const {
    int64_t key = 0;
    for (int axis = 0; axis < shape.count; ++axis) {
      const int64_t index = indices[axis * count + i];
      const bool is_inside = index >= 0 && index < shape.of[axis];
      if (!is_inside) faults.index(index, 0, shape.of[axis]);
      key = key * shape.of[axis] + (is_inside ? index : 0);
    }
    keys[i] = key;
  }
};

struct Unravel {
  const int64_t* keys;
  int64_t count;
  Sizes shape;
  int64_t* indices;

  __device__ void operator()(int64_t i) const {
    int64_t rest = keys[i];
    for (int axis = shape.count - 1; axis >= 0; rest /= shape.of[axis--]) {
      indices[axis * count + i] = rest % shape.of[axis];
    }
  }
};

struct Remap {
  const int64_t* keys;
  Sizes shape, first, end, strides;
  int64_t* mapped;

  __device__ void operator()(int64_t i) const {
    int64_t rest = keys[i], key = 0;
    bool is_kept = true;
    for (int axis = shape.count - 1; axis >= 0; rest /= shape.of[axis--]) {
      const int64_t index = rest % shape.of[axis];
      is_kept &= index >= first.of[axis] && index < end.of[axis];
      key += (index - first.of[axis]) * strides.of[axis];
    }
    mapped[i] = is_kept ? key : -1;
  }
};

struct RowOffsets {
  const int64_t *offsets, *ends_of_matrices;
  int64_t rows, matrices, entries;
  bool* is_bad;
};

struct CheckOffsets : RowOffsets {
  ValueCheck check;

  __device__ void operator()(int64_t i) const {
    const bool rises = i % (rows + 1) == 0 ? offsets[i] == 0 : offsets[i] >= offsets[i - 1];
    const bool is_last = i + 1 == matrices * (rows + 1);
    if (!check(rises && offsets[i] <= entries &&
                   (!is_last || ends_of_matrices[matrices - 1] == entries),
               offsets[i]))
      *is_bad = true;
  }
};

struct RunOn : RowOffsets {
  int64_t* starts;

  __device__ void operator()(int64_t i) const {
    if (i == 0 || i == matrices * rows || *is_bad) return void(starts[i] = i == 0 ? 0 : entries);
    const int64_t matrix = i / rows;
    starts[i] = offsets[i + matrix] + (matrix > 0 ? ends_of_matrices[matrix - 1] : 0);
  }
};

struct AddColumns {
  const int64_t* columns;
  int64_t width;
  int64_t* rows_then_keys;
  __device__ void operator()(int64_t i) const {
    rows_then_keys[i] = rows_then_keys[i] * width + columns[i];
  }
};

struct Compress {
  const int64_t* keys;
  int64_t count, rows, width;
  int64_t* offsets;

  __device__ int64_t before(int64_t row) const {
    return count_leading(count, [&](int64_t at) { return keys[at] < row * width; });
  }
  __device__ void operator()(int64_t i) const {
    const int64_t first_row = i / (rows + 1) * rows;
    offsets[i] = before(first_row + i % (rows + 1)) - before(first_row);
  }
};

struct Find {
  const int64_t *wanted, *keys, *rising, *order;
  int64_t count;
  int64_t* places;

  __device__ void operator()(int64_t i) const {
    const int64_t key = wanted[i];
    if (key < 0 || (i < count && keys[i] == key)) return void(places[i] = key < 0 ? -1 : i);
    const int64_t at = count_leading(count, [&](int64_t j) { return rising[j] < key; });
    places[i] = at == count || rising[at] != key ? -1 : order ? order[at] : at;
  }
};

// Has `fill` write int64 values, which then become those of `out`.
template <class Fill>
void write_as_int64(Context& ctx, const View& out, Fill fill) {
  const View wide = out.dtype == DType::kInt64 ? out : numbers(ctx, out.shape);
  fill(wide.as<int64_t>());
  if (wide.data != out.data) copy(ctx, wide, out);
}

}  // namespace

Pattern ops::pattern_of_coordinates(Context& ctx, const View& indices, const Dims& shape) {
  const int64_t count = indices.shape[1];
  require_room(shape, count);
  const View keys = numbers(ctx, {count});
  for_range(ctx, count,
            Ravel{numbers_in(ctx, indices), count, shape, keys.as<int64_t>(), FaultRecorder(ctx)});
  return {shape, keys};
}

View ops::checked_indices(Context& ctx, const View& indices, int64_t length) {
  return pattern_of_coordinates(ctx, indices.reshape({1, indices.numel()}), {length}).keys;
}

View ops::row_starts(Context& ctx, const View& offsets, int64_t entries, const Dims& shape) {
  require_room(shape, entries);
  const int64_t rows = shape[shape.size() - 2],
                matrices = shape.range(0, shape.size() - 2).product();
  const View starts = numbers(ctx, {matrices * rows + 1});
  if (offsets.empty() && entries == 0) return fill(ctx, 0, starts), starts;
  require(offsets.numel() == matrices * (rows + 1), "shape ", shape, " needs ",
          matrices * (rows + 1), " row offsets, but there are ", offsets.numel());
  const View all = converted(ctx, offsets, DType::kInt64).reshape({matrices, rows + 1}),
             is_bad = constant(ctx, false, DType::kBool);
  const RowOffsets given{numbers_in(ctx, all),
                         running_sums(ctx, all.select(1, rows), 0).as<int64_t>(),
                         rows,
                         matrices,
                         entries,
                         is_bad.as<bool>()};
  for_range(ctx, all.numel(),
            CheckOffsets{given, {ctx, "crows must rise from 0 to the count of entries, but has"}});
  for_range(ctx, starts.numel(), RunOn{given, starts.as<int64_t>()});
  return starts;
}

Pattern ops::pattern_of_rows(Context& ctx, const View& offsets, const View& columns,
                             const Dims& shape) {
  const View keys =
      rows_of_entries(ctx, {row_starts(ctx, offsets, columns.numel(), shape), 0, columns});
  for_range(ctx, keys.numel(),
            AddColumns{checked_indices(ctx, columns, shape.back()).as<int64_t>(), shape.back(),
                       keys.as<int64_t>()});
  return {shape, keys};
}

void ops::write_coordinates(Context& ctx, const Pattern& pattern, const View& indices) {
  write_as_int64(ctx, indices, [&](int64_t* out) {
    for_range(ctx, pattern.count(),
              Unravel{pattern.keys.as<int64_t>(), pattern.count(), pattern.shape, out});
  });
}

void ops::write_rows(Context& ctx, const Pattern& pattern, const View& offsets,
                     const View& columns) {
  const int64_t rows = pattern.shape[pattern.shape.size() - 2], width = pattern.shape.back();
  write_as_int64(ctx, offsets, [&](int64_t* out) {
    for_range(ctx, offsets.numel(),
              Compress{pattern.keys.as<int64_t>(), pattern.count(), rows, width, out});
  });
  write_coordinates(ctx, {{width}, pattern.keys}, columns);
}

View ops::taken(Context& ctx, const View& x, const View& places) {
  const View out = ctx.scratch(x.dtype, x.shape.with(0, places.numel()));
  const auto as_matrix = [](const View& view) {
    return view.rank() == 1 ? view.unsqueeze(1) : view;
  };
  take_rows(ctx, as_matrix(x), places, as_matrix(out));
  return out;
}

View ops::joined(Context& ctx, const View& first, const View& second) {
  const int64_t middle = first.shape[0];
  const View both = ctx.scratch(first.dtype, first.shape.with(0, middle + second.shape[0]));
  copy(ctx, first, both.slice(0, 0, middle)),
      copy(ctx, second, both.slice(0, middle, second.shape[0]));
  return both;
}

Entries ops::nonzero_entries(Context& ctx, const View& dense, const Dims& shape) {
  View is_stored = dense;
  if (dense.shape[1] > 1)
    any(ctx, converted(ctx, dense, DType::kBool),
        is_stored = ctx.scratch(DType::kBool, {dense.shape[0], 1}));
  const View keys = nonzero_positions(ctx, is_stored);
  return {{shape, keys, true}, taken(ctx, dense, keys)};
}

void ops::spread_entries(Context& ctx, const Entries& entries, const View& dense) {
  if (entries.values.empty()) return fill(ctx, 0, dense);
  const bool adds = !entries.is_coalesced && dense.dtype != DType::kBool;
  scatter(ctx, constant(ctx, 0, dense.dtype), 0, entries.keys.unsqueeze(1), entries.values,
          adds ? ScatterMode::kAdd : ScatterMode::kAssign, dense);
}

Groups ops::grouped(Context& ctx, const View& keys) {
  const View end = constant(ctx, keys.numel(), DType::kInt64).at_least_1d();
  if (keys.empty()) return {keys, end, keys};
  const auto [rising, order] = sorted(ctx, keys, 0);
  const View firsts = nonzero_positions(ctx, run_starts(ctx, rising, 0));
  return {taken(ctx, rising, firsts), joined(ctx, firsts, end), order};
}

Entries ops::coalesced(Context& ctx, const Entries& entries) {
  if (entries.is_coalesced) return entries;
  const auto [keys, starts, order] = grouped(ctx, entries.keys);
  const Pattern pattern{entries.shape, keys, true};
  if (keys.numel() == entries.count()) return {pattern, taken(ctx, entries.values, *order)};
  const DType dtype = entries.values.dtype;
  const bool is_narrow_integer = !is_floating(dtype) && size_of(dtype) < 4;
  const View terms = converted(ctx, entries.values, is_narrow_integer ? DType::kInt64 : dtype);
  const View sums = ctx.scratch(terms.dtype, terms.shape.with(0, keys.numel()));
  sum_rows(ctx, {starts, 0, *order}, std::nullopt, terms, sums);
  return {pattern, converted(ctx, sums, dtype)};
}

Entries ops::entries_where(Context& ctx, const Entries& entries, const View& condition) {
  const View places = nonzero_positions(ctx, condition);
  return {{entries.shape, taken(ctx, entries.keys, places), entries.is_coalesced},
          taken(ctx, entries.values, places)};
}

View ops::mapped_keys(Context& ctx, const Pattern& pattern, const AxisMap& map) {
  const View mapped = numbers(ctx, {pattern.count()});
  for_range(ctx, pattern.count(),
            Remap{pattern.keys.as<int64_t>(), pattern.shape, map.first, map.end, map.strides,
                  mapped.as<int64_t>()});
  return mapped;
}

View ops::places_in(Context& ctx, const Pattern& pattern, const View& keys) {
  const Sorted rising = pattern.is_coalesced || pattern.keys.empty() ? Sorted{pattern.keys, {}}
                                                                     : sorted(ctx, pattern.keys, 0);
  const View places = numbers(ctx, keys.shape);
  for_range(ctx, keys.numel(),
            Find{numbers_in(ctx, keys), pattern.keys.as<int64_t>(), rising.values.as<int64_t>(),
                 rising.positions.as<int64_t>(), pattern.count(), places.as<int64_t>()});
  return places;
}

View ops::values_at(Context& ctx, const Entries& entries, const View& keys) {
  return taken(ctx, entries.values, places_in(ctx, entries, keys));
}

}  // namespace nvgpu
