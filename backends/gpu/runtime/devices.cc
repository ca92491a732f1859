#include "backends/gpu/runtime/devices.h"

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "backends/gpu/runtime/errors.h"
#include "backends/gpu/runtime/loader_threads.h"
#include "kernels/primitives/base/cuda_status.h"

namespace nvgpu {
namespace {

// Filled on first use, so that importing Paddle puts no CUDA context on any GPU.
struct Device {
  std::once_flag properties_read, fault_allocated;
  cudaDeviceProp properties;
  std::atomic<IndexFault*> fault{nullptr};
};

thread_local bool leaves_faults = false;

Device& device_at(int device) {
  static Device* const devices = new Device[device_count()];
  require(device >= 0 && device < device_count(), "there is no device ", device,
          "; the devices are 0 to ", device_count() - 1);
  return devices[device];
}

int current_device() {
  int device = 0;  // Paddle asks before every op, so one GPU saves the call
  if (device_count() > 1) check_cuda(cudaGetDevice(&device), "find the current device");
  return device;
}

// Clears the record, and returns a copy if it held a fault.
std::optional<IndexFault> take_index_fault(int device) {
  IndexFault* const fault = device_at(device).fault;
  if (!fault || __atomic_load_n(&fault->state, __ATOMIC_ACQUIRE) != IndexFault::kRaised) return {};
  const IndexFault taken = *fault;
  unsigned raised = IndexFault::kRaised;
  const bool first = __atomic_compare_exchange_n(&fault->state, &raised, IndexFault::kClear, false,
                                                 __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
  return first ? std::optional(taken) : std::nullopt;
}

std::string explain(const IndexFault& fault) {
  return describe("index ", fault.value, " is outside [", fault.low, ", ", fault.high, ")");
}

// Paddle waits for streams in its destructors, where an exception would abort the process.
void report_unread_faults() {
  for (int device = 0; device < device_count(); ++device) {
    if (!device_at(device).fault) continue;
    if (cudaSetDevice(device) == cudaSuccess) cudaDeviceSynchronize();
    if (const auto fault = take_index_fault(device)) {
      std::fprintf(stderr, "paddle-nvgpu: in %s, %s\n", fault->op, explain(*fault).c_str());
    }
  }
}

}  // namespace

int device_count() {
  static const int count = [] {
    int found = 0;
    return cudaGetDeviceCount(&found) == cudaSuccess ? found : 0;
  }();
  return count;
}

const cudaDeviceProp& device_properties(int device) {
  Device& state = device_at(device);
  std::call_once(state.properties_read, [&] {
    check_cuda(cudaGetDeviceProperties(&state.properties, device), "read a device's properties");
  });
  return state.properties;
}

void select_device(int device) {
  device_at(device);
  if (device_count() == 1) return;
  if (device != current_device()) check_cuda(cudaSetDevice(device), "select a device");
}

DeviceScope::DeviceScope(int device) : previous_(current_device()) {
  if (device != previous_) select_device(device);
}

DeviceScope::~DeviceScope() {
  int device = previous_;
  if (device_count() > 1) cudaGetDevice(&device);
  if (device != previous_) cudaSetDevice(previous_);
}

IndexFault* index_fault_of(int device) {
  Device& state = device_at(device);
  std::call_once(state.fault_allocated, [&] {
    void* memory = nullptr;
    check_cuda(
        cudaHostAlloc(&memory, sizeof(IndexFault), cudaHostAllocMapped | cudaHostAllocPortable),
        "allocate pinned memory");
    state.fault = new (memory) IndexFault{};
    std::atexit(report_unread_faults);
  });
  return state.fault;
}

void leave_faults_to_other_threads() { leaves_faults = true; }

void raise_index_fault(int device) {
  if (leaves_faults) return;
  if (const auto fault = take_index_fault(device)) {
    throw_to_paddle(Error(ErrorKind::kOutOfRange, explain(*fault)), fault->op);
  }
}

}  // namespace nvgpu
