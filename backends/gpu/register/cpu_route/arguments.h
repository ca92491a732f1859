#pragma once

// From the arguments of an eager call to the KernelContext that a static graph would have built.

#include "backends/gpu/paddle_internals/entry_points.h"
#include "paddle/phi/core/kernel_context.h"
#include "paddle/phi/core/kernel_factory.h"

namespace nvgpu::cpu_route {

// True if every argument is one that read_arguments knows: a dense or sparse tensor, or a
// plain attribute.
bool is_readable(const phi::KernelArgsDef& signature);

// True if every tensor is of a kind whose values the route can hold in float32: dense, or selected
// rows.
bool has_widenable_tensors(const phi::KernelArgsDef& signature);

phi::KernelContext read_arguments(const phi::KernelArgsDef& signature, CallFrame& frame);

}  // namespace nvgpu::cpu_route
