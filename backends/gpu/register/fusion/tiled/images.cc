// Tasks that move an image's elements, and leave its channels last if they were.

#include "backends/gpu/register/fusion/tiled/work.h"
#include "headers/tensor/pad_kernel.h"
#include "kernels/primitives/copy.h"

namespace nvgpu::tasks {
namespace {

// Its settings are a PadMode or -1 for a value, that value, and three amounts before and after.
struct Padding {
  explicit Padding(const Work& work)
      : has_value(work.settings.at(0) < 0),
        mode(static_cast<ops::PadMode>(std::max<int>(work.settings[0], 0))),
        value(work.settings.at(1)) {
    for (int i = 0; i < 3; ++i)
      before.push_back(work.settings.at(2 + i)), after.push_back(work.settings.at(5 + i));
  }

  // `sign` is 1 for the padded tensor, and -1 for the gradient.
  View result(const Work& work, int sign) const {
    const View& x = work.operands.at(0);
    Dims shape = x.shape;
    for (int i = 0; i < 3; ++i) shape[2 + i] += sign * (before[i] + after[i]);
    return work.result(0, shape, x.shape[1] > 1 && x.strides[1] == 1);
  }

  bool has_value;
  ops::PadMode mode;
  double value;
  Dims before, after;
};

}  // namespace

void pad(const Work& work) {
  const Padding padding(work);
  const View x = work.operands.at(0), out = padding.result(work, 1);
  if (!padding.has_value && !x.empty())
    return ops::pad3d(work.call, x, padding.before, padding.mode, out);
  ops::pad(work.call, x, join({0, 0}, padding.before), padding.value, out);
}

void pad_grad(const Work& work) {
  const Padding padding(work);
  const View dout = work.operands.at(0), dx = padding.result(work, -1);
  const Dims& before = padding.before;
  if (!padding.has_value) return ops::pad3d_grad(work.call, dout, before, padding.mode, dx);
  ops::pad(work.call, dout, {0, 0, -before[0], -before[1], -before[2]}, 0, dx);
}

void shuffle(const Work& work) {
  const View& x = work.operands.at(0);
  const Dims shape{x.shape[0], x.shape[1] * x.shape[2], x.shape[3], x.shape[4]};
  copy(work.call, x, work.result(0, shape, x.strides[1] == 1).reshape(x.shape));
}

}  // namespace nvgpu::tasks
