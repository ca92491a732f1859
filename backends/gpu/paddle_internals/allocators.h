#pragma once

// Paddle has no hook for a plugin's own allocator, but returns its own by reference.

#include <memory>
#include <string>

#include "paddle/phi/core/memory/allocation/allocator.h"

// Its header needs glog's, which the wheel lacks.
namespace paddle::memory {
void DeviceMemoryStatUpdate(const std::string& figure, int device, int64_t change);
}

namespace nvgpu {

using SharedAllocator = std::shared_ptr<paddle::memory::allocation::Allocator>;

// Paddle's allocator for a place, to which another may be assigned. `to_tensor` and others ask for
// this one, and not for that of the place's context.
SharedAllocator& allocator_entry(const phi::Place& place);

// One of Paddle's allocators, whose blocks show in `paddle.device.memory_allocated`.
template <class Allocator>
class Counted final : public Allocator {
 public:
  using Allocator::Allocator;

 private:
  phi::Allocation* AllocateImpl(size_t size) override {
    phi::Allocation* const block = Allocator::AllocateImpl(size);
    count(*block, 1);
    return block;
  }
  void FreeImpl(phi::Allocation* block) override {
    count(*block, -1);
    Allocator::FreeImpl(block);
  }
  static void count(const phi::Allocation& block, int64_t sign) {
    paddle::memory::DeviceMemoryStatUpdate("Allocated", block.place().GetDeviceId(),
                                           sign * static_cast<int64_t>(block.size()));
  }
};

}  // namespace nvgpu
