#include "backends/gpu/register/registry.h"

#include "backends/gpu/register/call.h"
#include "paddle/phi/core/kernel_registry.h"

namespace nvgpu {
namespace {

std::vector<KernelRecord*>& records() {
  static auto* const all = new std::vector<KernelRecord*>;
  return *all;
}

}  // namespace

KernelRecord::KernelRecord(const char* name, Strides strides, DTypeSet dtypes,
                           const Entries& entries, Configure configure)
    : name(name), strides(strides) {
  records().push_back(this);
  std::vector<std::type_index> parameters{typeid(phi::CustomContext)};
  for (size_t i = 0; i < entries.parameter_count; ++i) {
    parameters.emplace_back(*entries.parameters[i]);
  }
  const phi::Backend device = paddle::experimental::StringToBackend(kDeviceType);
  for (int bit = 0; dtypes.bits >> bit != 0; ++bit) {
    const auto dtype = static_cast<DType>(bit);
    if (!dtypes.contains(dtype)) continue;
    for (const auto layout : {phi::DataLayout::ALL_LAYOUT, phi::DataLayout::STRIDED}) {
      if (layout == phi::DataLayout::STRIDED && strides == Strides::kDense) continue;
      const phi::KernelKey key(device, layout, paddle_dtype(dtype));
      phi::Kernel kernel(entries.graph, entries.eager);
      phi::SetKernelArgsDef(parameters, key, kernel.mutable_args_def());
      configure(key, &kernel);
      phi::CustomKernelMap::Instance().RegisterCustomKernel(name, key, kernel);
    }
  }
}

const std::vector<KernelRecord*>& kernel_records() { return records(); }

}  // namespace nvgpu
