#pragma once

// Sparse tensors as lists of entries, whatever their format. An entry's key is its row-major
// position among the sparse axes. Results lie in scratch memory, and those whose length depends on
// the data wait for the device.

#include "headers/context.h"

namespace nvgpu {

struct Pattern {
  Dims shape;  // of the sparse axes
  View keys;   // dense int64
  // Whether the keys are known to rise strictly.
  bool is_coalesced = false;

  int64_t count() const { return keys.numel(); }
};

struct Entries : Pattern {
  View values;  // [count, the product of the dense axes]
};

// Entries with equal keys: group g has the entries order[starts[g]] up to order[starts[g + 1]].
struct Groups {
  View keys, starts;
  OptionalView order;
};

// Coordinate c of an axis becomes (c - first) * stride, and is dropped outside [first, end).
struct AxisMap {
  Dims first, end, strides;
};

namespace ops {

// These two report a bad index, and put one in range in its place.
Pattern pattern_of_coordinates(Context& ctx, const View& indices, const Dims& shape);
Pattern pattern_of_rows(Context& ctx, const View& offsets, const View& columns, const Dims& shape);

// CSR's offsets start again at each matrix of a batch. These run on, and are safe to use.
View row_starts(Context& ctx, const View& offsets, int64_t entries, const Dims& shape);
View checked_indices(Context& ctx, const View& indices, int64_t length);

void write_coordinates(Context& ctx, const Pattern& pattern, const View& indices);
// For a pattern that is coalesced.
void write_rows(Context& ctx, const Pattern& pattern, const View& offsets, const View& columns);

// Dense tensors are [the product of the sparse axes, that of the dense ones].
Entries nonzero_entries(Context& ctx, const View& dense, const Dims& shape);
void spread_entries(Context& ctx, const Entries& entries, const View& dense);

Groups grouped(Context& ctx, const View& keys);
Entries coalesced(Context& ctx, const Entries& entries);
// Those where `condition`, which has an element for each, is not zero.
Entries entries_where(Context& ctx, const Entries& entries, const View& condition);

// The keys under the map, or -1.
View mapped_keys(Context& ctx, const Pattern& pattern, const AxisMap& map);

// For each of `keys`, an entry that has it, or -1. The entry at the same place is preferred.
View places_in(Context& ctx, const Pattern& pattern, const View& keys);
// Those entries' values, or zeros.
View values_at(Context& ctx, const Entries& entries, const View& keys);

// Rows of `x`, or elements if it is a vector. A negative place gives zeros.
View taken(Context& ctx, const View& x, const View& places);
View joined(Context& ctx, const View& first, const View& second);

}  // namespace ops
}  // namespace nvgpu
