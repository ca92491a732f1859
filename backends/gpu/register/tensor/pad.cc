#include "backends/gpu/register/kernel.h"
#include "headers/tensor/pad_kernel.h"
#include "paddle/phi/kernels/crop_grad_kernel.h"
#include "paddle/phi/kernels/crop_kernel.h"
#include "paddle/phi/kernels/pad3d_grad_kernel.h"
#include "paddle/phi/kernels/pad3d_kernel.h"
#include "paddle/phi/kernels/pad_grad_kernel.h"
#include "paddle/phi/kernels/pad_kernel.h"

namespace nvgpu {
namespace {

Dims negated(Dims values) {
  for (int64_t& value : values) value = -value;
  return values;
}

// `amounts` holds a pair for each axis: before and after.
void pad_by_pairs(Call& call, const View& x, const Dims& amounts, const Scalar& value,
                  Tensor* out) {
  require(amounts.size() == 2 * x.rank(), "paddings ", amounts, " do not fit shape ", x.shape);
  Dims before, shape = x.shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    before.push_back(amounts[2 * axis]);
    shape[axis] += amounts[2 * axis] + amounts[2 * axis + 1];
  }
  ops::pad(call, x, before, value, call.allocate(out, shape));
}

void Pad(Call& call, const Tensor& x, const std::vector<int>& amounts, const phi::Scalar& value,
         Tensor* out) {
  pad_by_pairs(call, view(x), dims(amounts), scalar(value), out);
}

void PadGrad(Call& call, const Tensor& dout, const std::vector<int>& amounts, const phi::Scalar&,
             Tensor* dx) {
  pad_by_pairs(call, view(dout), negated(dims(amounts)), 0, dx);
}

// The arguments of pad3d, whose pairs run from the width back to the depth.
struct VolumePadding {
  Dims before, after;
  bool channels_last;

  VolumePadding(const phi::IntArray& given, const std::string& format)
      : channels_last(format == "NDHWC") {
    const Dims amounts = dims(given);
    require(amounts.size() == 6, "paddings ", amounts, " are not three pairs");
    before = {amounts[4], amounts[2], amounts[0]};
    after = {amounts[5], amounts[3], amounts[1]};
  }

  Dims padded(Dims shape) const {
    require(shape.size() == 5, "shape ", shape, " is not that of a batch of volumes");
    for (int i = 0; i < 3; ++i) shape[i + (channels_last ? 1 : 2)] += before[i] + after[i];
    return shape;
  }

  View channels_first(const View& view) const {
    return channels_last ? view.move_axis(4, 1) : view;
  }
};

ops::PadMode pad_mode(const std::string& name) {
  if (name == "reflect") return ops::PadMode::kReflect;
  if (name == "replicate") return ops::PadMode::kReplicate;
  require(name == "circular", "there is no padding mode '", name, "'");
  return ops::PadMode::kCircular;
}

void Pad3d(Call& call, const Tensor& x, const phi::IntArray& amounts, const std::string& mode,
           double value, const std::string& format, Tensor* out) {
  const VolumePadding padding(amounts, format);
  const View padded = padding.channels_first(call.allocate(out, padding.padded(shape_of(x))));
  const View input = padding.channels_first(view(x));
  // As on the CPU, an empty input is padded with the value in every mode.
  if (mode == "constant" || input.empty()) {
    return ops::pad(call, input, join({0, 0}, padding.before), value, padded);
  }
  ops::pad3d(call, input, padding.before, pad_mode(mode), padded);
}

void Pad3dGrad(Call& call, const Tensor& x, const Tensor& dout, const phi::IntArray& amounts,
               const std::string& mode, double, const std::string& format, Tensor* dx) {
  const VolumePadding padding(amounts, format);
  const View padded = padding.channels_first(view(dout));
  const View target = padding.channels_first(call.allocate(dx, shape_of(x)));
  if (mode != "constant") {
    return ops::pad3d_grad(call, padded, padding.before, pad_mode(mode), target);
  }
  ops::pad(call, padded, join({0, 0}, negated(padding.before)), 0, target);
}

// A size of -1 reaches to the end.
void Crop(Call& call, const Tensor& x, const phi::IntArray& sizes, const phi::IntArray& offsets,
          Tensor* out) {
  const View input = view(x);
  const Dims first = dims(offsets);
  Dims shape = dims(sizes);
  require(shape.size() == input.rank() && first.size() == input.rank(), "sizes ", shape,
          " and offsets ", first, " do not fit shape ", input.shape);
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (shape[axis] == -1) shape[axis] = input.shape[axis] - first[axis];
    require(first[axis] >= 0 && first[axis] + shape[axis] <= input.shape[axis], "sizes ", shape,
            " at offsets ", first, " reach outside shape ", input.shape);
  }
  ops::pad(call, input, negated(first), 0, call.allocate(out, shape));
}

void CropGrad(Call& call, const Tensor& x, const Tensor& dout, const phi::IntArray& offsets,
              Tensor* dx) {
  const View gradient = view(dout);
  ops::pad(call, gradient, dims(offsets), 0, call.allocate(dx, shape_of(x)));
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(pad, Pad, kAllTypes) {}
NVGPU_VIEW_KERNEL(pad_grad, PadGrad, kAllTypes) {}
NVGPU_VIEW_KERNEL(pad3d, Pad3d, kAllTypes) {}
NVGPU_VIEW_KERNEL(pad3d_grad, Pad3dGrad, kInexact) {}
NVGPU_VIEW_KERNEL(crop, Crop, kFloats, kIndices) {}
NVGPU_VIEW_KERNEL(crop_grad, CropGrad, kFloats, kIndices) {}
