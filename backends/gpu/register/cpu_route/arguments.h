#pragma once

// From the arguments of an eager call to the KernelContext that a static graph would have built.

#include "backends/gpu/paddle_internals/entry_points.h"
#include "paddle/phi/core/kernel_context.h"
#include "paddle/phi/core/kernel_factory.h"

namespace nvgpu::cpu_route {

// True if every argument is one that read_arguments knows: a dense or sparse tensor, or a
// plain attribute.
bool is_readable(const phi::KernelArgsDef& signature);
bool is_all_dense(const phi::KernelArgsDef& signature);

phi::KernelContext read_arguments(const phi::KernelArgsDef& signature, CallFrame& frame);

}  // namespace nvgpu::cpu_route
