#include "headers/math/min_max_kernel.h"
#include "headers/nn/gated_kernel.h"
#include "kernels/device/functors/gated.cuh"
#include "kernels/primitives/map.cuh"

namespace nvgpu {
namespace {

// With each group along a new axis after `axis`.
View grouped(const View& view, int groups, int axis) {
  Dims shape = view.shape.with(axis, view.shape[axis] / groups);
  shape.insert(axis + 1, groups);
  return view.reshape(shape);
}

}  // namespace

void ops::swiglu(Context& ctx, const View& gate, const View& value, const View& out) {
  map<Floats>(ctx, SwiGlu{}, out, gate, value);
}

void ops::swiglu_grad(Context& ctx, const View& gate, const View& value, const View& dout,
                      const OptionalView& dgate, const OptionalView& dvalue) {
  const auto or_scratch = [&](const OptionalView& gradient) {
    return gradient ? *gradient : ctx.scratch(dout.dtype, dout.shape);
  };
  dispatch<Floats>(dout.dtype, [&](auto zero) {
    using T = decltype(zero);
    for_each(ctx, SwiGluGrad{}, write<T>(or_scratch(dgate)), write<T>(or_scratch(dvalue)),
             read<T>(gate), read<T>(value), read<T>(dout));
  });
}

void ops::maxout(Context& ctx, const View& x, int groups, int axis, const View& out) {
  if (!out.empty()) max(ctx, grouped(x, groups, axis), out.unsqueeze(axis + 1));
}

void ops::maxout_grad(Context& ctx, const View& x, const View& dout, int groups, int axis,
                      const View& dx) {
  if (dx.empty()) return;
  const View winners = ctx.scratch(DType::kInt64, dout.shape).unsqueeze(axis + 1);
  argmax(ctx, grouped(x, groups, axis), winners);
  min_max_with_index_grad(ctx, winners, dout.unsqueeze(axis + 1), axis + 1,
                          grouped(dx, groups, axis));
}

}  // namespace nvgpu
