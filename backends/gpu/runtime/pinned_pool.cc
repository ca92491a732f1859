#include "backends/gpu/runtime/pinned_pool.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <map>
#include <mutex>
#include <utility>

#include "headers/flags.h"
#include "kernels/primitives/base/cuda_status.h"

namespace nvgpu::pinned_pool {
namespace {

constexpr uint32_t kDefaultMebibytes = 512;
// A block serves a request of down to this fraction of its size.
constexpr size_t kMostWaste = 8;

// The memory is our own and not cudaHostAlloc's, which a forked child cannot read.
struct Block {
  size_t size;
  bool is_taken = true;
  bool is_pinned = true;
  bool is_tensors = false;
  cudaEvent_t last_read = nullptr;
};

struct Pool {
  const pid_t process = getpid();
  std::mutex mutex;
  std::map<char*, Block> blocks;
  size_t bytes = 0;  // without those of tensors
};

Pool& pool = *new Pool;

void await_readers(Block& block) {
  if (!block.last_read) return;
  cudaEventSynchronize(block.last_read);
  cudaEventDestroy(std::exchange(block.last_read, nullptr));
}

template <class Condition>
void release_idle_while(Condition is_wanted) {
  for (auto at = pool.blocks.begin(); at != pool.blocks.end();) {
    auto& [start, block] = *at;
    if (block.is_taken || !is_wanted(block)) {
      ++at;
      continue;
    }
    await_readers(block);
    if (block.is_pinned) cudaHostUnregister(start);
    munmap(start, block.size);
    pool.bytes -= block.size;
    at = pool.blocks.erase(at);
  }
}

char* add_block(size_t size) {
  void* const start =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return nullptr;
  madvise(start, size, MADV_HUGEPAGE);  // which are far quicker to pin
  if (cudaHostRegister(start, size, cudaHostRegisterPortable) != cudaSuccess) {
    cudaGetLastError();
    munmap(start, size);
    return nullptr;
  }
  pool.bytes += size;
  return pool.blocks.emplace(static_cast<char*>(start), Block{size}).first->first;
}

// After a fork a process may get a copy of a page, while the device keeps the original. So a block
// that holds an array becomes ordinary memory, and an idle one goes.
void unpin_before_fork() {
  pool.mutex.lock();
  if (getpid() != pool.process) return;
  release_idle_while([](const Block&) { return true; });
  for (auto& [start, block] : pool.blocks) {
    if (block.is_tensors) await_readers(block);
    if (std::exchange(block.is_pinned, false)) cudaHostUnregister(start);
  }
}

void after_fork() { pool.mutex.unlock(); }

// The smallest that fits, and of those one that the device is done with.
char* best_idle_block(size_t size) {
  char* best = nullptr;
  std::pair<bool, size_t> least_cost;
  for (auto& [start, block] : pool.blocks) {
    if (block.is_taken || block.size < size || block.size / kMostWaste > size) continue;
    if (block.last_read && cudaEventQuery(block.last_read) == cudaSuccess) await_readers(block);
    const std::pair cost(block.last_read != nullptr, block.size);
    if (!best || cost < least_cost) best = start, least_cost = cost;
  }
  return best;
}

size_t most_bytes() { return environment_mebibytes("NVGPU_PINNED_MIB", kDefaultMebibytes); }

void follow_forks() {
  [[maybe_unused]] static const int once =
      pthread_atfork(unpin_before_fork, after_fork, after_fork);
}

auto block_around(const void* address) {
  char* const at = static_cast<char*>(const_cast<void*>(address));
  const auto next = pool.blocks.upper_bound(at);
  if (next == pool.blocks.begin()) return pool.blocks.end();
  const auto found = std::prev(next);
  return at < found->first + found->second.size ? found : pool.blocks.end();
}

}  // namespace

void* take_for_tensor(size_t size) {
  follow_forks();
  const size_t page = sysconf(_SC_PAGESIZE), rounded = (size + page - 1) / page * page;
  const std::lock_guard lock(pool.mutex);
  if (getpid() != pool.process) return nullptr;
  char* const idle = best_idle_block(rounded);
  release_idle_while([&](const Block& block) {
    return pool.bytes > most_bytes() && (!idle || &block != &pool.blocks.at(idle));
  });
  char* const start = idle ? idle : add_block(rounded);
  if (!start) return nullptr;
  Block& block = pool.blocks.at(start);
  await_readers(block);
  block.is_taken = block.is_tensors = true;
  pool.bytes -= block.size;
  return start;
}

bool upload(cudaStream_t stream, void* target, const void* source, size_t size) {
  const std::lock_guard lock(pool.mutex);
  const auto found = block_around(source);
  if (found == pool.blocks.end() || !found->second.is_tensors) return false;
  auto& [start, block] = *found;
  if (!block.is_pinned) {  // since a fork
    if (cudaHostRegister(start, block.size, cudaHostRegisterPortable) != cudaSuccess)
      return cudaGetLastError(), false;
    block.is_pinned = true;
  }
  if (block.last_read) {  // perhaps on another stream
    check_cuda(cudaStreamWaitEvent(stream, block.last_read, 0), "make a stream wait for an event");
    cudaEventDestroy(std::exchange(block.last_read, nullptr));
  }
  check_cuda(cudaMemcpyAsync(target, source, size, cudaMemcpyDefault, stream), "copy memory");
  check_cuda(cudaEventCreate(&block.last_read), "create an event");
  check_cuda(cudaEventRecord(block.last_read, stream), "record an event");
  return true;
}

void* take(size_t size) {
  follow_forks();
  const size_t bound = most_bytes();
  size_t rounded = kSmallestWorthPinning;
  while (rounded < size) rounded *= 2;
  if (rounded > bound) return nullptr;

  std::unique_lock lock(pool.mutex);
  release_idle_while([](const Block& block) { return !block.is_pinned; });
  char* const idle = best_idle_block(size);
  // While the pool is small, another block is better than waiting for the device.
  const bool is_small = pool.bytes + rounded <= bound / 4;
  if (idle && !(pool.blocks.at(idle).last_read && is_small)) {
    Block& block = pool.blocks.at(idle);
    block.is_taken = true;
    lock.unlock();
    await_readers(block);
    return idle;
  }
  release_idle_while([&](const Block&) { return pool.bytes + rounded > bound; });
  return pool.bytes + rounded <= bound ? add_block(rounded) : nullptr;
}

bool give_back(void* block) {
  const std::lock_guard lock(pool.mutex);
  const auto found = pool.blocks.find(static_cast<char*>(block));
  if (found == pool.blocks.end()) return false;
  if (std::exchange(found->second.is_tensors, false)) pool.bytes += found->second.size;
  found->second.is_taken = false;
  return true;
}

void give_back_after(void* block, cudaStream_t stream) {
  cudaEvent_t event = nullptr;
  if (cudaEventCreate(&event) != cudaSuccess || cudaEventRecord(event, stream) != cudaSuccess) {
    cudaGetLastError();
    cudaStreamSynchronize(stream);
  }
  const std::lock_guard lock(pool.mutex);
  Block& given = pool.blocks.at(static_cast<char*>(block));
  given.last_read = event, given.is_taken = false;
}

size_t block_size_at(const void* address) {
  const std::lock_guard lock(pool.mutex);
  const auto found = block_around(address);
  return found == pool.blocks.end() ? 0 : found->second.size;
}

size_t bytes_held() {
  const std::lock_guard lock(pool.mutex);
  return pool.bytes;
}

}  // namespace nvgpu::pinned_pool
