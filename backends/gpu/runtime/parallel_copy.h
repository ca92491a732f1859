#pragma once

#include <cstddef>
#include <functional>

namespace nvgpu {

// memcpy on several threads, since one is far slower than the bus. The caller's thread calls
// `on_progress` with the number of leading bytes that have arrived, and last with `size`.
void copy_in_parallel(
    void* target, const void* source, size_t size,
    const std::function<void(size_t)>& on_progress = [](size_t) {});

}  // namespace nvgpu
