#include <memory>

#include "backends/gpu/runtime/callbacks.h"

namespace nvgpu {
namespace {

cudaEvent_t cuda_event(C_Event event) { return reinterpret_cast<cudaEvent_t>(event); }

// Paddle takes any status but success to mean "not yet".
C_Status query_status(cudaError_t status, const char* action) {
  if (status == cudaErrorNotReady) return C_FAILED;
  check_cuda(status, action);
  return C_SUCCESS;
}

void create_stream(C_Device device, C_Stream* stream) {
  const DeviceScope scope(device->id);
  check_cuda(
      cudaStreamCreateWithFlags(reinterpret_cast<cudaStream_t*>(stream), cudaStreamNonBlocking),
      "create a stream");
}

// Destructors call these two, so a device that has already failed must not throw again.
void destroy_stream(C_Device, C_Stream stream) { cudaStreamDestroy(cuda_stream(stream)); }
void destroy_event(C_Device, C_Event event) { cudaEventDestroy(cuda_event(event)); }

C_Status query_stream(C_Device, C_Stream stream) {
  return query_status(cudaStreamQuery(cuda_stream(stream)), "query a stream");
}

void synchronize_stream(C_Device device, C_Stream stream) {
  check_cuda(cudaStreamSynchronize(cuda_stream(stream)), "finish the stream's work");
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
  check_cuda(cudaEventCreate(reinterpret_cast<cudaEvent_t*>(event)), "create an event");
}

void record_event(C_Device, C_Stream stream, C_Event event) {
  check_cuda(cudaEventRecord(cuda_event(event), cuda_stream(stream)), "record an event");
}

C_Status query_event(C_Device, C_Event event) {
  return query_status(cudaEventQuery(cuda_event(event)), "query an event");
}

void synchronize_event(C_Device device, C_Event event) {
  check_cuda(cudaEventSynchronize(cuda_event(event)), "wait for an event");
  raise_index_fault(device->id);
}

void stream_wait_event(C_Device, C_Stream stream, C_Event event) {
  check_cuda(cudaStreamWaitEvent(cuda_stream(stream), cuda_event(event), 0),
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
