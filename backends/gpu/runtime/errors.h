#pragma once

#include "headers/error.h"

namespace nvgpu {

// On the current device. False if the cache held nothing.
bool release_cached_memory();

// Paddle turns only its own exception type into the matching Python one.
[[noreturn]] void throw_to_paddle(const Error& error, const char* op);

}  // namespace nvgpu
