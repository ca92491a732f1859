#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "headers/indexing/nonzero_kernel.h"
#include "headers/indexing/selection_kernel.h"
#include "headers/math/where_kernel.h"
#include "kernels/indexing/assigning.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/for_each.cuh"
#include "kernels/primitives/indexing/indexing.cuh"
#include "kernels/primitives/scratch_output.h"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace {

// Two indexed axes: the valid values of each index, and how far one step of it moves.
struct AxisPair {
  IndexRange first_range, second_range;
  int64_t first_step, second_step;

  // False if either index is bad.
  __device__ bool advance(int64_t& offset, int64_t first, int64_t second) const {
    if (!first_range.resolve(first) || !second_range.resolve(second)) return false;
    offset += first * first_step + second * second_step;
    return true;
  }
};

struct GatherByPair {
  AxisPair axes;

  template <class T>
  __device__ void operator()(T& out, int64_t first, int64_t second, const T* matrix) const {
    int64_t offset = 0;
    out = axes.advance(offset, first, second) ? matrix[offset] : T{};
  }
};

// Makes two indices one position in a table. A bad one gives a position past the table's end.
struct MergePair {
  static constexpr int kLanes = 1;
  AxisPair axes;
  int64_t origin, table_length;

  __device__ void operator()(int64_t& position, int64_t first, int64_t second) const {
    position = origin;
    if (!axes.advance(position, first, second)) position = table_length;
  }
};

View wide_index(Context& ctx, const Selection& selection, int i) {
  require_indices(selection.indices[i]);
  return converted(ctx, selection.indices[i], DType::kInt64);
}

// x[..., rows, columns] in one launch. It mostly picks few elements, so launches are what it costs.
void select_by_pair(Context& ctx, const View& x, const Selection& selection, const View& out) {
  const int axis = selection.axis;
  const GatherByPair op{{IndexRange::wrapping(ctx, x.shape[axis]),
                         IndexRange::wrapping(ctx, x.shape[axis + 1]), x.strides[axis],
                         x.strides[axis + 1]}};
  const View target = as_bits(out.reshape(selection.result_shape(x.shape)));
  const View matrices{x.data, target.dtype, target.shape,
                      join(x.strides.range(0, axis), Dims::filled(selection.shape.size(), 0))};
  dispatch<Bits>(target.dtype, [&](auto zero) {
    using T = decltype(zero);
    for_each(ctx, op, write<T>(target), read<int64_t>(wide_index(ctx, selection, 0)),
             read<int64_t>(wide_index(ctx, selection, 1)), address<T>(matrices));
  });
}

// A selection as one list of positions along one axis, which is what gather and scatter take.
// Several indexed axes become one that steps through all the memory they span, so nothing is
// copied even if they lie apart. Only the selected elements of such a table may be written.
struct Lookup {
  View table;
  View positions;  // of the table's rank
  Dims result_shape{};
};

Lookup merge_indexed_axes(Context& ctx, const View& x, const Selection& selection) {
  int64_t unit = 0;  // the table's stride: the longest that reaches every indexed element
  for (int d = selection.axis; d < selection.end_axis(); ++d) {
    if (x.shape[d] > 1) unit = std::gcd(unit, x.strides[d]);
  }
  unit = std::max<int64_t>(unit, 1);

  // The table starts at the lowest address, which with negative strides lies before x's `origin`.
  View lowest = x;
  int64_t length = 1, origin = 0;
  for (int d = selection.axis; d < selection.end_axis(); ++d) {
    const int64_t reach = (x.shape[d] - 1) * (x.strides[d] / unit);
    length += std::abs(reach);
    if (reach >= 0 || x.empty()) continue;
    origin -= reach;
    lowest = lowest.flip(d);
  }
  if (x.shape.range(selection.axis, selection.end_axis()).product() == 0) length = 0;

  const View positions = ctx.scratch(DType::kInt64, selection.shape);
  if (selection.indices.empty()) fill(ctx, 0, positions);
  // The first two indices are merged, and then the result with each further one.
  for (int d = selection.axis + 1; d < selection.end_axis(); ++d) {
    const bool begins = d == selection.axis + 1;
    const AxisPair axes{
        begins ? IndexRange::wrapping(ctx, x.shape[d - 1]) : IndexRange::from_zero(ctx, length),
        IndexRange::wrapping(ctx, x.shape[d]), begins ? x.strides[d - 1] / unit : 1,
        x.strides[d] / unit};
    for_each(ctx, MergePair{axes, begins ? origin : 0, length}, write<int64_t>(positions),
             read<int64_t>(begins ? wide_index(ctx, selection, 0) : positions),
             read<int64_t>(wide_index(ctx, selection, d - selection.axis)));
  }
  const auto merged = [&](const Dims& sizes, int64_t size) {
    return join(join(sizes.range(0, selection.axis), {size}),
                sizes.range(selection.end_axis(), x.rank()));
  };
  return {{lowest.data, x.dtype, merged(x.shape, length), merged(x.strides, unit)}, positions};
}

Lookup look_up(Context& ctx, const View& x, const Selection& selection) {
  selection.result_shape(x.shape);  // checks the rank
  Lookup lookup = selection.indices.size() == 1
                      ? Lookup{x, selection.indices[0].broadcast_to(selection.shape)}
                      : merge_indexed_axes(ctx, x, selection);
  const int64_t count = selection.shape.product();
  lookup.positions = reshaped(ctx, lookup.positions,
                              Dims::filled(lookup.table.rank(), 1).with(selection.axis, count));
  lookup.result_shape = lookup.table.shape.with(selection.axis, count);
  return lookup;
}

// Broadcasts `values` to the selection's result, and leaves one axis in place of its shape.
View listed_values(Context& ctx, const View& values, const Selection& selection,
                   const Dims& indexed, const Lookup& lookup) {
  return reshaped(ctx, as_assigned_to(values, selection.result_shape(indexed)),
                  lookup.result_shape);
}

void put_in_place(Context& ctx, const Selection& selection, const View& values, ScatterMode mode,
                  const View& target) {
  // scatter may rewrite the whole of a table that it adds to, so that one must have no gaps.
  const bool has_gaps = selection.indices.size() > 1 && !target.is_dense();
  const View staged = mode == ScatterMode::kAdd && has_gaps ? densified(ctx, target) : target;
  const Lookup lookup = look_up(ctx, staged, selection);
  View table = lookup.table, listed = listed_values(ctx, values, selection, target.shape, lookup);
  // Assigning only moves bytes, so rows that one index names may move in the widest elements.
  if (mode == ScatterMode::kAssign && selection.axis < table.rank() - 1) {
    table = as_bits(table);
    listed = as_bits(listed);
    widen_elements(table, listed);
  }
  scatter(ctx, table, selection.axis, lookup.positions, listed, mode, table);
  copy(ctx, staged, target);
}

void put_values_grad(Context& ctx, const View& dout, const Selection& selection, Put mode,
                     const View& dvalues) {
  const Dims shape = selection.result_shape(dout.shape);
  const View target = without_extra_ones(dvalues, shape.size());
  const Lookup lookup = look_up(ctx, dout, selection);
  const View spread = unreduced(ctx, target, shape), listed = spread.reshape(lookup.result_shape);
  gather(ctx, lookup.table, selection.axis, lookup.positions, listed);
  if (mode == Put::kAssign && !listed.empty()) {
    const View wins =
        last_writers(ctx, lookup.positions, selection.axis, lookup.table.shape[selection.axis]);
    ops::keep_where(ctx, wins, listed, listed);
  }
  sum_to(ctx, spread, target);
}

}  // namespace

Dims Selection::result_shape(const Dims& indexed) const {
  require(end_axis() <= indexed.size(), "shape ", indexed, " has too few dimensions for ",
          indices.size(), " indices from axis ", axis);
  return join(join(indexed.range(0, axis), shape), indexed.range(end_axis(), indexed.size()));
}

Selection ops::selection_of(Context& ctx, const std::vector<View>& indices, const Dims& indexed) {
  Selection selection{0};
  for (const View& index : indices) {
    if (index.dtype != DType::kBool) {
      selection.indices.push_back(index);
      continue;
    }
    const int first = selection.end_axis(), end = first + index.rank();
    require(first < end && end <= indexed.size() && indexed.range(first, end) == index.shape,
            "a mask of shape ", index.shape, " does not match shape ", indexed, " from axis ",
            first);
    const ScratchOutput coordinates(ctx, DType::kInt64);
    nonzero(ctx, index, coordinates);
    for (int d = 0; d < index.rank(); ++d) {
      selection.indices.push_back(coordinates.view.select(1, d));
    }
  }
  for (const View& index : selection.indices) {
    selection.shape = broadcast_shapes(selection.shape, index.shape);
  }
  return selection;
}

void ops::select(Context& ctx, const View& x, const Selection& selection, const View& out) {
  if (selection.indices.size() == 2 && selection.end_axis() == x.rank()) {
    return select_by_pair(ctx, unaliased(ctx, x, out), selection, out);
  }
  const Lookup lookup = look_up(ctx, x, selection);
  gather(ctx, lookup.table, selection.axis, lookup.positions, out.reshape(lookup.result_shape));
}

void ops::select_grad(Context& ctx, const View& dout, const Selection& selection, const View& dx) {
  const View values = unaliased(ctx, dout, dx);
  fill(ctx, 0, dx);
  put_in_place(ctx, selection, values, ScatterMode::kAdd, dx);
}

void ops::put(Context& ctx, const View& x, const Selection& selection, const View& values, Put mode,
              const View& out) {
  Selection apart = selection;
  for (View& index : apart.indices) index = unaliased(ctx, index, out);
  const View updates = converted(ctx, unaliased(ctx, values, out), out.dtype);
  copy(ctx, x, out);
  if (mode == Put::kReplaceBySum) {
    put_in_place(ctx, apart, constant(ctx, 0, out.dtype), ScatterMode::kAssign, out);
  }
  put_in_place(ctx, apart, updates, mode == Put::kAssign ? ScatterMode::kAssign : ScatterMode::kAdd,
               out);
}

void ops::put_grad(Context& ctx, const View& dout, const Selection& selection, Put mode,
                   const OptionalView& dx, const OptionalView& dvalues) {
  if (dvalues) put_values_grad(ctx, dout, selection, mode, *dvalues);  // first: dx may be dout
  if (!dx) return;
  if (mode == Put::kAdd) return copy(ctx, dout, *dx);
  put(ctx, dout, selection, constant(ctx, 0, dx->dtype), Put::kAssign, *dx);
}

}  // namespace nvgpu
