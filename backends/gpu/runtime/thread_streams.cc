#include "backends/gpu/runtime/thread_streams.h"

#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "backends/gpu/paddle_internals/allocators.h"
#include "backends/gpu/runtime/devices.h"
#include "backends/gpu/runtime/ordering.h"
#include "kernels/primitives/base/capture.h"
#include "paddle/phi/api/include/context_pool.h"
#include "paddle/phi/backends/context_pool.h"
#include "paddle/phi/backends/custom/custom_context.h"
#include "paddle/phi/core/memory/allocation/allocator_facade.h"
#include "paddle/phi/core/memory/allocation/auto_growth_best_fit_allocator.h"
#include "paddle/phi/core/memory/allocation/stream_safe_custom_device_allocator.h"

namespace nvgpu {
namespace {

using namespace paddle::memory::allocation;
using SharedContext = std::shared_future<std::unique_ptr<phi::DeviceContext>>;

phi::CustomContext& current_context(const phi::Place& place) {
  return *static_cast<phi::CustomContext*>(phi::DeviceContextPool::Instance().Get(place));
}

// The streams that have been some thread's current one, for as long as they exist.
class UsedStreams {
 public:
  using Stream = phi::stream::Stream;

  void add(const std::shared_ptr<Stream>& stream) {
    const std::lock_guard lock(mutex_);
    for (auto known = streams_.begin(); known != streams_.end();) {
      known = known->expired() ? streams_.erase(known) : std::next(known);
    }
    streams_.insert(stream);
  }

  std::vector<std::shared_ptr<Stream>> alive() {
    const std::lock_guard lock(mutex_);
    std::vector<std::shared_ptr<Stream>> found;
    for (const auto& known : streams_) {
      if (auto stream = known.lock()) found.push_back(std::move(stream));
    }
    return found;
  }

 private:
  std::mutex mutex_;
  std::set<std::weak_ptr<Stream>, std::owner_less<>> streams_;
};

UsedStreams& used_streams = *new UsedStreams;

struct Pool {
  std::shared_ptr<Allocator> allocator;
  std::shared_ptr<Allocator> cache;  // the part of it that keeps free blocks
};

// Paddle's own pools for other streams never give memory back, even when it runs out.
Pool new_pool(const phi::CustomPlace& place, phi::stream::stream_t stream) {
  const auto blocks = std::make_shared<AutoGrowthBestFitAllocator>(
      std::make_shared<CustomAllocator>(place), phi::DeviceManager::GetMinChunkSize(place));
  return {std::make_shared<Counted<StreamSafeCustomDeviceAllocator>>(blocks, place, stream),
          blocks};
}

class PoolOfCurrentStream final : public Allocator {
 public:
  PoolOfCurrentStream(const phi::CustomPlace& place, std::shared_ptr<Allocator> first)
      : place_(place),
        first_(*first),
        pools_{{current_context(place).stream(), {first, nullptr}}} {}

  phi::Allocator::AllocationPtr Allocate(size_t size) override {
    return pool_of(current_context(place_).stream()).Allocate(size);
  }
  bool IsAllocThreadSafe() const override { return true; }
  void Accept(paddle::memory::AllocatorVisitor* visitor) override { first_.Accept(visitor); }

  Allocator& pool_of(phi::stream::stream_t stream) {
    const std::lock_guard lock(mutex_);
    Pool& pool = pools_[stream];
    if (!pool.allocator) {
      release_abandoned_pools();
      pool = new_pool(place_, stream);
    }
    return *pool.allocator;
  }

 private:
  // Our own streams come back, but another library's may never.
  void release_abandoned_pools() {
    if (Capture::captured_stream()) return;  // freeing memory waits for the device
    std::set<phi::stream::stream_t> in_use;
    for (const auto& stream : used_streams.alive()) in_use.insert(stream->raw_stream());
    for (const auto& [stream, pool] : pools_) {
      if (pool.cache && !in_use.count(stream)) pool.cache->Release(place_);
    }
  }

  phi::Allocation* AllocateImpl(size_t) override { return nullptr; }  // only Allocate would call it
  // Any one pool releases them all.
  uint64_t ReleaseImpl(const phi::Place& place) override { return first_.Release(place); }

  phi::CustomPlace place_;
  Allocator& first_;
  std::mutex mutex_;
  std::map<phi::stream::stream_t, Pool> pools_;
};

SharedContext new_context_like(const phi::CustomContext& model, int device) {
  auto context = std::make_unique<phi::CustomContext>(phi::CustomPlace(kDeviceType, device));
  context->SetAllocator(&model.GetAllocator());
  context->SetZeroAllocator(&model.GetZeroAllocator());
  context->SetHostAllocator(&model.GetHostAllocator());
  context->SetHostZeroAllocator(
      AllocatorFacade::Instance().GetZeroAllocator(phi::CPUPlace()).get());
  context->SetGenerator(model.GetGenerator());
  context->SetHostGenerator(model.GetHostGenerator());
  std::promise<std::unique_ptr<phi::DeviceContext>> ready;
  ready.set_value(std::move(context));
  return ready.get_future();
}

// Contexts are never destroyed, since a static graph keeps the one that it first ran with. A thread
// that ends leaves its own for the next.
class ThreadContexts {
 public:
  ~ThreadContexts() {
    phi::DeviceContextPool::SetDeviceContexts(nullptr);
    const std::lock_guard lock(spare().mutex);
    for (auto& [place, context] : by_place_)
      spare().by_device.emplace(place.GetDeviceId(), context);
  }

  const phi::CustomContext* find(int device) const {
    return device >= 0 && device < static_cast<int>(by_device_.size()) ? by_device_[device]
                                                                       : nullptr;
  }

  void add(int device) {
    const phi::CustomPlace place(kDeviceType, device);
    // Eager mode keeps the first context that it sees for all threads, so it must see this one.
    const auto& shared = *static_cast<const phi::CustomContext*>(
        paddle::experimental::DeviceContextPool::Instance().Get(place));
    const SharedContext own = adopt_or_create(shared, device);
    auto* const context = static_cast<phi::CustomContext*>(own.get().get());
    context->SetStream(shared.GetStream());
    by_place_[place] = own;
    by_device_.resize(device_count());
    by_device_[device] = context;
    phi::DeviceContextPool::SetDeviceContexts(&by_place_);
  }

 private:
  struct Spare {
    std::mutex mutex;
    std::multimap<int, SharedContext> by_device;
  };
  static Spare& spare() {
    static Spare& shared = *new Spare;
    return shared;
  }

  static SharedContext adopt_or_create(const phi::CustomContext& model, int device) {
    const std::lock_guard lock(spare().mutex);
    if (const auto left = spare().by_device.extract(device)) return left.mapped();
    return new_context_like(model, device);
  }

  std::map<phi::Place, SharedContext> by_place_;
  std::vector<const phi::CustomContext*> by_device_;
};

thread_local ThreadContexts thread_contexts;
std::map<int, bool> with_own_streams;  // by device, under the GIL

}  // namespace

void use_a_pool_per_stream(int device) {
  static auto& installed = *new std::map<int, PoolOfCurrentStream*>;
  const phi::CustomPlace place(kDeviceType, device);
  phi::CustomContext& context = current_context(place);
  used_streams.add(context.GetStream());
  PoolOfCurrentStream*& pools = installed[device];
  if (!pools) {
    SharedAllocator& entry = allocator_entry(place);
    if (entry.get() != &context.GetAllocator()) return;  // it is that of a graph being captured
    const auto replacement = std::make_shared<PoolOfCurrentStream>(place, entry);
    pools = replacement.get();
    entry = replacement;
  }
  // A graph's threads borrow a thread's own context, and must get the pool of its stream.
  context.SetAllocator(own_context(device) ? &pools->pool_of(context.stream()) : pools);
}

void give_thread_its_own_stream(int device) {
  if (!own_context(device)) thread_contexts.add(device);
  with_own_streams[device] = true;
}

bool any_thread_has_its_own_stream(int device) { return with_own_streams[device]; }

CUstream_st* current_stream(int device) {
  return static_cast<CUstream_st*>(current_context(phi::CustomPlace(kDeviceType, device)).stream());
}

CUstream_st* shared_stream(int device) {
  const auto* const shared = static_cast<const phi::CustomContext*>(
      paddle::experimental::DeviceContextPool::Instance().Get(
          phi::CustomPlace(kDeviceType, device)));
  return static_cast<CUstream_st*>(shared->stream());
}

std::vector<std::shared_ptr<phi::stream::Stream>> streams_that_take_ops() {
  return used_streams.alive();
}

void order_after_ops(int device, CUstream_st* later) {
  const auto used = used_streams.alive();
  std::set<CUstream_st*> streams{current_stream(device)};
  for (const auto& stream : used) {
    if (stream->GetPlace().GetDeviceId() != device) continue;
    streams.insert(static_cast<CUstream_st*>(stream->raw_stream()));
  }
  if (streams.count(later)) return;
  for (CUstream_st* const stream : streams) {
    if (!Capture::of(stream)) order_streams(device, stream, later);
  }
}

const phi::CustomContext* own_context(int device) { return thread_contexts.find(device); }

}  // namespace nvgpu
