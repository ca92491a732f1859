#include "backends/gpu/runtime/ordering.h"

#include <cuda.h>

#include <memory>

#include "backends/gpu/runtime/devices.h"
#include "headers/context.h"
#include "kernels/libraries/shared_library.h"
#include "kernels/primitives/base/cuda_status.h"
#include "kernels/primitives/base/recording.h"

namespace nvgpu {
namespace {

SharedLibrary driver("libcuda.so.1", "paddle-nvgpu");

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
  const auto event = new_event();
  check_cuda(cudaEventRecord(event.get(), earlier), "record an event");
  check_driver(NVGPU_FUNCTION(driver, cuCtxWaitEvent)(current_context(), event.get()));
}

void order_all_streams(int device) {
  if (kEmulated) return;
  const auto no_captures = Recording::hold_off_captures();
  const DeviceScope scope(device);
  const auto event = new_event();  // which also gives this thread the device's context
  const CUcontext context = current_context();
  check_driver(NVGPU_FUNCTION(driver, cuCtxRecordEvent)(context, event.get()));
  check_driver(NVGPU_FUNCTION(driver, cuCtxWaitEvent)(context, event.get()));
}

}  // namespace nvgpu
