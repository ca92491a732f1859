#include "headers/loss/cross_entropy_kernel.h"
#include "headers/loss/margin_cross_entropy_kernel.h"
#include "kernels/loss/labels.cuh"
#include "kernels/primitives/for_each.cuh"

namespace nvgpu {
namespace {

template <class A>
struct Margin {
  static constexpr int kLanes = 1;
  A angle_factor, angle_margin, cosine_margin, scale;

  static Margin of(const ops::Margins& m) {
    return {A(m.angle_factor), A(m.angle_margin), A(m.cosine_margin), A(m.scale)};
  }
  __device__ bool changes_angle() const { return angle_factor != 1 || angle_margin != 0; }
  // Rounding can take the cosine of two unit vectors past 1.
  __device__ static A angle_of(A cosine) { return acos(minimum(maximum(cosine, A(-1)), A(1))); }

  __device__ void operator()(A& logit, A cosine, int64_t label, int64_t position) const {
    if (label == position) {
      if (changes_angle()) cosine = cos(angle_factor * angle_of(cosine) + angle_margin);
      cosine -= cosine_margin;
    }
    logit = scale * cosine;
  }
};

template <class A>
struct MarginGrad {
  static constexpr int kLanes = 1;
  Margin<A> margin;

  __device__ void operator()(A& gradient, A cosine, int64_t label, int64_t position) const {
    gradient *= margin.scale;
    if (label != position || !margin.changes_angle()) return;
    const A angle = margin.angle_factor * margin.angle_of(cosine) + margin.angle_margin;
    const A squared_sine = (1 - cosine) * (1 + cosine);
    gradient *= squared_sine <= 0 ? 0 : margin.angle_factor * sin(angle) / sqrt(squared_sine);
  }
};

// No label equals it, so none is ignored.
constexpr ops::CrossEntropyOptions kHardLabels{false, true, lowest<int64_t>(), -1};

View row_labels(Context& ctx, const View& label, const View& cosines) {
  return hard_labels(ctx, label, cosines.shape.with(cosines.rank() - 1, 1));
}

}  // namespace

void ops::margin_cross_entropy(Context& ctx, const View& cosines, const View& label,
                               const Margins& margins, const View& softmax, const View& loss) {
  const View labels = row_labels(ctx, label, cosines);
  const View logits =
      is_half(cosines.dtype) ? ctx.scratch(DType::kFloat32, cosines.shape) : softmax;
  dispatch<WideFloats>(logits.dtype, [&](auto zero) {
    using A = decltype(zero);
    for_each(ctx, Margin<A>::of(margins), write<A>(logits),
             read<A>(converted(ctx, cosines, logits.dtype)), read<int64_t>(labels),
             coordinate(logits.shape, logits.rank() - 1));
  });
  const View losses = ctx.scratch(logits.dtype, labels.shape);
  cross_entropy_with_softmax(ctx, logits, labels, kHardLabels, logits, losses);
  copy(ctx, losses, loss);
  if (logits.dtype != softmax.dtype) copy(ctx, logits, softmax);
}

void ops::margin_cross_entropy_grad(Context& ctx, const View& cosines, const View& label,
                                    const View& softmax, const View& dloss, const Margins& margins,
                                    const View& dcosines) {
  const View labels = row_labels(ctx, label, cosines);
  const View wide = is_half(cosines.dtype) ? ctx.scratch(DType::kFloat32, cosines.shape) : dcosines;
  cross_entropy_with_softmax_grad(ctx, labels, converted(ctx, softmax, wide.dtype),
                                  converted(ctx, dloss, wide.dtype), kHardLabels, wide);
  dispatch<WideFloats>(wide.dtype, [&](auto zero) {
    using A = decltype(zero);
    for_each(ctx, MarginGrad<A>{Margin<A>::of(margins)}, update<A>(wide),
             read<A>(converted(ctx, cosines, wide.dtype)), read<int64_t>(labels),
             coordinate(wide.shape, wide.rank() - 1));
  });
  if (wide.dtype != dcosines.dtype) copy(ctx, wide, dcosines);
}

}  // namespace nvgpu
