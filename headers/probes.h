#pragma once

// Thin wrappers that let Python test the primitives directly.

#include <string>

#include "headers/context.h"

namespace nvgpu::probes {

// Runs for_range over `count`. Adds 1 to visits[i - first] for each i that falls in that window,
// and sets *index_bytes to the size of the index type that the body was given.
void count_visits(Context& ctx, int64_t count, int64_t first, const View& visits,
                  int32_t* index_bytes);

// One thread per value applies "add", "mul", "min" or "max" to cells[slots[i]].
void apply_atomically(Context& ctx, const std::string& operation, const View& cells,
                      const View& slots, const View& values);

}  // namespace nvgpu::probes
