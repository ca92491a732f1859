#pragma once

// The parts of Paddle's device interface. Each file fills in its own entries.

#include "backends/gpu/runtime/devices.h"
#include "backends/gpu/runtime/errors.h"
#include "kernels/primitives/base/cuda_status.h"
#include "paddle/phi/backends/device_ext.h"

namespace nvgpu {

void add_collective_callbacks(C_DeviceInterface& interface);
void add_device_callbacks(C_DeviceInterface& interface);
void add_graph_callbacks(C_DeviceInterface& interface);
void add_memory_callbacks(C_DeviceInterface& interface);
void add_profiler_callbacks(C_DeviceInterface& interface);
void add_stream_callbacks(C_DeviceInterface& interface);
void add_capture_guards(C_DeviceInterface& interface);  // last, since it wraps some of the others

// Failures leave as exceptions, which keep their text; a status would reach Python as a number.
template <auto function>
struct Callback;
template <class Result, class... Arguments, Result (*function)(Arguments...)>
struct Callback<function> {
  static C_Status run(Arguments... arguments) {
    try {
      if constexpr (std::is_void_v<Result>) {
        function(arguments...);
        return C_SUCCESS;
      } else {
        return function(arguments...);
      }
    } catch (const Error& error) {
      throw_to_paddle(error, nullptr);
    }
  }
};
template <auto function>
constexpr auto callback = Callback<function>::run;

inline cudaStream_t cuda_stream(C_Stream stream) { return reinterpret_cast<cudaStream_t>(stream); }

}  // namespace nvgpu
