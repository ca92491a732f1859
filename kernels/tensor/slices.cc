#include "headers/tensor/slices.h"

#include <algorithm>
#include <cstdlib>

#include "headers/error.h"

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

View picked(const View& x, int axis, int64_t index) {
  const int64_t size = x.shape[axis];
  if (index < -size || index >= size) {
    fail(ErrorKind::kOutOfRange, "index ", index, " is outside [", -size, ", ", size, ")");
  }
  return x.slice(axis, index < 0 ? index + size : index, 1);
}

}  // namespace

View Slices::operator()(View x) const {
  require(starts.size() == axes.size() && ends.size() == axes.size() && steps.size() == axes.size(),
          "starts ", starts, ", ends ", ends, " and steps ", steps, " do not match axes ", axes);
  Dims is_dropped = Dims::filled(x.at_least_1d().rank(), false);
  for (const int64_t axis : dropped) is_dropped[normalize_axis(axis, x.rank())] = true;
  for (int i = 0; i < axes.size(); ++i) {
    const int axis = normalize_axis(axes[i], x.rank());
    x = is_dropped[axis] ? picked(x, axis, starts[i])
                         : sliced(x, axis, starts[i], ends[i], steps[i]);
  }
  for (const int64_t position : new_axes) {
    const int axis = std::min<int64_t>(position, x.rank());
    x = x.unsqueeze(axis);
    is_dropped.insert(axis, false);
  }
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    if (is_dropped[axis]) x = x.select(axis, 0);
  }
  return x;
}

}  // namespace nvgpu
