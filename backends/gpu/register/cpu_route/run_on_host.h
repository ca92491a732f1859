#pragma once

#include "paddle/phi/core/kernel_context.h"
#include "paddle/phi/core/kernel_factory.h"

namespace nvgpu::cpu_route {

// Runs a CPU kernel on arguments that were meant for the device. With `widens` it is a float32
// kernel, standing in for one of a half type.
void run_on_host(const char* op, const phi::Kernel& cpu_kernel, bool widens,
                 phi::KernelContext& arguments);

}  // namespace nvgpu::cpu_route
