#include "backends/emulator/streams.h"

#include <atomic>
#include <chrono>
#include <map>
#include <mutex>

#include "backends/emulator/devices.h"
#include "backends/emulator/failures.h"
#include "backends/emulator/graphs.h"

using namespace nvgpu::emulator;
using Clock = std::chrono::steady_clock;

struct CUstream_st {
  unsigned flags;
};
struct CUevent_st {
  std::atomic<Clock::time_point> recorded{Clock::time_point{}};
};

namespace {

// The device of each live stream and event. Never destroyed, since Paddle destroys them at exit.
auto& owners = *new std::map<const void*, int>;
std::mutex owners_mutex;

int owner_of(const void* handle) {
  const std::lock_guard lock(owners_mutex);
  const auto found = owners.find(handle);
  return found == owners.end() ? kDestroyed : found->second;
}

template <class Object>
cudaError_t create(Object** handle) {
  if (const cudaError_t failure = planned_failure()) return failure;
  const std::lock_guard lock(owners_mutex);
  owners[*handle = new Object] = use_current_device();
  return cudaSuccess;
}

template <class Object>
cudaError_t destroy(Object* handle) {
  const std::lock_guard lock(owners_mutex);
  if (!owners.erase(handle)) return cudaErrorInvalidResourceHandle;
  return delete handle, cudaSuccess;
}

cudaError_t failure_of(cudaEvent_t event) {
  return owner_of(event) == kDestroyed ? cudaErrorInvalidResourceHandle : planned_failure();
}

}  // namespace

int nvgpu::emulator::device_of(cudaStream_t stream) {
  const bool is_default = !stream || stream == cudaStreamLegacy || stream == cudaStreamPerThread;
  return is_default ? use_current_device() : owner_of(stream);
}

cudaError_t nvgpu::emulator::failure_on(cudaStream_t stream) {
  return device_of(stream) == kDestroyed ? cudaErrorInvalidResourceHandle : planned_failure();
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  if (const cudaError_t failure = create(stream)) return failure;
  return (*stream)->flags = flags, cudaSuccess;
}
cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned* flags) {
  return *flags = owner_of(stream) == kDestroyed ? cudaStreamDefault : stream->flags, cudaSuccess;
}
cudaError_t cudaStreamDestroy(cudaStream_t stream) { return destroy(stream); }
cudaError_t cudaStreamGetDevice(cudaStream_t stream, int* device) {
  return *device = device_of(stream), failure_on(stream);
}
cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  if (const cudaError_t failure = failure_on(stream)) return failure;
  return wait_for(stream);
}
cudaError_t cudaStreamQuery(cudaStream_t stream) { return cudaStreamSynchronize(stream); }
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
  return owner_of(event) == kDestroyed ? cudaErrorInvalidResourceHandle : failure_on(stream);
}
cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
  if (const cudaError_t failure = failure_on(stream)) return failure;
  return submit(stream, [=] { function(data); });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return create(event); }
cudaError_t cudaEventDestroy(cudaEvent_t event) { return destroy(event); }
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  if (const cudaError_t failure = failure_of(event)) return failure;
  if (owner_of(event) != device_of(stream)) return cudaErrorInvalidResourceHandle;
  return event->recorded = Clock::now(), cudaSuccess;
}
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  if (owner_of(start) == kDestroyed || owner_of(start) != owner_of(end)) {
    return cudaErrorInvalidResourceHandle;
  }
  const Clock::time_point from = start->recorded, to = end->recorded, never{};
  if (from == never || to == never) return cudaErrorInvalidResourceHandle;
  return *milliseconds = std::chrono::duration<float, std::milli>(to - from).count(), cudaSuccess;
}
cudaError_t cudaEventQuery(cudaEvent_t event) { return failure_of(event); }
cudaError_t cudaEventSynchronize(cudaEvent_t event) { return failure_of(event); }
