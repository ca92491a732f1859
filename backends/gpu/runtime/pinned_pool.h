#pragma once

// Host memory that the device copies to and from at the bus's full speed. Pinning is slow, so
// blocks are used again, and all of them together stay within NVGPU_PINNED_MIB.

#include <cstddef>

struct CUstream_st;

namespace nvgpu::pinned_pool {

// Below this, a copy's time is mostly its overhead.
constexpr size_t kSmallestWorthPinning = 256 << 10;

// Null if the pool may not grow, or the system pins no more.
void* take(size_t size);

// For a tensor that the program asked to have pinned, which the bound does not count.
void* take_for_tensor(size_t size);

// Queues a copy from such a block, which is not given out again until that is done. False, and
// nothing is queued, for any other source.
bool upload(CUstream_st* stream, void* target, const void* source, size_t size);

// Returns false for memory that is not the pool's. Any thread may call it, and a forked child too.
bool give_back(void* block);

// The same for a block that work queued on `stream` still reads.
void give_back_after(void* block, CUstream_st* stream);

// The size of the block that holds `address`, or 0.
size_t block_size_at(const void* address);

size_t bytes_held();

}  // namespace nvgpu::pinned_pool
