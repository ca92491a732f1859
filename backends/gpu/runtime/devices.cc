#include "backends/gpu/runtime/devices.h"

#include <atomic>
#include <mutex>

#include "headers/error.h"
#include "kernels/primitives/base/cards.h"
#include "kernels/primitives/base/cuda_status.h"

namespace nvgpu {
namespace {

struct Device {
  std::once_flag properties_read;
  cudaDeviceProp properties;
  std::atomic<bool> has_had_work{false};
};

Device& device_at(int device) {
  static Device* const devices = new Device[device_count()];
  require(device >= 0 && device < device_count(), "there is no device ", device,
          "; the devices are 0 to ", device_count() - 1);
  return devices[device];
}

void pass_for(const Card& card, cudaDeviceProp& properties) {
  properties.major = card.architecture / 10;
  properties.minor = card.architecture % 10;
  properties.multiProcessorCount = card.multiprocessors;
  properties.maxThreadsPerMultiProcessor = card.threads_per_multiprocessor;
  properties.totalGlobalMem = card.memory_bytes;
}

// cudaSetDevice puts a context of hundreds of megabytes on the GPU. Every thread starts on device 0
// and goes back to it after a scope, so each rank of a job would leave one there. A device that has
// had no work is therefore selected in name only.
constexpr int kNone = -1;
thread_local int selected_in_name = kNone;

cudaError_t try_to_select(int device) {
  selected_in_name = device_at(device).has_had_work ? kNone : device;
  if (selected_in_name != kNone) return cudaSuccess;
  int current = kNone;
  const cudaError_t status = cudaGetDevice(&current);
  return status != cudaSuccess || current == device ? status : cudaSetDevice(device);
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
    if (const Card* const card = imitated_card()) pass_for(*card, state.properties);
  });
  return state.properties;
}

// Paddle asks before every op, so here and below a machine with one GPU saves the calls to CUDA.
int current_device() {
  if (device_count() == 1) return 0;
  int device = selected_in_name;
  if (device == kNone) check_cuda(cudaGetDevice(&device), "find the current device");
  return device;
}

void select_device(int device) {
  device_at(device);  // throws if there is none
  if (device_count() > 1) check_cuda(try_to_select(device), "select a device");
}

DeviceScope::DeviceScope(int device) : previous_(current_device()) {
  std::atomic<bool>& has_had_work = device_at(device).has_had_work;
  if (!has_had_work) has_had_work = true;  // a store on every op would be slower
  select_device(device);
  // A new thread has no context until it sets its device, and not every library does that itself.
  thread_local bool has_context = false;
  if (!has_context) has_context = cudaSetDevice(device) == cudaSuccess;
}

DeviceScope::~DeviceScope() {
  if (device_count() > 1) try_to_select(previous_);
}

}  // namespace nvgpu
