#include <algorithm>

#include "headers/tensor/creation_kernel.h"
#include "headers/tensor/dense_view_kernel.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/indexing.h"

namespace nvgpu {
namespace {

View sliced(const View& x, int axis, int64_t start, int64_t end, int64_t step) {
  require(step != 0, "the step along axis ", axis, " is 0");
  const int64_t size = x.shape[axis], lowest = step > 0 ? 0 : -1;
  const auto resolve = [&](int64_t i) {
    return std::clamp(i < 0 ? i + size : i, lowest, lowest + size);
  };
  const int64_t first = resolve(start), span = (resolve(end) - first) * (step > 0 ? 1 : -1);
  const int64_t length = span > 0 ? (span - 1) / std::abs(step) + 1 : 0;
  return x.slice(axis, first, length, length > 1 ? step : 1);
}

// The first and the last element of the block that a tensor touches.
std::pair<int64_t, int64_t> reach(const Dims& shape, const ops::Placement& placement) {
  int64_t first = placement.offset, last = first;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const int64_t distance = (shape[axis] - 1) * placement.strides[axis];
    (distance < 0 ? first : last) += distance;
  }
  return {first, last};
}

}  // namespace

View ops::Slices::operator()(View x) const {
  require(starts.size() == axes.size() && ends.size() == axes.size() && steps.size() == axes.size(),
          "starts ", starts, ", ends ", ends, " and steps ", steps, " do not match axes ", axes);
  const int rank = x.rank();
  Dims is_dropped = Dims::filled(rank, 0);
  for (const int64_t axis : dropped) is_dropped[normalize_axis(axis, rank)] = 1;
  for (int i = 0; i < axes.size(); ++i) {
    const int axis = normalize_axis(axes[i], rank);
    if (!is_dropped[axis]) {
      x = sliced(x, axis, starts[i], ends[i], steps[i]);
      continue;
    }
    const int64_t size = x.shape[axis];
    if (starts[i] < -size || starts[i] >= size) {
      fail(ErrorKind::kOutOfRange, "index ", starts[i], " is outside [", -size, ", ", size, ")");
    }
    x = x.slice(axis, starts[i] < 0 ? starts[i] + size : starts[i], 1);
  }
  for (int axis = rank - 1; axis >= 0; --axis) {
    if (is_dropped[axis]) x = x.select(axis, 0);
  }
  return x;
}

void ops::view_grad(Context& ctx, const View& dout, const View& window, const View& dx) {
  const View kept = unaliased(ctx, dout, dx);
  if (window.numel() != dx.numel() || window.dtype != dx.dtype) fill(ctx, 0, dx);
  copy(ctx, kept, window);
}

void ops::as_strided_grad(Context& ctx, const View& dout, const Placement& of_out,
                          const Placement& of_x, const View& dx) {
  if (dout.empty() || dx.empty()) return fill(ctx, 0, dx);
  const auto [out_first, out_last] = reach(dout.shape, of_out);
  const auto [x_first, x_last] = reach(dx.shape, of_x);
  const int64_t first = std::min(out_first, x_first);
  const Dims span{std::max(out_last, x_last) - first + 1}, flat{dout.numel()};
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
