#include "backends/gpu/paddle_internals/allocators.h"

#include <dlfcn.h>

#include "backends/gpu/paddle_internals/trick.h"
#include "paddle/phi/core/memory/allocation/allocator_facade.h"

namespace nvgpu {
namespace {

using paddle::memory::allocation::AllocatorFacade;

// Calling it now would make the facade before Paddle knows of the device.
bool facade_is_in_paddles_core() {
  void* const core = dlopen("libphi_core.so", RTLD_LAZY | RTLD_NOLOAD);
  return core &&
         dlsym(core, "_ZN6paddle6memory10allocation15AllocatorFacade12GetAllocatorERKN3phi5PlaceE");
}

const Trick trick("allocators", "gives each stream a pool of memory", facade_is_in_paddles_core);

}  // namespace

SharedAllocator& allocator_entry(const phi::Place& place) {
  trick.require();
  const SharedAllocator& entry = AllocatorFacade::Instance().GetAllocator(place);
  return const_cast<SharedAllocator&>(entry);
}

}  // namespace nvgpu
