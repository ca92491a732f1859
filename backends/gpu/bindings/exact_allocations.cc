#include "backends/gpu/bindings/bindings.h"
#include "backends/gpu/paddle_internals/allocators.h"
#include "backends/gpu/runtime/devices.h"
#include "paddle/phi/backends/context_pool.h"
#include "paddle/phi/core/memory/allocation/allocator_facade.h"

namespace nvgpu {
namespace {

using namespace paddle::memory::allocation;

void allocate_exactly(int device) {
  const phi::CustomPlace place(kDeviceType, device);
  SharedAllocator& entry = allocator_entry(place);
  entry = std::make_shared<Counted<CustomAllocator>>(place);
  phi::DeviceContextPool::Instance().Get(place)->SetAllocator(entry.get());
}

const Bindings bindings([](pybind11::module_& module) {
  module.def("allocate_exactly", allocate_exactly,
             "Makes each tensor a cudaMalloc of its own size. Call it before any is made.");
});

}  // namespace
}  // namespace nvgpu
