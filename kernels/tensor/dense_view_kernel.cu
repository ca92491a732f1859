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

void ops::overlapping_view_grad(Context& ctx, const View& dout, const View& window,
                                const View& dx) {
  if (dout.empty()) return fill(ctx, 0, dx);
  const View all = ctx.scratch(DType::kInt64, {dx.numel()});
  arange(ctx, 0, 1, all);
  const int64_t first = (window.as<char>() - dx.as<char>()) / size_of(dx.dtype);
  const View positions{all.as<int64_t>() + first, all.dtype, window.shape, window.strides};
  const Dims flat{dout.numel()};
  scatter(ctx, constant(ctx, 0, dx.dtype), 0, reshaped(ctx, positions, flat),
          reshaped(ctx, unaliased(ctx, dout, dx), flat), ScatterMode::kAdd, dx.flatten());
}

}  // namespace nvgpu
