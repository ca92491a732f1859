#include "headers/math/where_kernel.h"
#include "kernels/device/functors/where.cuh"
#include "kernels/primitives/gradients.cuh"

namespace nvgpu {
namespace {

template <class Op, class... Views>
void select(Context& ctx, const Op& op, const View& out, const View& condition,
            const Views&... choices) {
  (require(choices.dtype == out.dtype, "expected a tensor of ", out.dtype, " but got one of ",
           choices.dtype),
   ...);
  const View target = as_bits(out);
  dispatch<Bits>(target.dtype, [&](auto zero) {
    using T = decltype(zero);
    map_as<T, bool, SameAs<T, Views>...>(ctx, op, target, condition, as_bits(choices)...);
  });
}

}  // namespace

void ops::where(Context& ctx, const View& condition, const View& x, const View& y,
                const View& out) {
  select(ctx, Where{}, out, condition, x, y);
}

void ops::where_grad(Context& ctx, const View& condition, const View& dout, const OptionalView& dx,
                     const OptionalView& dy) {
  const auto branch = [&](bool taken) {
    return [&, taken](const View& gradient) {
      const View terms = gradient.dtype == dout.dtype ? unreduced(ctx, gradient, dout.shape)
                                                      : ctx.scratch(dout.dtype, dout.shape);
      select(ctx, KeepIf{taken}, terms, condition, dout);
      sum_to(ctx, terms, gradient);
    };
  };
  write_gradients(dout, dx, dy, branch(true), branch(false));
}

void ops::keep_where(Context& ctx, const View& condition, const View& x, const View& out) {
  select(ctx, KeepIf{true}, out, condition, x);
}

void ops::masked_fill(Context& ctx, const View& x, const View& mask, const View& value,
                      const View& out) {
  where(ctx, mask, converted(ctx, value, out.dtype), x, out);
}

}  // namespace nvgpu
