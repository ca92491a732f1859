#pragma once

// What takes NVRTC's place on the emulator: g++ makes a shared library of the same source.

#include "kernels/jit/source.h"

namespace nvgpu::jit::host_compiler {

// Everything but the source and the headers that the result depends on.
std::string identity();

Binary compile(const Source& source);

}  // namespace nvgpu::jit::host_compiler
