#include "backends/gpu/register/registry.h"

namespace nvgpu {
namespace {

std::vector<KernelRecord*>& records() {
  static auto* const all = new std::vector<KernelRecord*>;
  return *all;
}

}  // namespace

KernelRecord::KernelRecord(const char* name) : name(name) { records().push_back(this); }

const std::vector<KernelRecord*>& kernel_records() { return records(); }

}  // namespace nvgpu
