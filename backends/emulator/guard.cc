#include "backends/emulator/guard.h"

#include <sys/mman.h>

#include <atomic>

namespace nvgpu::emulator {
namespace {

constexpr int kNoKey = -1;
constexpr int kReadWrite = PROT_READ | PROT_WRITE;

// Every thread starts with it closed.
std::atomic<int> key{kNoKey};

void set_rights(unsigned rights) {
  if (is_guarding()) pkey_set(key, rights);
}

}  // namespace

// Guards the memory that is allocated from now on. False if this machine cannot.
extern "C" __attribute__((visibility("default"))) bool nvgpu_emulator_guard_memory() {
  if (!is_guarding()) key = pkey_alloc(0, PKEY_DISABLE_ACCESS);
  return is_guarding();
}

bool is_guarding() { return key != kNoKey; }

void* allocate_guarded(size_t size) {
  void* const memory = mmap(nullptr, size, kReadWrite, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return nullptr;
  pkey_mprotect(memory, size, kReadWrite, key);
  return memory;
}

void free_guarded(void* memory, size_t size) { munmap(memory, size); }

DeviceAccess::DeviceAccess() { set_rights(0); }
DeviceAccess::~DeviceAccess() { set_rights(PKEY_DISABLE_ACCESS); }

}  // namespace nvgpu::emulator
