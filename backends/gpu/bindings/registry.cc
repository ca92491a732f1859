#include "backends/gpu/register/registry.h"

#include <map>

#include "backends/gpu/bindings/bindings.h"

namespace nvgpu {
namespace {

std::map<std::string, uint64_t> kernel_calls() {
  std::map<std::string, uint64_t> calls;
  for (const KernelRecord* record : kernel_records()) calls[record->name] = record->calls;
  return calls;
}

const Bindings bindings([](pybind11::module_& module) {
  module.def("kernel_calls", kernel_calls, "Each native kernel's name, and how often it has run.");
});

}  // namespace
}  // namespace nvgpu
