#pragma once

// Rows of a matrix that lists of entries name: the products of a sparse matrix, and the gathering
// of tokens for experts. No atomics are used, so results are the same in every run.

#include "headers/context.h"

namespace nvgpu {

// Row r has the entries from starts[r] up to starts[r + 1]. Without `starts` each has `per_row`.
struct SparseRows {
  OptionalView starts;  // int64
  int64_t per_row;
  View columns;  // int64. A negative one stands for no entry, and one past the end is reported.
};

// out[r] = the sum over r's entries e of factors[e] * x[columns[e]]. Without factors they are 1.
void sum_rows(Context& ctx, const SparseRows& rows, const OptionalView& factors, const View& x,
              const View& out);

// out[e] = a[rows[e]] . b[columns[e]], for indices of int64. It is 0 where one is negative.
void dot_rows(Context& ctx, const View& a, const View& rows, const View& b, const View& columns,
              const View& out);

// out[r] = x[sources[r]], or zeros where that is negative. For any dtype, and indices in range.
void take_rows(Context& ctx, const View& x, const View& sources, const View& out);

// For sorted int64 values: how many lie below each of 0 to `count`.
View starts_of(Context& ctx, const View& sorted_values, int64_t count);

// The same entries by their column. Each is named by its place in `order`.
struct Transposed {
  View starts, order;
};
Transposed by_column(Context& ctx, const View& columns, int64_t column_count);

// Each entry's row, in int64.
View rows_of_entries(Context& ctx, const SparseRows& rows);

}  // namespace nvgpu
