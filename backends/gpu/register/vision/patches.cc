#include "backends/gpu/register/kernel.h"
#include "headers/vision/patches_kernel.h"
#include "paddle/phi/kernels/deformable_conv_grad_kernel.h"
#include "paddle/phi/kernels/deformable_conv_kernel.h"
#include "paddle/phi/kernels/unfold_grad_kernel.h"
#include "paddle/phi/kernels/unfold_kernel.h"

namespace nvgpu {
using Ints = const std::vector<int>&;
}

// Paddle's headers for these two hold their CPU bodies as well.
namespace phi {
template <class T, class Context>
void FoldKernel(const Context&, const DenseTensor&, nvgpu::Ints, nvgpu::Ints, nvgpu::Ints,
                nvgpu::Ints, nvgpu::Ints, DenseTensor*);
template <class T, class Context>
void FoldGradKernel(const Context&, const DenseTensor&, const DenseTensor&, nvgpu::Ints,
                    nvgpu::Ints, nvgpu::Ints, nvgpu::Ints, nvgpu::Ints, DenseTensor*);
}  // namespace phi

namespace nvgpu {
namespace {

// `paddings` has the top and left, and then the bottom and right if those differ.
SlidingWindow window_of(const Dims& taps, Ints strides, Ints paddings, Ints dilations) {
  const Dims sides = dims(paddings);
  require(taps.size() == 2 && strides.size() == 2 && dilations.size() == 2 &&
              (sides.size() == 2 || sides.size() == 4) &&
              *std::min_element(sides.begin(), sides.end()) >= 0,
          "kernel sizes ", taps, ", strides ", dims(strides), ", paddings ", sides,
          " and dilations ", dims(dilations), " are not those of a window on an image");
  return {taps, dims(strides), dims(dilations), sides.range(0, 2),
          sides.range(sides.size() - 2, sides.size())};
}

Dims columns_shape(const Dims& images, const SlidingWindow& window) {
  require(images.size() == 4, "shape ", images, " is not that of a batch of images");
  return {images[0], images[1] * window.taps.product(), window.places(images).product()};
}

void Unfold(Call& call, const Tensor& x, Ints taps, Ints strides, Ints paddings, Ints dilations,
            Tensor* out) {
  const SlidingWindow window = window_of(dims(taps), strides, paddings, dilations);
  ops::unfold(call, view(x), window, call.allocate(out, columns_shape(shape_of(x), window)));
}

void UnfoldGrad(Call& call, const Tensor& x, const Tensor& dout, Ints taps, Ints strides,
                Ints paddings, Ints dilations, Tensor* dx) {
  ops::fold(call, view(dout), window_of(dims(taps), strides, paddings, dilations),
            call.allocate(dx, shape_of(x)));
}

// Paddle's fold pads the bottom and right as it does the top and left, whatever it is told.
std::vector<int> top_and_left(std::vector<int> paddings) {
  if (paddings.size() == 4) paddings.resize(2);
  return paddings;
}

void Fold(Call& call, const Tensor& x, Ints sizes, Ints taps, Ints strides, Ints paddings,
          Ints dilations, Tensor* out) {
  const SlidingWindow window = window_of(dims(taps), strides, top_and_left(paddings), dilations);
  const Dims columns = shape_of(x);
  require(columns.size() == 3 && window.taps.product() > 0, "x of shape ", columns,
          " does not hold patches of size ", window.taps);
  const Dims images = join({columns[0], columns[1] / window.taps.product()}, dims(sizes));
  require(columns == columns_shape(images, window), "x of shape ", columns,
          " does not hold the patches of shape ", images);
  ops::fold(call, view(x), window, call.allocate(out, images));
}

void FoldGrad(Call& call, const Tensor&, const Tensor& dout, Ints, Ints taps, Ints strides,
              Ints paddings, Ints dilations, Tensor* dx) {
  Unfold(call, dout, taps, strides, top_and_left(paddings), dilations, dx);
}

Deformation deformation(const Tensor& x, const Tensor& offsets, const Tensor& weight,
                        const OptionalTensor& mask, Ints strides, Ints paddings, Ints dilations,
                        int offset_groups, int groups) {
  const Dims images = shape_of(x), filter = shape_of(weight);
  require(images.size() == 4 && filter.size() == 4 && groups > 0 && offset_groups > 0 &&
              images[1] == filter[1] * groups && filter[0] % groups == 0 &&
              images[1] % offset_groups == 0,
          "x of shape ", images, " and weight of shape ", filter, " do not make ", groups,
          " groups and ", offset_groups, " deformable groups");
  const SlidingWindow window = window_of(filter.range(2, 4), strides, paddings, dilations);
  const Dims taps = join({images[0], offset_groups * window.taps.product()}, window.places(images));
  const auto check = [&](const char* name, const Tensor& tensor, const Dims& shape) {
    require(shape_of(tensor) == shape, name, " must have shape ", shape, ", not ",
            shape_of(tensor));
    require(tensor.dtype() == x.dtype(), name, " is ", dtype_of(tensor.dtype()), " but x is ",
            dtype_of(x.dtype()));
  };
  check("weight", weight, filter);
  check("offset", offsets, taps.with(1, 2 * taps[1]));
  if (mask) check("mask", *mask, taps);
  return {window, groups, offset_groups, view(x), view(weight), view(offsets), view(mask)};
}

void DeformableConv(Call& call, const Tensor& x, const Tensor& offsets, const Tensor& weight,
                    const OptionalTensor& mask, Ints strides, Ints paddings, Ints dilations,
                    int offset_groups, int groups, int, Tensor* out) {
  const Deformation conv =
      deformation(x, offsets, weight, mask, strides, paddings, dilations, offset_groups, groups);
  ops::deformable_conv(call, conv,
                       call.allocate(out, conv.offsets.shape.with(1, conv.weight.shape[0])));
}

void DeformableConvGrad(Call& call, const Tensor& x, const Tensor& offsets, const Tensor& weight,
                        const OptionalTensor& mask, const Tensor& dout, Ints strides, Ints paddings,
                        Ints dilations, int offset_groups, int groups, int, Tensor* dx,
                        Tensor* doffsets, Tensor* dweight, Tensor* dmask) {
  ops::deformable_conv_grad(
      call,
      deformation(x, offsets, weight, mask, strides, paddings, dilations, offset_groups, groups),
      view(dout),
      {call.allocate_if_wanted(dx), call.allocate_if_wanted(dweight),
       call.allocate_if_wanted(doffsets), call.allocate_if_wanted(mask ? dmask : nullptr)});
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(unfold, Unfold, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(unfold_grad, UnfoldGrad, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(fold, Fold, NVGPU_INEXACT) {}
NVGPU_VIEW_KERNEL(fold_grad, FoldGrad, NVGPU_INEXACT) {}
NVGPU_KERNEL(deformable_conv, DeformableConv, NVGPU_FLOATS) {}
NVGPU_KERNEL(deformable_conv_grad, DeformableConvGrad, NVGPU_FLOATS) {}
