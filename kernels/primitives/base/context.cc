#include "headers/context.h"

#include "kernels/primitives/base/capture.h"
#include "kernels/primitives/base/cuda_status.h"
#include "kernels/primitives/base/recording.h"

namespace nvgpu {
namespace {

const char* advice_for(cudaError_t status) {
  switch (status) {
    case cudaErrorInitializationError:
      return ". A forked process cannot use the GPU: start it with multiprocessing's 'spawn'";
    case cudaErrorIllegalAddress:
    case cudaErrorMisalignedAddress:
    case cudaErrorLaunchFailure:
      return ". The device is lost, so restart the process; NVGPU_SYNC_OPS=1 then names the op";
    default: return "";
  }
}

}  // namespace

void throw_cuda_error(cudaError_t status, const char* action) {
  cudaGetLastError();  // or the next caller to ask would take this error for its own
  fail(status == cudaErrorMemoryAllocation ? ErrorKind::kOutOfMemory : ErrorKind::kDevice,
       "CUDA could not ", action, ": ", cudaGetErrorString(status), advice_for(status));
}

void* Context::upload(const void* source, size_t size) {
  void* target = scratch_bytes(size);
  if (size > kMostRecordedUploadBytes) Recording::spoil("it uploads a large array in each run");
  if (Recording::current()) return upload_by_kernels(*this, target, source, size), target;
  if (Capture* const capture = Capture::of(stream)) source = capture->keep(source, size);
  check_cuda(cudaMemcpyAsync(target, source, size, cudaMemcpyDefault, stream),
             "copy to the device");
  return target;
}

void Context::download(void* target, const void* source, size_t size) {
  refuse_capture(stream, "it needs a result on the host");
  check_cuda(cudaMemcpyAsync(target, source, size, cudaMemcpyDeviceToHost, stream),
             "copy to the host");
  check_cuda(cudaStreamSynchronize(stream), "finish the stream's work");
}

}  // namespace nvgpu
