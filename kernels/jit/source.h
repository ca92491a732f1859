#pragma once

#include <string>

namespace nvgpu::jit {

struct Source {
  // CUDA C++, which may include the headers of kernels/device.
  std::string text;
  // What names a __global__ function at the end of the text, such as "scale<float>".
  std::string kernel;
};

// What a compiler makes of a source.
struct Binary {
  // The kernel's name in `code`, which is what cudaLibraryLoadData takes.
  std::string symbol, code;
};

}  // namespace nvgpu::jit
