#pragma once

#include <cstdint>

namespace nvgpu {

// A switch in the environment, where the flags that Paddle's CPU build lacks are kept too.
// It is 1, true, yes or on, or 0, false, no or off, in any case. Any other value throws.
bool environment_flag(const char* name, bool by_default);

// A whole number of mebibytes in the environment, as bytes. Any other value throws.
int64_t environment_mebibytes(const char* name, uint32_t by_default);

}  // namespace nvgpu
