#include "backends/gpu/runtime/index_faults.h"

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <optional>

#include "backends/gpu/runtime/devices.h"
#include "backends/gpu/runtime/errors.h"
#include "kernels/primitives/base/cuda_status.h"

namespace nvgpu {
namespace {

// Allocated by the device's first op, so that importing Paddle puts no CUDA context on any GPU.
struct Record {
  std::once_flag allocated;
  std::atomic<FaultRecord*> fault{nullptr};
};

Record& record_of(int device) {
  static Record* const records = new Record[device_count()];
  return records[device];
}

thread_local bool leaves_faults = false;

// Clears the record, and returns a copy if it held a fault.
std::optional<FaultRecord> take_index_fault(int device) {
  FaultRecord* const fault = record_of(device).fault;
  if (!fault || __atomic_load_n(&fault->state, __ATOMIC_ACQUIRE) != FaultRecord::kRaised) return {};
  const FaultRecord taken = *fault;
  unsigned raised = FaultRecord::kRaised;
  const bool first = __atomic_compare_exchange_n(&fault->state, &raised, FaultRecord::kClear, false,
                                                 __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
  return first ? std::optional(taken) : std::nullopt;
}

std::string explain(const FaultRecord& fault) {
  return describe("index ", fault.value, " is outside [", fault.low, ", ", fault.high, ")");
}

// Paddle waits for streams in its destructors, where an exception would abort the process.
void report_unread_faults() {
  for (int device = 0; device < device_count(); ++device) {
    if (!record_of(device).fault) continue;
    if (cudaSetDevice(device) == cudaSuccess) cudaDeviceSynchronize();
    if (const auto fault = take_index_fault(device)) {
      std::fprintf(stderr, "paddle-nvgpu: in %s, %s\n", fault->op, explain(*fault).c_str());
    }
  }
}

}  // namespace

FaultRecord* index_fault_of(int device) {
  Record& record = record_of(device);
  std::call_once(record.allocated, [&] {
    void* memory = nullptr;
    check_cuda(
        cudaHostAlloc(&memory, sizeof(FaultRecord), cudaHostAllocMapped | cudaHostAllocPortable),
        "allocate pinned memory");
    record.fault = new (memory) FaultRecord{};
    std::atexit(report_unread_faults);
  });
  return record.fault;
}

void raise_index_fault(int device) {
  if (leaves_faults) return;
  if (const auto fault = take_index_fault(device)) {
    throw_to_paddle(Error(ErrorKind::kOutOfRange, explain(*fault)), fault->op);
  }
}

void leave_faults_to_other_threads() { leaves_faults = true; }

}  // namespace nvgpu
