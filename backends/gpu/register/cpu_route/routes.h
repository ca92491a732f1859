#pragma once

// The CPU route: kernels for the device that run Paddle's CPU kernels on copies. See
// docs/cpu-route.md.

#include <atomic>
#include <cstdint>
#include <deque>
#include <string>

#include "paddle/phi/common/data_type.h"

namespace nvgpu::cpu_route {

// One op, for one dtype.
struct Route {
  Route(std::string op, phi::DataType dtype, phi::DataType cpu_dtype)
      : op(std::move(op)), dtype(dtype), cpu_dtype(cpu_dtype) {}

  const std::string op;
  const phi::DataType dtype;
  const phi::DataType cpu_dtype;  // float32 where the CPU lacks a half type
  std::atomic<uint64_t> calls{0};
};

// Registers a route wherever the device has no kernel. The native ones must be registered by now.
void install();

const std::deque<Route>& routes();

// `observer` is told of each route's first call, on whichever thread makes it.
void observe_first_calls(void (*observer)(const Route&));

}  // namespace nvgpu::cpu_route
