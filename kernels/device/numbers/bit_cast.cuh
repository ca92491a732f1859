#pragma once

#include <cuda_runtime_api.h>

#include <cstring>

namespace nvgpu {

template <class To, class From>
__host__ __device__ To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(static_cast<void*>(&to), &from, sizeof to);
  return to;
}

}  // namespace nvgpu
