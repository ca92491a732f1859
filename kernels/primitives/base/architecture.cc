#include "kernels/primitives/base/architecture.h"

#include <map>
#include <mutex>

#include "kernels/primitives/base/cards.h"
#include "kernels/primitives/base/cuda_status.h"

namespace nvgpu {

int architecture_of(int device) {
  return imitated_card() ? imitated_card()->architecture : true_architecture_of(device);
}

int driver_version() {
  constexpr int kOldest = 12000;
  static const int version = [] {
    int found = 0;
    check_cuda(cudaDriverGetVersion(&found), "report the driver's version");
    return imitated_card() && imitated_card()->architecture < kTuring ? kOldest : found;
  }();
  return version;
}

int true_architecture_of(int device) {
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
