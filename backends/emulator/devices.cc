#include "backends/emulator/devices.h"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "backends/emulator/cards.h"
#include "backends/emulator/failures.h"

namespace {

constexpr int kMostDevices = 16;

thread_local int current_device = 0;
std::atomic<unsigned> devices_with_contexts{0};

int device_count() {
  const char* const count = std::getenv("NVGPU_EMULATED_DEVICES");
  return count ? std::clamp(std::atoi(count), 1, kMostDevices) : 1;
}

}  // namespace

int nvgpu::emulator::use_current_device() {
  devices_with_contexts |= 1u << current_device;
  return current_device;
}

// For tests, a bit for each device. On a GPU, a context takes hundreds of megabytes.
extern "C" __attribute__((visibility("default"))) unsigned nvgpu_emulator_contexts() {
  return devices_with_contexts;
}

using namespace nvgpu::emulator;

cudaError_t cudaRuntimeGetVersion(int* version) { return *version = CUDART_VERSION, cudaSuccess; }
cudaError_t cudaDriverGetVersion(int* version) { return cudaRuntimeGetVersion(version); }
cudaError_t cudaGetDeviceCount(int* count) { return *count = device_count(), cudaSuccess; }
cudaError_t cudaGetDevice(int* device) {
  if (const cudaError_t failure = planned_failure()) return failure;
  return *device = current_device, cudaSuccess;
}
cudaError_t cudaSetDevice(int device) {
  if (const cudaError_t failure = planned_failure()) return failure;
  if (device < 0 || device >= device_count()) return cudaErrorInvalidDevice;
  current_device = device;
  use_current_device();
  return cudaSuccess;
}
cudaError_t cudaDeviceSynchronize() { return use_current_device(), planned_failure(); }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  if (device < 0 || device >= device_count()) return cudaErrorInvalidDevice;
  *properties = {};
  std::strcpy(properties->name, "paddle-nvgpu emulator");
  properties->major = card().architecture / 10;
  properties->minor = card().architecture % 10;
  properties->totalGlobalMem = card().memory_bytes;
  properties->multiProcessorCount = card().multiprocessors;
  properties->maxThreadsPerMultiProcessor = card().threads_per_multiprocessor;
  properties->maxThreadsPerBlock = kMaxBlockSize;
  properties->maxGridSize[0] = INT32_MAX;
  properties->maxGridSize[1] = properties->maxGridSize[2] = UINT16_MAX;
  return cudaSuccess;
}
