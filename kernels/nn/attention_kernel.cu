#include <algorithm>
#include <cmath>

#include "headers/math/arithmetic_kernel.h"
#include "headers/nn/attention_kernel.h"
#include "headers/nn/softmax_kernel.h"
#include "kernels/nn/attention/paths.h"
#include "kernels/primitives/base/architecture.h"
#include "kernels/primitives/base/slow_path.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/for_range.cuh"
#include "kernels/primitives/map.cuh"
#include "kernels/primitives/random.cuh"

namespace nvgpu {
namespace {

// On the device, so that each replay of a CUDA graph draws another.
struct DrawSeed {
  RandomStream random;
  uint64_t* seed_and_offset;

  __device__ void operator()(int64_t) const {
    seed_and_offset[0] = random_words<double>(random, 0)[0];
    seed_and_offset[1] = 0;
  }
};

struct MaskTerm {
  template <class A>
  __device__ void operator()(A& term, bool visible) const {
    term = visible ? 0 : -infinity<A>();
  }
};

struct HideLaterKeys {
  template <class A>
  __device__ void operator()(A& out, A x, int64_t query, int64_t key) const {
    out = key <= query ? x : -infinity<A>();
  }
};

bool has_no_terms(const Attention& problem) {
  return problem.scores_shape().product() == 0 || problem.v.empty() || problem.dropout == 1;
}

// The wider types lose little by the plain path.
void warn_if_unfused(const Context& ctx, const Attention& problem) {
  if (!is_half(problem.q.dtype)) return;
  const int64_t width = problem.q.shape[3];
  warn_of_slow_path(ctx, 1.0 * problem.scores_shape().product() * width, "no fused kernel takes ",
                    problem.q.dtype, " heads of width ", width, " on sm_",
                    architecture_of(ctx.device));
}

}  // namespace

double Attention::scale() const {
  return given_scale.value_or(1 / std::sqrt(std::max<double>(q.shape[3], 1)));
}

View with_aligned_rows(Context& ctx, const View& view) {
  const int last = view.rank() - 1;
  bool aligned = view.strides[last] == 1 && view.is_aligned_to(kPackBytes);
  for (int axis = 0; axis < last; ++axis) {
    const int64_t bytes = view.strides[axis] * size_of(view.dtype);
    aligned &= view.shape[axis] == 1 || (bytes > 0 && bytes % kPackBytes == 0);
  }
  if (aligned) return view;
  const View dense = ctx.scratch(view.dtype, view.shape);
  copy(ctx, view, dense);
  return dense;
}

void write_mask_terms(Context& ctx, const View& mask, const View& terms) {
  if (mask.dtype != DType::kBool) return copy(ctx, mask, terms);
  dispatch<Floats>(terms.dtype, [&](auto zero) {
    for_each(ctx, MaskTerm{}, write<decltype(zero)>(terms), read<bool>(mask));
  });
}

void ops::draw_dropout_seed(Context& ctx, RandomStream random, const View& seed) {
  for_range(ctx, 1, DrawSeed{random, seed.as<uint64_t>()});
}

void ops::attention(Context& ctx, const Attention& problem, const View& out,
                    const LateOutput& stats) {
  if (has_no_terms(problem)) {
    fill(ctx, 0, out);
    if (!problem.mask)
      fill(ctx, -std::numeric_limits<double>::infinity(), stats.allocate(problem.log_sums_shape()));
    return;
  }
  if (try_decoding_attention(ctx, problem, out, stats)) return;
  if (problem.cache) {
    fail(ErrorKind::kUnsupported, "no kernel decodes from a cache of ", problem.q.dtype,
         " heads of width ", problem.q.shape[3]);
  }
  if (try_fused_attention(ctx, problem, out, stats)) return;
  if (suits_hopper_attention(ctx, problem)) return hopper_attention(ctx, problem, out, stats);
  if (suits_tiled_attention(ctx, problem)) return tiled_attention(ctx, problem, out, stats);
  warn_if_unfused(ctx, problem);
  plain_attention(ctx, problem, out, stats);
}

void ops::attention_grad(Context& ctx, const Attention& problem, const View& out, const View& stats,
                         const View& dout, const AttentionGradients& gradients) {
  if (has_no_terms(problem)) {
    for (const View& gradient : {gradients.dq, gradients.dk, gradients.dv}) fill(ctx, 0, gradient);
    if (gradients.dmask) fill(ctx, 0, *gradients.dmask);
    return;
  }
  require(
      problem.mask || (stats.shape == problem.log_sums_shape() && stats.dtype == DType::kFloat32),
      "softmax_lse must be float32 ", problem.log_sums_shape(), ", but is ", stats.dtype, " ",
      stats.shape);
  const View saved = densified(ctx, stats);
  if (!gradients.dmask) {
    if (try_fused_attention_grad(ctx, problem, out, saved, dout, gradients)) return;
    if (suits_hopper_attention(ctx, problem))
      return hopper_attention_grad(ctx, problem, out, saved, dout, gradients);
  }
  if (suits_tiled_attention(ctx, problem) && has_tiled_stats(problem, saved)) {
    return tiled_attention_grad(ctx, problem, out, saved, dout, gradients);
  }
  warn_if_unfused(ctx, problem);
  plain_attention_grad(ctx, problem, out, saved, dout, gradients);
}

void ops::masked_softmax(Context& ctx, const View& x, const View& mask, const View& out) {
  add(ctx, x, converted(ctx, mask, x.dtype), out);
  softmax(ctx, out, -1, out);
}

void ops::causal_softmax(Context& ctx, const View& x, const View& out) {
  dispatch<Floats>(x.dtype, [&](auto zero) {
    using T = decltype(zero);
    for_each(ctx, HideLaterKeys{}, write<T>(out), read<T>(x), coordinate(x.shape, x.rank() - 2),
             coordinate(x.shape, x.rank() - 1));
  });
  softmax(ctx, out, -1, out);
}

}  // namespace nvgpu
