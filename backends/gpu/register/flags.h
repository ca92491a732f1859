#pragma once

#include <cstdlib>
#include <string_view>

namespace nvgpu {

// Paddle's CPU build does not define its cuDNN flags, so they are read from the environment.
inline bool environment_flag(const char* name, bool by_default) {
  const char* const value = std::getenv(name);
  if (!value || !*value) return by_default;
  return std::string_view("1tTyY").find(*value) != std::string_view::npos;
}

}  // namespace nvgpu
