#include "backends/gpu/register/kernel.h"
#include "headers/tensor/accuracy_kernel.h"
#include "paddle/phi/kernels/accuracy_kernel.h"

namespace nvgpu {
namespace {

void Accuracy(Call& call, const Tensor& /*scores*/, const Tensor& indices, const Tensor& label,
              Tensor* share, Tensor* correct, Tensor* total) {
  const Dims shape = shape_of(indices);
  require(shape.size() == 2 && label.numel() == shape[0], "indices of shape ", shape,
          " need one label a row, but the labels have shape ", shape_of(label));
  ops::accuracy(call, view(indices), view(label), call.allocate(share, {}, DType::kFloat32),
                call.allocate(correct, {}, DType::kInt32), call.allocate(total, {}, DType::kInt32));
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(accuracy, Accuracy, kFloats) {
  kernel->InputAt(1).SetDataType(phi::DataType::INT64);
  kernel->InputAt(2).SetDataType(phi::DataType::INT64);
  kernel->OutputAt(0).SetDataType(phi::DataType::FLOAT32);
  kernel->OutputAt(1).SetDataType(phi::DataType::INT32);
  kernel->OutputAt(2).SetDataType(phi::DataType::INT32);
}
