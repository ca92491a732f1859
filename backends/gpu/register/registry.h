#pragma once

#include <atomic>
#include <cstdint>
#include <typeinfo>
#include <vector>

#include "headers/dtype_sets.h"

namespace phi {
class Kernel;
class KernelContext;
class KernelKey;
}  // namespace phi

namespace nvgpu {

enum class Strides { kDense, kAny };

// One per registered kernel, whatever its dtypes. Making it registers the kernel with Paddle.
struct KernelRecord {
  // The two ways in which Paddle calls a kernel, and the types of its parameters.
  struct Entries {
    void* eager;
    void (*graph)(phi::KernelContext*);
    const std::type_info* const* parameters;
    size_t parameter_count;
  };
  using Configure = void (*)(const phi::KernelKey&, phi::Kernel*);

  KernelRecord(const char* name, Strides strides, DTypeSet dtypes, const Entries& entries,
               Configure configure);

  const char* const name;
  const Strides strides;
  std::atomic<uint64_t> calls{0};
};

const std::vector<KernelRecord*>& kernel_records();

}  // namespace nvgpu
