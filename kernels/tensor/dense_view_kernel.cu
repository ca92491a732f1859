#include <algorithm>

#include "headers/tensor/creation_kernel.h"
#include "headers/tensor/dense_view_kernel.h"
#include "headers/tensor/reach.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/indexing.h"

namespace nvgpu {

void ops::view_grad(Context& ctx, const View& dout, const View& window, const View& dx) {
  const View kept = unaliased(ctx, dout, dx);
  if (window.numel() != dx.numel() || window.dtype != dx.dtype) fill(ctx, 0, dx);
  copy(ctx, kept, window);
}

void ops::as_strided_grad(Context& ctx, const View& dout, const Placement& of_out,
                          const Placement& of_x, const View& dx) {
  if (dout.empty() || dx.empty()) return fill(ctx, 0, dx);
  // Each of `dout` is added to its place in a stand-in for the block, which `dx` then reads.
  const Reach out_reach(dout.shape, of_out.strides, of_out.offset);
  const Reach x_reach(dx.shape, of_x.strides, of_x.offset);
  const int64_t first = std::min(out_reach.low, x_reach.low);
  const Dims span{std::max(out_reach.high, x_reach.high) - first + 1}, flat{dout.numel()};
  const auto within = [&](const View& memory, const Dims& shape, const Placement& placement) {
    return View{memory.select(0, placement.offset - first).data, memory.dtype, shape,
                placement.strides};
  };

  const View positions = ctx.scratch(DType::kInt64, span), sums = ctx.scratch(dx.dtype, span);
  arange(ctx, 0, 1, positions);
  scatter(ctx, constant(ctx, 0, dx.dtype), 0,
          reshaped(ctx, within(positions, dout.shape, of_out), flat), reshaped(ctx, dout, flat),
          ScatterMode::kAdd, sums);
  copy(ctx, within(sums, dx.shape, of_x), dx);
}

void ops::tensor_unfold_grad(Context& ctx, const View& dout, int axis, int64_t step,
                             const View& dx) {
  axis = normalize_axis(axis, dx.rank());
  const Dims strides = dense_strides(dx.shape);
  const int64_t along = dx.rank() == 0 ? 1 : strides[axis];
  const Dims of_windows = dx.rank() == 0 ? strides : strides.with(axis, along * step);
  as_strided_grad(ctx, dout, {0, join(of_windows, {along})}, {0, strides}, dx);
}

}  // namespace nvgpu
