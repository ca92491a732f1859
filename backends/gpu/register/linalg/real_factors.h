#pragma once

#include "backends/gpu/register/kernel.h"

namespace nvgpu {

// For the gradient of a product of two tensors. Paddle would make a real factor complex, and then
// fail to cast its gradient back, which it can do only on the CPU and under CUDA.
inline void factors_may_be_real(const phi::KernelKey& key, phi::Kernel* kernel) {
  if (!is_complex(dtype_of(key.dtype()))) return;
  for (int factor : {0, 1}) {
    kernel->InputAt(factor).SetDataType(phi::DataType::UNDEFINED);
    output_dtype_varies(kernel, factor);
  }
}

}  // namespace nvgpu
