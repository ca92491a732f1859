#include "kernels/primitives/base/architecture.h"

#include <map>
#include <mutex>

#include "kernels/primitives/base/cuda_status.h"

namespace nvgpu {

int architecture_of(int device) {
  static std::mutex mutex;
  static auto& known = *new std::map<int, int>;
  const std::lock_guard lock(mutex);
  int& architecture = known[device];
  if (architecture == 0) {
    cudaDeviceProp properties;
    check_cuda(cudaGetDeviceProperties(&properties, device), "describe the GPU");
    architecture = 10 * properties.major + properties.minor;
  }
  return architecture;
}

}  // namespace nvgpu
