#pragma once

// The headers that a generated kernel may include. cmake/embed.cmake lists them.

#include <vector>

namespace nvgpu::jit {

struct Header {
  const char *name, *text;
};

std::vector<Header> embedded_headers();

// The SHA-256 of their names and texts.
extern const char kHeadersDigest[];

}  // namespace nvgpu::jit
