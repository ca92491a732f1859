#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

namespace nvgpu {

// One per registered kernel, whatever its dtypes.
struct KernelRecord {
  explicit KernelRecord(const char* name);

  const char* const name;
  std::atomic<uint64_t> calls{0};
};

const std::vector<KernelRecord*>& kernel_records();

}  // namespace nvgpu
