#include "backends/gpu/runtime/index_faults.h"

#include <Python.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "backends/gpu/runtime/devices.h"
#include "backends/gpu/runtime/errors.h"
#include "kernels/primitives/base/capture.h"
#include "kernels/primitives/base/cuda_status.h"
#include "kernels/primitives/base/launch_queue.h"
#include "kernels/primitives/base/recording.h"

namespace nvgpu {
namespace {

// Allocated by the device's first op, so that importing Paddle puts no CUDA context on any GPU.
struct DeviceFaults {
  std::once_flag allocated;
  std::atomic<FaultRecord*> record{nullptr};
  std::mutex raising;
  std::atomic<int64_t> raised{0};
  std::atomic<bool> thrown_in_graph{false};

  bool holds_fault() const {
    const FaultRecord* const found = record;
    return found && __atomic_load_n(&found->state, __ATOMIC_ACQUIRE) == FaultRecord::kRaised;
  }
};

DeviceFaults& faults_of(int device) {
  static DeviceFaults* const all = new DeviceFaults[device_count()];
  return all[device];
}

thread_local bool leaves_faults = false;

bool is_python_thread() { return PyGILState_GetThisThreadState(); }

void give_all_clear(bool* flag) {
  check_cuda(cudaMemsetAsync(flag, true, sizeof(bool), cudaStreamPerThread), "set memory");
  check_cuda(cudaStreamSynchronize(cudaStreamPerThread), "set memory");
}

// Call it with `raising` held.
void clear(int device, DeviceFaults& faults) {
  FaultRecord& record = *faults.record;
  // Steps that are queued already, on any stream, must still find the flag down. Waiting for the
  // whole device would spoil a capture.
  const DeviceScope scope(device);
  const auto no_captures = Recording::hold_off_captures();
  if (!Capture::captured_stream()) check_cuda(cudaDeviceSynchronize(), "finish the device's work");
  give_all_clear(record.all_clear);
  __atomic_store_n(&record.state, FaultRecord::kClear, __ATOMIC_RELEASE);
  faults.thrown_in_graph = false;
  ++faults.raised;
}

std::string explain(const FaultRecord::Fault& fault) {
  if (fault.complaint) return describe(fault.complaint, " ", fault.value);
  return describe("index ", fault.index, " is outside [", fault.low, ", ", fault.high, ")");
}

// Paddle waits for streams in its destructors, where an exception would abort the process.
void fail_if_unread(int status, void* process) {
  if (reinterpret_cast<intptr_t>(process) != getpid()) return;  // a fork has no device
  bool found = false;
  for (int device = 0; device < device_count(); ++device) {
    DeviceFaults& faults = faults_of(device);
    if (!faults.record) continue;
    if (cudaSetDevice(device) == cudaSuccess) cudaDeviceSynchronize();
    if (!faults.holds_fault() || faults.thrown_in_graph) continue;
    FaultRecord& record = *faults.record;
    std::fprintf(stderr, "paddle-nvgpu: in %s, %s\n", record.fault.op,
                 explain(record.fault).c_str());
    record.state = FaultRecord::kClear;
    found = true;
  }
  // glibc goes on with the remaining handlers, flushes all streams, and takes the later status.
  if (found && status == EXIT_SUCCESS) std::exit(EXIT_FAILURE);
}

}  // namespace

FaultRecord* index_fault_of(int device) {
  DeviceFaults& faults = faults_of(device);
  std::call_once(faults.allocated, [&] {
    void *memory = nullptr, *flag = nullptr;
    check_cuda(cudaMalloc(&flag, sizeof(bool)), "allocate device memory");
    give_all_clear(static_cast<bool*>(flag));
    check_cuda(
        cudaHostAlloc(&memory, sizeof(FaultRecord), cudaHostAllocMapped | cudaHostAllocPortable),
        "allocate pinned memory");
    faults.record = new (memory) FaultRecord{FaultRecord::kClear, {}, static_cast<bool*>(flag)};
    on_exit(fail_if_unread, reinterpret_cast<void*>(intptr_t{getpid()}));
  });
  clear_fault_that_a_graph_raised(device);
  return faults.record;
}

void raise_index_fault(int device) {
  DeviceFaults& faults = faults_of(device);
  clear_fault_that_a_graph_raised(device);
  if (!leaves_faults && is_python_thread()) launch_queue::raise_failure();
  if (leaves_faults || !faults.holds_fault()) return;
  const std::lock_guard lock(faults.raising);
  if (!faults.holds_fault()) return;  // another thread has raised it
  const FaultRecord::Fault fault = faults.record.load()->fault;
  if (is_python_thread()) {
    clear(device, faults);
  } else {
    faults.thrown_in_graph = true;
  }
  throw_to_paddle(Error(fault.kind, explain(fault)), fault.op);
}

void clear_fault_that_a_graph_raised(int device) {
  DeviceFaults& faults = faults_of(device);
  if (!faults.thrown_in_graph || leaves_faults || !is_python_thread()) return;
  const std::lock_guard lock(faults.raising);
  if (faults.thrown_in_graph) clear(device, faults);
}

bool holds_index_fault(int device) { return faults_of(device).holds_fault(); }

int64_t count_raised_faults() {
  int64_t count = 0;
  for (int device = 0; device < device_count(); ++device) count += faults_of(device).raised;
  return count;
}

void leave_faults_to_other_threads() { leaves_faults = true; }

}  // namespace nvgpu
