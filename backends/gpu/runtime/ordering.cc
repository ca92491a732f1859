#include "backends/gpu/runtime/ordering.h"

#include <cuda.h>

#include <memory>

#include "backends/gpu/runtime/devices.h"
#include "headers/context.h"
#include "kernels/libraries/shared_library.h"
#include "kernels/primitives/base/architecture.h"
#include "kernels/primitives/base/cuda_status.h"
#include "kernels/primitives/base/recording.h"

namespace nvgpu {
namespace {

SharedLibrary& driver = libraries::driver;

bool orders_whole_contexts() {
  constexpr int kFirstThatDoes = 12050;
  return driver_version() >= kFirstThatDoes;
}

// CUDA keeps a destroyed event for as long as a stream waits for it.
auto new_event() {
  cudaEvent_t event = nullptr;
  check_cuda(cudaEventCreate(&event), "create an event");
  return std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)>(event, cudaEventDestroy);
}

// The driver and the runtime number their errors alike.
void check_driver(CUresult status) {
  check_cuda(static_cast<cudaError_t>(status), "order the device's streams");
}

CUcontext current_context() {
  CUcontext context = nullptr;
  check_driver(NVGPU_FUNCTION(driver, cuCtxGetCurrent)(&context));
  return context;
}

}  // namespace

int device_of_stream(cudaStream_t stream) {
  int device = 0;
  if (kEmulated)
    return check_cuda(cudaStreamGetDevice(stream, &device), "find a stream's device"), device;
  CUcontext context = nullptr;  // the call above needs a driver for CUDA 12.8
  check_driver(NVGPU_FUNCTION(driver, cuStreamGetCtx)(stream, &context));
  check_driver(NVGPU_FUNCTION(driver, cuCtxPushCurrent_v2)(context));
  const CUresult status = NVGPU_FUNCTION(driver, cuCtxGetDevice)(&device);
  check_driver(NVGPU_FUNCTION(driver, cuCtxPopCurrent_v2)(&context));
  return check_driver(status), device;
}

void order_streams(int device, cudaStream_t earlier, cudaStream_t later) {
  if (earlier == later) return;
  const DeviceScope scope(device);
  const auto event = new_event();
  check_cuda(cudaEventRecord(event.get(), earlier), "record an event");
  check_cuda(cudaStreamWaitEvent(later, event.get(), 0), "make a stream wait for an event");
}

void order_all_streams_after(int device, cudaStream_t earlier) {
  if (kEmulated) return;
  const auto no_captures = Recording::hold_off_captures();
  const DeviceScope scope(device);
  if (!orders_whole_contexts())
    return check_cuda(cudaStreamSynchronize(earlier), "finish the stream's work");
  const auto event = new_event();
  check_cuda(cudaEventRecord(event.get(), earlier), "record an event");
  check_driver(NVGPU_FUNCTION(driver, cuCtxWaitEvent)(current_context(), event.get()));
}

void order_all_streams(int device) {
  if (kEmulated) return;
  const auto no_captures = Recording::hold_off_captures();
  const DeviceScope scope(device);
  if (!orders_whole_contexts())
    return check_cuda(cudaDeviceSynchronize(), "finish the device's work");
  const auto event = new_event();  // which also gives this thread the device's context
  const CUcontext context = current_context();
  check_driver(NVGPU_FUNCTION(driver, cuCtxRecordEvent)(context, event.get()));
  check_driver(NVGPU_FUNCTION(driver, cuCtxWaitEvent)(context, event.get()));
}

}  // namespace nvgpu
