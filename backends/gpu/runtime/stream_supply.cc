#include "backends/gpu/runtime/stream_supply.h"

#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "backends/gpu/runtime/devices.h"
#include "backends/gpu/runtime/ordering.h"
#include "backends/gpu/runtime/thread_streams.h"
#include "kernels/primitives/base/capture.h"
#include "kernels/primitives/base/cuda_status.h"
#include "kernels/primitives/base/launch_queue.h"
#include "paddle/phi/backends/stream.h"

namespace nvgpu {
namespace {

struct Supply {
  std::mutex mutex;
  std::map<int, std::vector<cudaStream_t>> spare;
  // Those that ignore the default stream, by device.
  std::map<int, std::set<cudaStream_t>> independent;
  bool follows_default = false;
};

Supply& supply = *new Supply;  // Paddle lets go of its streams at exit

}  // namespace

cudaStream_t take_stream(int device) {
  const std::lock_guard lock(supply.mutex);
  cudaStream_t stream;
  if (std::vector<cudaStream_t>& spare = supply.spare[device]; !spare.empty()) {
    stream = spare.back();
    spare.pop_back();
    return stream;
  }
  const DeviceScope scope(device);
  const unsigned flags = supply.follows_default ? cudaStreamDefault : cudaStreamNonBlocking;
  check_cuda(cudaStreamCreateWithFlags(&stream, flags), "create a stream");
  if (!supply.follows_default) supply.independent[device].insert(stream);
  return stream;
}

void give_stream_back(int device, cudaStream_t stream) {
  const std::lock_guard lock(supply.mutex);
  const auto known = supply.independent.find(device);
  const bool is_independent = known != supply.independent.end() && known->second.count(stream);
  if (!supply.follows_default || !is_independent) supply.spare[device].push_back(stream);
}

void follow_default_stream() {
  launch_queue::end();
  std::unique_lock lock(supply.mutex);
  if (supply.follows_default) return;
  require(!Capture::captured_stream(),
          "kernels from outside the plugin must be loaded before a CUDA graph is captured");
  supply.follows_default = true;
  supply.spare.clear();
  const auto independent = supply.independent;
  lock.unlock();

  for (const auto& [device, handles] : independent) {
    use_a_pool_per_stream(device);
    for (const auto& stream : streams_that_take_ops()) {
      const auto earlier = static_cast<cudaStream_t>(stream->raw_stream());
      if (!handles.count(earlier)) continue;
      const cudaStream_t later = take_stream(device);
      order_streams(device, earlier, later);
      stream->set_stream(later);
    }
    use_a_pool_per_stream(device);
  }
}

}  // namespace nvgpu
