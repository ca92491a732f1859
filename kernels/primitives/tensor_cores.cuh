#pragma once

// Launching kernels that use kernels/device/tensor_cores.cuh.

#include "kernels/device/tensor_cores.cuh"
#include "kernels/primitives/base/architecture.h"
#include "kernels/primitives/launch.cuh"

namespace nvgpu::mma {

// Asks what the kernel was compiled for, since a new GPU may be running an old one's PTX.
template <auto kernel>
bool can_run(const Context& ctx, DType dtype) {
  if (dtype == DType::kFloat16) return true;
#ifdef NVGPU_EMULATOR
  return architecture_of(ctx.device) >= kAmpere;
#else
  thread_local int known_device = -1, version = 0;
  if (known_device != ctx.device) {
    cudaFuncAttributes attributes;
    check_cuda(cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(kernel)),
               "describe a kernel");
    known_device = ctx.device, version = attributes.ptxVersion;
  }
  return version >= kAmpere;
#endif
}

}  // namespace nvgpu::mma
