#pragma once

#include <cstddef>

struct CUstream_st;

namespace nvgpu {

// cudaMemcpyAsync in any direction, but several times as fast for large arrays in ordinary host
// memory. Unless the program itself has pinned them, they are done with when this returns.
void queue_any_copy(CUstream_st* stream, void* target, const void* source, size_t size);

}  // namespace nvgpu
