#include "backends/emulator/guard.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string_view>
#include <vector>

namespace nvgpu::emulator {
namespace {

constexpr int kNoKey = -1;
constexpr int kReadWrite = PROT_READ | PROT_WRITE;

std::atomic<bool> guarding{false};
// Every thread starts with it closed.
std::atomic<int> key{kNoKey};

// The guard without keys. Opening all memory for each kernel would take time in proportion to it,
// so a handler of SIGSEGV opens what is touched, and only while one thread acts as the device.
class ClosedPages {
 public:
  void add(void* memory, size_t size) {
    const std::lock_guard lock(mutex_);
    sizes_[static_cast<char*>(memory)] = size;
  }
  void remove(void* memory) {
    const std::lock_guard lock(mutex_);
    sizes_.erase(static_cast<char*>(memory));
  }

  void begin_access() {
    mutex_.lock();
    device_thread_ = syscall(SYS_gettid);
    struct sigaction action{};
    action.sa_sigaction = on_fault;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGSEGV, &action, &usual_action_);
  }
  void end_access() {
    sigaction(SIGSEGV, &usual_action_, nullptr);
    for (const auto& [start, size] : opened_) mprotect(start, size, PROT_NONE);
    opened_.clear();
    mutex_.unlock();
  }

 private:
  static constexpr size_t kBytesOpenedAtOnce = 1 << 20;

  static void on_fault(int, siginfo_t* fault, void*);

  bool open_around(char* address) {
    const auto below = sizes_.lower_bound(address);
    if (below == sizes_.end()) return false;
    const size_t offset = address - below->first, size = below->second;
    // A word that atomics read may end past the block, though within its last page.
    if (offset / getpagesize() > (size - 1) / getpagesize()) return false;
    const size_t start = offset / kBytesOpenedAtOnce * kBytesOpenedAtOnce;
    opened_.emplace_back(below->first + start, std::min(kBytesOpenedAtOnce, size - start));
    return mprotect(opened_.back().first, opened_.back().second, kReadWrite) == 0;
  }

  std::mutex mutex_;
  std::map<char*, size_t, std::greater<>> sizes_;  // by falling address
  std::vector<std::pair<char*, size_t>> opened_;
  std::atomic<pid_t> device_thread_{0};
  struct sigaction usual_action_{};
};

// Never destroyed, since Paddle frees its memory at exit.
ClosedPages& pages = *new ClosedPages;

// The instruction runs again on return, and so a real fault then reaches the usual handler.
void ClosedPages::on_fault(int, siginfo_t* fault, void*) {
  if (syscall(SYS_gettid) == pages.device_thread_ &&
      pages.open_around(static_cast<char*>(fault->si_addr))) {
    return;
  }
  sigaction(SIGSEGV, &pages.usual_action_, nullptr);
}

}  // namespace

// Guards the memory that is allocated from now on.
extern "C" __attribute__((visibility("default"))) bool nvgpu_emulator_guard_memory() {
  const char* const no_keys = std::getenv("NVGPU_EMULATE_NO_KEYS");
  const bool tries_keys = !guarding && !(no_keys && no_keys == std::string_view("1"));
  if (tries_keys) key = pkey_alloc(0, PKEY_DISABLE_ACCESS);
  return guarding = true;
}

bool is_guarding() { return guarding; }

void* allocate_guarded(size_t size) {
  void* const memory = mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return nullptr;
  if (key == kNoKey) {
    pages.add(memory, size);
  } else if (pkey_mprotect(memory, size, kReadWrite, key) != 0) {
    munmap(memory, size);
    return nullptr;
  }
  return memory;
}

void free_guarded(void* memory, size_t size) {
  pages.remove(memory);
  munmap(memory, size);
}

DeviceAccess::DeviceAccess() : opens_pages_(guarding && key == kNoKey) {
  if (opens_pages_) pages.begin_access();
  if (key != kNoKey) pkey_set(key, 0);
}

DeviceAccess::~DeviceAccess() {
  if (opens_pages_) pages.end_access();
  if (key != kNoKey) pkey_set(key, PKEY_DISABLE_ACCESS);
}

}  // namespace nvgpu::emulator
