// Paddle's profiler records ops on the host. These add what the GPU did for each.

#include <cstdio>
#include <optional>
#include <utility>

#include "backends/gpu/runtime/callbacks.h"
#include "headers/context.h"
#include "kernels/libraries/cupti.h"
#include "kernels/primitives/base/launch_queue.h"
#include "paddle/phi/api/profiler/trace_event_collector.h"

namespace nvgpu {
namespace {

using cupti::DeviceWork;

// Paddle puts a launch under the op that its thread was running.
std::optional<launch_queue::Pause> tracing;
cupti::Trace trace;

phi::KernelEventInfo kernel_details(const DeviceWork& work) {
  phi::KernelEventInfo details{};
  details.grid_x = work.grid[0], details.grid_y = work.grid[1], details.grid_z = work.grid[2];
  details.block_x = work.block[0], details.block_y = work.block[1], details.block_z = work.block[2];
  details.registers_per_thread = work.registers;
  details.static_shared_memory = work.static_shared_bytes;
  details.dynamic_shared_memory = work.dynamic_shared_bytes;
  return details;
}

phi::DeviceTraceEvent event_of(const DeviceWork& work) {
  const auto event = [&](phi::TracerEventType type, const auto& details) {
    return phi::DeviceTraceEvent(work.name, type, work.start, work.end, work.device, work.context,
                                 work.stream, work.correlation, details);
  };
  switch (work.kind) {
    case DeviceWork::Kind::kCopy:
      return event(phi::TracerEventType::Memcpy, phi::MemcpyEventInfo{work.bytes, {}, {}, {}});
    case DeviceWork::Kind::kFill:
      return event(phi::TracerEventType::Memset, phi::MemsetEventInfo{work.bytes, {}, work.value});
    default: return event(phi::TracerEventType::Kernel, kernel_details(work));
  }
}

template <class... Arguments>
void nothing(Arguments...) {}

// Tracing starts a step early, if the schedule has one, since its first moments are slow.
void prepare(C_Profiler, void*) {
  if (kEmulated) return;
  try {
    cupti::start();
    tracing.emplace();
  } catch (const Error& error) {
    std::fprintf(stderr, "paddle-nvgpu: the profile will show only the host: %s\n", error.what());
  }
}

// Paddle has waited for the devices.
void stop(C_Profiler, void*) {
  if (tracing) trace = cupti::stop();
  tracing.reset();
}

void collect(C_Profiler profiler, uint64_t start, void*) {
  auto& collector = *reinterpret_cast<phi::TraceEventCollector*>(profiler);
  const cupti::Trace taken = std::exchange(trace, {});
  for (const cupti::HostCall& call : taken.calls) {
    if (call.start < start) continue;
    collector.AddRuntimeEvent({call.name, call.start, call.end, call.process, call.thread,
                               call.correlation, call.callback});
  }
  for (const DeviceWork& work : taken.work) {
    if (work.start >= start) collector.AddDeviceEvent(event_of(work));
  }
}

}  // namespace

void add_profiler_callbacks(C_DeviceInterface& interface) {
  interface.profiler_initialize = callback<nothing<C_Profiler, void**>>;
  interface.profiler_finalize = callback<nothing<C_Profiler, void*>>;
  interface.profiler_prepare_tracing = callback<prepare>;
  interface.profiler_start_tracing = callback<nothing<C_Profiler, void*>>;
  interface.profiler_stop_tracing = callback<stop>;
  interface.profiler_collect_trace_data = callback<collect>;
}

}  // namespace nvgpu
