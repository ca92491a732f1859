#pragma once

// What the registrations of all the norms share.

#include "backends/gpu/register/kernel.h"

namespace nvgpu {

// With mixed precision, a parameter's gradient has the parameter's dtype and not the kernel's.
inline OptionalView allocate_gradient(Call& call, Tensor* gradient, const Tensor* parameter) {
  if (!gradient || !parameter) return std::nullopt;
  return call.allocate(gradient, shape_of(*parameter), dtype_of(parameter->dtype()));
}

// Statistics are kept in the compute type. They go to scratch memory if nobody wants them.
inline View allocate_statistic(Call& call, Tensor* out, const View& x, const Dims& shape) {
  return call.allocate_or_scratch(out, shape, compute_dtype(x.dtype));
}

// Every output but the first holds statistics or a parameter's gradient.
inline void later_output_dtypes_vary(phi::Kernel* kernel) {
  const int outputs = kernel->args_def().output_defs().size();
  for (int output = 1; output < outputs; ++output) output_dtype_varies(kernel, output);
}

}  // namespace nvgpu
