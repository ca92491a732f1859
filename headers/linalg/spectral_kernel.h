#pragma once

// Singular values and Hermitian eigenvalues of stacks of matrices, and what follows from them.
// The values are real. A matrix that is not finite gives NaNs.

#include "headers/context.h"

namespace nvgpu::ops {

// a = u diag(s) vh, with s descending. The shapes of the outputs say whether they are full.
struct SvdParts {
  View u, s, vh;
};
void svd(Context& ctx, const View& a, const SvdParts& out);

// The vectors beyond the first min(rows, columns) are arbitrary, and pass no gradient on.
void svd_grad(Context& ctx, const SvdParts& out, const OptionalView& du, const OptionalView& ds,
              const OptionalView& dvh, const View& da);

void svdvals(Context& ctx, const View& a, const View& s);
void svdvals_grad(Context& ctx, const View& a, const View& ds, const View& da);

// Reads one triangle, and the gradient is Hermitian. The values ascend.
void eigh(Context& ctx, const View& a, bool upper, const View& values, const OptionalView& vectors);
void eigh_grad(Context& ctx, const View& values, const View& vectors, const View& dvalues,
               const View& dvectors, const View& da);
void eigvalsh_grad(Context& ctx, const View& vectors, const View& dvalues, const View& da);

// Singular values count as zero up to max(absolute, relative * the largest). Each bound broadcasts
// with the batch. Without `relative`, it is the rounding error where `automatic` says so.
struct RankTolerance {
  enum Automatic { kNever, kWhereAbsoluteIsZero, kAlways };
  View absolute;
  OptionalView relative;
  Automatic automatic;
};
void matrix_rank(Context& ctx, const View& a, const RankTolerance& tolerance, bool hermitian,
                 const View& out);

// The shortest x that minimises |a x - b|. Singular values up to `cutoff` times the largest count
// as zero. As in LAPACK, a negative `cutoff` stands for the dtype's precision.
void least_squares(Context& ctx, const View& a, const View& b, double cutoff, const View& x,
                   const View& rank, const View& singular_values);

// The squared length of each column of a x - b.
void squared_residuals(Context& ctx, const View& a, const View& b, const View& x, const View& out);

}  // namespace nvgpu::ops
