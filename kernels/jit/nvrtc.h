#pragma once

// NVIDIA's run-time compiler, which needs no GPU and no toolkit.

#include "kernels/jit/source.h"

namespace nvgpu::jit::nvrtc {

// Opens it, and the library of built-in functions that it cannot find by itself inside a wheel.
// cuDNN compiles attention with whichever NVRTC is loaded, so this must come first there too.
void load();

// Everything but the source and the headers that the result depends on. An architecture is a
// compute capability, such as 90.
std::string identity(int architecture);

Binary compile(const Source& source, int architecture);

}  // namespace nvgpu::jit::nvrtc
