#pragma once

// Products with sparse matrices. A batch is one block-diagonal matrix, and dense operands are
// matrices whose batch is folded into their rows.

#include "headers/sparse/entries_kernel.h"

namespace nvgpu {

struct SparseMatrix {
  int64_t height, width;
  // int64, in range. `starts` are the offsets of rows that are in order; `rows` has each entry's.
  OptionalView starts, rows;
  View columns;
};

// One term of a product of two sparse matrices for each element: its key, and its two entries.
struct Terms {
  View keys, left, right;
};

// Zero hides a key. Any may be absent.
struct SparseAttentionMasks {
  OptionalView keys;   // [batch, length]
  OptionalView pairs;  // [length, length]
  OptionalView entries = std::nullopt;
};

// Matrices that each have room for as many entries. The unused ones count towards the last row.
struct PaddedMatrix {
  SparseMatrix matrix;
  View is_used;
};

namespace ops {

SparseMatrix matrix_of(Context& ctx, const Pattern& pattern);
SparseMatrix matrix_of(Context& ctx, const View& offsets, const View& columns, const Dims& shape);
SparseMatrix transposed(Context& ctx, SparseMatrix& a);

// out = a x, where a has those values.
void sparse_product(Context& ctx, const SparseMatrix& a, const View& values, const View& x,
                    const View& out);
// The entries of x y' that `a` has.
void sampled_product(Context& ctx, SparseMatrix& a, const View& x, const View& y, const View& out);

Terms terms_of_product(Context& ctx, const Pattern& a, const Pattern& b);

// Over the entries of each group, for each column of the values.
void softmax_in_groups(Context& ctx, const Groups& groups, const View& x, const View& out);
void softmax_in_groups_grad(Context& ctx, const Groups& groups, const View& out, const View& dout,
                            const View& dx);

// `offsets` and `columns` have a row for each matrix.
PaddedMatrix padded_matrix_of(Context& ctx, const View& offsets, const View& columns,
                              const Dims& shape);

// Tensors are [batch, heads, length, width], and `weights` has an element for each entry of `a`.
// So has `plain_products`, which needs `masks.entries`.
void sparse_attention(Context& ctx, SparseMatrix a, const View& q, const View& k, const View& v,
                      const SparseAttentionMasks& masks, const View& weights, const View& out,
                      const OptionalView& plain_products = std::nullopt);
void sparse_attention_grad(Context& ctx, SparseMatrix a, const View& q, const View& k,
                           const View& v, const View& weights, const View& dout,
                           const OptionalView& dq, const OptionalView& dk, const OptionalView& dv);

}  // namespace ops
}  // namespace nvgpu
