#pragma once

#include <cuda_runtime_api.h>

// In place of __device__, for a function that many kernels of a file use. A GPU needs it inlined,
// but the emulator builds much sooner with one copy.
#ifdef NVGPU_EMULATOR
#define NVGPU_EMULATED_OUT_OF_LINE __attribute__((noinline))
#else
#define NVGPU_EMULATED_OUT_OF_LINE __device__
#endif
