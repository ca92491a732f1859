#include "backends/gpu/register/nn/channels.h"
#include "backends/gpu/register/vision/detection.h"
#include "headers/vision/roi_kernel.h"
#include "paddle/phi/kernels/psroi_pool_grad_kernel.h"
#include "paddle/phi/kernels/psroi_pool_kernel.h"
#include "paddle/phi/kernels/roi_align_grad_kernel.h"
#include "paddle/phi/kernels/roi_align_kernel.h"
#include "paddle/phi/kernels/roi_pool_grad_kernel.h"
#include "paddle/phi/kernels/roi_pool_kernel.h"

namespace nvgpu {
namespace {

Regions regions_of(Call& call, const Tensor& x, const Tensor& boxes, const OptionalTensor& counts,
                   float scale) {
  require(x.dims().size() == 4, "shape ", shape_of(x), " is not that of a batch of images");
  require_boxes("boxes", shape_of(boxes), 2);
  const Regions regions{view(boxes), box_counts(call, boxes, counts), scale};
  require(regions.counts.numel() == x.dims()[0] || regions.boxes.empty(), "boxes_num of shape ",
          regions.counts.shape, " does not fit a batch of ", x.dims()[0]);
  return regions;
}

void RoiAlign(Call& call, const Tensor& x, const Tensor& boxes, const OptionalTensor& counts, int,
              int, float scale, int samples, bool aligned, Tensor* out) {
  const View input = view(x);
  const Regions regions = regions_of(call, x, boxes, counts, scale);
  ops::roi_align(call, input, regions, {samples, aligned}, allocate_ordered(call, out, input));
}

void RoiAlignGrad(Call& call, const Tensor& x, const Tensor& boxes, const OptionalTensor& counts,
                  const Tensor& dout, int, int, float scale, int samples, bool aligned,
                  Tensor* dx) {
  const View incoming = view(dout);
  ops::roi_align_grad(call, incoming, regions_of(call, x, boxes, counts, scale), {samples, aligned},
                      allocate_ordered(call, dx, incoming));
}

void RoiPool(Call& call, const Tensor& x, const Tensor& boxes, const OptionalTensor& counts, int,
             int, float scale, Tensor* out, Tensor* argmax) {
  const Regions regions = regions_of(call, x, boxes, counts, scale);
  const View result = call.allocate(out);
  ops::roi_pool(call, view(x), regions, result,
                argmax ? call.allocate(argmax, result.shape, DType::kInt64)
                       : call.scratch(DType::kInt64, result.shape));
}

void RoiPoolGrad(Call& call, const Tensor& x, const Tensor& boxes, const OptionalTensor& counts,
                 const Tensor& argmax, const Tensor& dout, int, int, float scale, Tensor* dx) {
  ops::roi_pool_grad(call, view(dout), regions_of(call, x, boxes, counts, scale), view(argmax),
                     call.allocate(dx, shape_of(x)));
}

void PsroiPool(Call& call, const Tensor& x, const Tensor& boxes, const OptionalTensor& counts,
               int rows, int columns, int channels, float scale, Tensor* out) {
  const Regions regions = regions_of(call, x, boxes, counts, scale);
  const Dims bins{channels, rows, columns};
  require(x.dims()[1] == bins.product(), "x of shape ", shape_of(x),
          " does not have a channel for each bin of shape ", bins);
  ops::psroi_pool(call, view(x), regions, call.allocate(out, join({boxes.dims()[0]}, bins)));
}

void PsroiPoolGrad(Call& call, const Tensor& x, const Tensor& boxes, const OptionalTensor& counts,
                   const Tensor& dout, int, int, int, float scale, Tensor* dx) {
  ops::psroi_pool_grad(call, view(dout), regions_of(call, x, boxes, counts, scale),
                       call.allocate(dx, shape_of(x)));
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(roi_align, RoiAlign, kFloats, DType::kInt32) {}
NVGPU_VIEW_KERNEL(roi_align_grad, RoiAlignGrad, kFloats, DType::kInt32) {}
NVGPU_VIEW_KERNEL(roi_pool, RoiPool, kFloats, DType::kInt32) {
  kernel->OutputAt(1).SetDataType(phi::DataType::INT64);
}
NVGPU_VIEW_KERNEL(roi_pool_grad, RoiPoolGrad, kFloats, DType::kInt32) {}
NVGPU_VIEW_KERNEL(psroi_pool, PsroiPool, kFloats) {}
NVGPU_VIEW_KERNEL(psroi_pool_grad, PsroiPoolGrad, kFloats) {}
