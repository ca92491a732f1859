#include <Python.h>

#include <atomic>
#include <memory>

#include "backends/gpu/paddle_internals/program_ends.h"
#include "backends/gpu/runtime/callbacks.h"
#include "backends/gpu/runtime/index_faults.h"
#include "backends/gpu/runtime/stream_supply.h"

namespace nvgpu {
namespace {

// Paddle's destructors query events and wait for them, and destroy one whose creation threw. An
// exception there would abort the process, so an event's failure is kept for the next wait.
std::atomic<cudaError_t> event_failure{cudaSuccess};

void keep_failure(cudaError_t status) {
  if (status != cudaSuccess) event_failure = status;
}

void raise_kept_failure() { check_cuda(event_failure.exchange(cudaSuccess), "use an event"); }

// Null if it could not be created.
cudaEvent_t cuda_event(C_Event event) { return reinterpret_cast<cudaEvent_t>(event); }

cudaEvent_t existing(C_Event event) {
  if (event) return cuda_event(event);
  raise_kept_failure();
  fail(ErrorKind::kDevice, "the event could not be created");
}

void create_stream(C_Device device, C_Stream* stream) {
  *stream = reinterpret_cast<C_Stream>(take_stream(device->id));
}

// Destructors call these two, so a device that has already failed must not throw again.
void destroy_stream(C_Device device, C_Stream stream) {
  if (stream) give_stream_back(device->id, cuda_stream(stream));
}
void destroy_event(C_Device, C_Event event) {
  if (event) cudaEventDestroy(cuda_event(event));
}

// Paddle takes any status but success to mean "not yet".
C_Status query_stream(C_Device, C_Stream stream) {
  const cudaError_t status = cudaStreamQuery(cuda_stream(stream));
  if (status == cudaErrorNotReady) return C_FAILED;
  check_cuda(status, "query a stream");
  return C_SUCCESS;
}

void synchronize_stream(C_Device device, C_Stream stream) {
  if (program_ends::take_needless_wait()) return;
  check_cuda(cudaStreamSynchronize(cuda_stream(stream)), "finish the stream's work");
  // Paddle's own threads, such as the one that prefetches batches, might never pass an error on.
  if (!PyGILState_GetThisThreadState()) return;
  raise_kept_failure();
  raise_index_fault(device->id);
}

void add_callback(C_Device device, C_Stream stream, C_Callback function, void* data) {
  struct Pending {
    C_Device_st device;
    C_Stream stream;
    C_Callback function;
    void* data;
  };
  auto pending = std::make_unique<Pending>(Pending{*device, stream, function, data});
  const auto run = [](void* erased) {
    const std::unique_ptr<Pending> due(static_cast<Pending*>(erased));
    C_Status status = C_SUCCESS;
    due->function(&due->device, due->stream, due->data, &status);
  };
  check_cuda(cudaLaunchHostFunc(cuda_stream(stream), run, pending.get()), "queue a callback");
  pending.release();
}

void create_event(C_Device device, C_Event* event) {
  const DeviceScope scope(device->id);
  const cudaError_t status = cudaEventCreate(reinterpret_cast<cudaEvent_t*>(event));
  if (status != cudaSuccess) *event = nullptr;
  keep_failure(status);
}

void record_event(C_Device, C_Stream stream, C_Event event) {
  check_cuda(cudaEventRecord(existing(event), cuda_stream(stream)), "record an event");
}

C_Status query_event(C_Device, C_Event event) {
  const cudaError_t status = event ? cudaEventQuery(cuda_event(event)) : cudaSuccess;
  if (status == cudaErrorNotReady) return C_FAILED;
  keep_failure(status);
  return C_SUCCESS;
}

void synchronize_event(C_Device, C_Event event) {
  if (event) keep_failure(cudaEventSynchronize(cuda_event(event)));
}

void stream_wait_event(C_Device, C_Stream stream, C_Event event) {
  check_cuda(cudaStreamWaitEvent(cuda_stream(stream), existing(event), 0),
             "make a stream wait for an event");
}

}  // namespace

void add_stream_callbacks(C_DeviceInterface& interface) {
  interface.create_stream = callback<create_stream>;
  interface.destroy_stream = callback<destroy_stream>;
  interface.query_stream = callback<query_stream>;
  interface.synchronize_stream = callback<synchronize_stream>;
  interface.stream_add_callback = callback<add_callback>;
  interface.create_event = callback<create_event>;
  interface.destroy_event = callback<destroy_event>;
  interface.record_event = callback<record_event>;
  interface.query_event = callback<query_event>;
  interface.synchronize_event = callback<synchronize_event>;
  interface.stream_wait_event = callback<stream_wait_event>;
}

}  // namespace nvgpu
