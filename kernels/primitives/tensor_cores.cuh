#pragma once

// Launching kernels that use kernels/device/tensor_cores.cuh.

#include "kernels/device/tensor_cores.cuh"
#include "kernels/primitives/base/architecture.h"
#include "kernels/primitives/launch.cuh"

namespace nvgpu::mma {

// Asks what the kernel was compiled for, since a new GPU may be running an old one's PTX.
template <auto kernel>
bool can_run(const Context& ctx, DType dtype) {
  const int needed = dtype == DType::kFloat16 ? kTuring : kAmpere;
  if (architecture_of(ctx.device) < needed) return false;
#ifdef NVGPU_EMULATOR
  return true;
#else
  thread_local int known_device = -1, version = 0;
  if (known_device != ctx.device) {
    cudaFuncAttributes attributes;
    check_cuda(cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(kernel)),
               "describe a kernel");
    known_device = ctx.device, version = attributes.ptxVersion;
  }
  return version >= needed;
#endif
}

}  // namespace nvgpu::mma
