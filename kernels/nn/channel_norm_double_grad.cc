// Write z for the standardised input, r for the inverse deviation, m() for a mean over the values
// that share them, and J v = r (v - m(v) - z m(v z)) for z's Jacobian, which is symmetric. The
// first gradients are dx = scale J dout, dscale = sum(dout z) and dbias = sum(dout).

#include "headers/math/arithmetic_kernel.h"
#include "headers/math/sum_kernel.h"
#include "headers/nn/channel_norm_kernel.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace {

// A tensor in the compute type, with arithmetic that broadcasts into new scratch memory.
struct Term {
  Context& ctx;
  View view;

  Term operator+(const Term& other) const { return combine(ops::add, other); }
  Term operator-(const Term& other) const { return combine(ops::subtract, other); }
  Term operator*(const Term& other) const { return combine(ops::multiply, other); }

  Term mean(const Dims& shape) const {
    const View result = ctx.scratch(view.dtype, shape);
    ops::mean(ctx, view, result);
    return {ctx, result};
  }

 private:
  Term combine(decltype(ops::add) op, const Term& other) const {
    const View result = ctx.scratch(view.dtype, broadcast_shapes(view.shape, other.view.shape));
    op(ctx, view, other.view, result);
    return {ctx, result};
  }
};

}  // namespace

void ops::channel_norm_double_grad(Context& ctx, const View& x, const View& dout,
                                   const ChannelNorm& norm, const SavedStatistics& saved,
                                   bool frozen, const IncomingGradients& incoming,
                                   const OptionalView& dx, const OptionalView& dscale,
                                   const OptionalView& ddout) {
  const DType dtype = compute_dtype(x.dtype);
  const Dims channels = Dims::filled(x.rank(), 1).with(1, x.shape[1]);
  const Dims sets = norm.per_sample ? channels.with(0, x.shape[0]) : channels;
  const auto term = [&](const OptionalView& view, const Dims& shape, double if_absent = 0) {
    return Term{ctx, view ? converted(ctx, reshaped(ctx, *view, shape), dtype)
                          : constant(ctx, if_absent, dtype).broadcast_to(shape)};
  };
  const Term g = term(dout, x.shape), u = term(incoming.ddx, x.shape);
  const Term scale = term(norm.scale, channels, 1), ddscale = term(incoming.ddscale, channels);
  const Term r = term(saved.spread, sets), z = (term(x, x.shape) - term(saved.mean, sets)) * r;
  const auto m = [&](const Term& v) { return v.mean(sets); };
  const auto jacobian_times = [&](const Term& v) {
    return frozen ? r * v : r * (v - m(v) - z * m(v * z));
  };
  const Term jg = jacobian_times(g), ju = jacobian_times(u);

  if (dscale) {
    const View total = ctx.scratch(dtype, channels);
    sum_to(ctx, (u * jg).view, total);
    copy(ctx, total.reshape(dscale->shape), *dscale);
  }
  if (dx) {
    const Term direct = ddscale * jg;
    const auto through_statistics = [&] {
      return scale * r * (z * m(u * jg) + m(g * z) * ju + m(u * z) * jg);
    };
    copy(ctx, frozen ? direct.view : (direct - through_statistics()).view, *dx);
  }
  // Last, since it may have the memory of `dout`.
  if (ddout) copy(ctx, (scale * ju + ddscale * z + term(incoming.ddbias, channels)).view, *ddout);
}

}  // namespace nvgpu
