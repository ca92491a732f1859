#include "backends/gpu/register/vision/sliding_window.h"
#include "headers/vision/deformable_conv_kernel.h"
#include "paddle/phi/kernels/deformable_conv_grad_kernel.h"
#include "paddle/phi/kernels/deformable_conv_kernel.h"

namespace nvgpu {
namespace {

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

NVGPU_KERNEL(deformable_conv, DeformableConv, kFloats) {}
NVGPU_KERNEL(deformable_conv_grad, DeformableConvGrad, kFloats) {}
