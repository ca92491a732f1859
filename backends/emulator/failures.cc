#include "backends/emulator/failures.h"

#include <pthread.h>

#include <atomic>
#include <cstdint>

namespace nvgpu::emulator {
namespace {

std::atomic<cudaError_t> planned_status{cudaSuccess};
std::atomic<int64_t> calls{0}, first_to_fail{0}, last_to_fail{0};

}  // namespace

// Counting from 0, calls `first` to `last` will give `status`. Returns how many were made under the
// previous plan.
extern "C" __attribute__((visibility("default"))) int64_t
nvgpu_emulator_plan_failures(cudaError_t status, int64_t first, int64_t last) {
  first_to_fail = first;
  last_to_fail = last;
  planned_status = status;
  return calls.exchange(0);
}

[[maybe_unused]] static const int forks_fail = pthread_atfork(nullptr, nullptr, [] {
  nvgpu_emulator_plan_failures(cudaErrorInitializationError, 0, INT64_MAX);
});

cudaError_t planned_failure() {
  const int64_t call = calls++;
  return call >= first_to_fail && call <= last_to_fail ? planned_status.load() : cudaSuccess;
}

}  // namespace nvgpu::emulator

const char* cudaGetErrorString(cudaError_t status) {
  switch (status) {
    case cudaErrorMemoryAllocation: return "out of memory";
    case cudaErrorInitializationError: return "initialization error";
    case cudaErrorIllegalAddress: return "an illegal memory access was encountered";
    case cudaErrorInvalidDevice: return "invalid device ordinal";
    case cudaErrorInvalidResourceHandle: return "invalid resource handle";
    case cudaErrorInvalidConfiguration: return "invalid configuration argument";
    case cudaErrorStreamCaptureUnsupported:
      return "operation not permitted when stream is capturing";
    case cudaErrorStreamCaptureInvalidated:
      return "operation failed due to a previous error during capture";
    default: return "invalid argument";
  }
}
cudaError_t cudaGetLastError() { return cudaSuccess; }
