// What copies and waits mean while a CUDA graph is captured. Each is recorded in the graph, or is
// refused before CUDA sees it, since CUDA's own refusal would spoil the capture.
// While a run is recorded for replay, a copy becomes a kernel, which the recording sees.

#include "backends/gpu/register/call.h"
#include "backends/gpu/runtime/callbacks.h"
#include "backends/gpu/runtime/recorded_memory.h"
#include "kernels/primitives/base/capture.h"
#include "kernels/primitives/base/recording.h"
#include "kernels/primitives/copy.h"

namespace nvgpu {
namespace {

// The callbacks for when nothing is being captured.
C_DeviceInterface usual;

// Null unless the caller is capturing. Paddle names no stream for a blocking call, and the shared
// one even in a thread that has its own.
cudaStream_t callers_capture(C_Stream named = nullptr) {
  if (Capture::is_under_way_in_this_thread()) return Capture::captured_stream();
  require(!Capture::of(cuda_stream(named)), "another thread is capturing a CUDA graph");
  return nullptr;
}

C_Status record_copy(cudaStream_t stream, void* target, const void* source, size_t size) {
  check_cuda(cudaMemcpyAsync(target, source, size, cudaMemcpyDefault, stream), "copy memory");
  return C_SUCCESS;
}

C_Status record_upload(cudaStream_t stream, void* target, const void* source, size_t size) {
  return record_copy(stream, target, Capture::of(stream)->keep(source, size), size);
}

bool try_upload_by_kernels(C_Device device, void* target, const void* source, size_t size) {
  if (size > kMostRecordedUploadBytes) Recording::spoil("it uploads a large array in each run");
  RecordedMemory* const recorded = RecordedMemory::current();
  if (!recorded) return false;
  recorded->note_copy(target, size);
  Call call = call_on(device->id, "copy");
  hidden_order::settle_at(target, call.stream);
  upload_by_kernels(call, target, source, size);
  return true;
}

bool try_copy_by_kernel(C_Device device, void* target, const void* source, size_t size) {
  RecordedMemory* const recorded = RecordedMemory::current();
  if (!recorded) return false;
  Call call = call_on(device->id, "copy");
  const auto bytes_at = [&](const void* address) {
    recorded->note_copy(address, size);
    hidden_order::settle_at(address, call.stream);
    return View::dense(const_cast<void*>(address), DType::kUInt8, {static_cast<int64_t>(size)});
  };
  copy(call, bytes_at(source), bytes_at(target));
  return true;
}

// Paddle waits before each blocking copy. In a graph, the copy follows the earlier work anyway.
C_Status synchronize_stream(C_Device device, C_Stream stream) {
  const cudaStream_t captured = callers_capture(stream);
  if (captured && captured == cuda_stream(stream)) return C_SUCCESS;
  return usual.synchronize_stream(device, stream);
}

C_Status synchronize_device(C_Device device) {
  refuse_capture(callers_capture(), "it waits for the device");
  return usual.synchronize_device(device);
}

C_Status copy_in(C_Device device, void* target, const void* source, size_t size) {
  if (const auto captured = callers_capture()) return record_upload(captured, target, source, size);
  if (try_upload_by_kernels(device, target, source, size)) return C_SUCCESS;
  return usual.memory_copy_h2d(device, target, source, size);
}

C_Status copy_in_async(C_Device device, C_Stream stream, void* target, const void* source,
                       size_t size) {
  if (const auto captured = callers_capture(stream))
    return record_upload(captured, target, source, size);
  if (try_upload_by_kernels(device, target, source, size)) return C_SUCCESS;
  return usual.async_memory_copy_h2d(device, stream, target, source, size);
}

C_Status copy_within(C_Device device, void* target, const void* source, size_t size) {
  if (const auto captured = callers_capture()) return record_copy(captured, target, source, size);
  if (try_copy_by_kernel(device, target, source, size)) return C_SUCCESS;
  return usual.memory_copy_d2d(device, target, source, size);
}

C_Status copy_within_async(C_Device device, C_Stream stream, void* target, const void* source,
                           size_t size) {
  if (const auto captured = callers_capture(stream))
    return record_copy(captured, target, source, size);
  if (try_copy_by_kernel(device, target, source, size)) return C_SUCCESS;
  return usual.async_memory_copy_d2d(device, stream, target, source, size);
}

constexpr const char* kReadsOnHost = "it reads a tensor on the host, before anything has run";

C_Status copy_out(C_Device device, void* target, const void* source, size_t size) {
  refuse_capture(callers_capture(), kReadsOnHost);
  return usual.memory_copy_d2h(device, target, source, size);
}

C_Status copy_out_async(C_Device device, C_Stream stream, void* target, const void* source,
                        size_t size) {
  refuse_capture(callers_capture(stream), kReadsOnHost);
  return usual.async_memory_copy_d2h(device, stream, target, source, size);
}

constexpr const char* kLeavesDevice = "it copies to another device";

C_Status copy_between(C_Device to, C_Device from, void* target, const void* source, size_t size) {
  refuse_capture(callers_capture(), kLeavesDevice);
  return usual.memory_copy_p2p(to, from, target, source, size);
}

C_Status copy_between_async(C_Device to, C_Device from, C_Stream stream, void* target,
                            const void* source, size_t size) {
  refuse_capture(callers_capture(stream), kLeavesDevice);
  return usual.async_memory_copy_p2p(to, from, stream, target, source, size);
}

C_Status set(C_Device device, void* pointer, unsigned char value, size_t size) {
  Recording::spoil("Paddle sets memory of its own");
  const cudaStream_t stream = callers_capture();
  if (!stream) return usual.device_memory_set(device, pointer, value, size);
  check_cuda(cudaMemsetAsync(pointer, value, size, stream), "set memory");
  return C_SUCCESS;
}

}  // namespace

void add_capture_guards(C_DeviceInterface& interface) {
  usual = interface;
  interface.synchronize_stream = callback<synchronize_stream>;
  interface.synchronize_device = callback<synchronize_device>;
  interface.memory_copy_h2d = callback<copy_in>;
  interface.async_memory_copy_h2d = callback<copy_in_async>;
  interface.memory_copy_d2d = callback<copy_within>;
  interface.async_memory_copy_d2d = callback<copy_within_async>;
  interface.memory_copy_d2h = callback<copy_out>;
  interface.async_memory_copy_d2h = callback<copy_out_async>;
  interface.memory_copy_p2p = callback<copy_between>;
  interface.async_memory_copy_p2p = callback<copy_between_async>;
  interface.device_memory_set = callback<set>;
}

}  // namespace nvgpu
