#pragma once

// The kernels that the route cannot treat like the rest.

#include <string_view>

namespace nvgpu::cpu_route {

// These feed, fetch, save, share or send tensors, so where the memory lies is their whole point.
bool is_plumbing(std::string_view op);

// False if float32 arithmetic, rounded to a half type, is not what the op means.
bool may_widen(std::string_view op);

// These draw from the process's CPU generator, and not from that of the context they are given.
bool draws_from_global_generator(std::string_view op);

}  // namespace nvgpu::cpu_route
