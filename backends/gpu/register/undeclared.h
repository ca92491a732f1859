#pragma once

// For kernels that only a CUDA build of Paddle has, and whose declarations its wheel leaves out.
// Their parameters are those of the op in Paddle's yaml files, and only tests can check them.

#include "backends/gpu/register/kernel.h"

#define NVGPU_UNDECLARED_KERNEL(name, Function, ...) \
  NVGPU_REGISTER_UNDECLARED(name, Function, kDense, __VA_ARGS__)
#define NVGPU_UNDECLARED_VIEW_KERNEL(name, Function, ...) \
  NVGPU_REGISTER_UNDECLARED(name, Function, kAny, __VA_ARGS__)

#define NVGPU_REGISTER_UNDECLARED(name, Function, strides, ...)                                   \
  namespace nvgpu {                                                                               \
  static void configure_##name(const phi::KernelKey&, phi::Kernel*);                              \
  static KernelRecord record_##name(#name, Strides::strides, {__VA_ARGS__},                       \
                                    Entry<Function, record_##name>::entries(), configure_##name); \
  }                                                                                               \
  void nvgpu::configure_##name([[maybe_unused]] const phi::KernelKey& kernel_key,                 \
                               [[maybe_unused]] phi::Kernel* kernel)

namespace nvgpu {

// [all other axes, the last], of a dense tensor.
inline View as_rows(const View& x) {
  require(x.rank() > 0, "a tensor of rows needs an axis");
  return x.reshape({x.shape.range(0, x.rank() - 1).product(), x.shape.back()});
}

inline View uploaded(Call& call, const std::vector<int64_t>& values) {
  return View::dense(call.upload(values.data(), values.size() * sizeof(int64_t)), DType::kInt64,
                     {static_cast<int64_t>(values.size())});
}

// For an attribute such as compute_dtype, which may be "default".
inline DType dtype_called(const std::string& name, DType otherwise) {
  if (name == "fp16" || name == "float16") return DType::kFloat16;
  if (name == "bf16" || name == "bfloat16") return DType::kBFloat16;
  return name == "fp32" ? DType::kFloat32 : otherwise;
}

// For an argument that chooses something that the kernel lacks.
inline void refuse_if(bool is_given, const char* argument) {
  if (is_given) fail(ErrorKind::kUnsupported, argument, " is not supported");
}

// For the braces: static graphs must know these outputs' dtypes.
inline void outputs_are(phi::Kernel* kernel, phi::DataType dtype,
                        std::initializer_list<int> outputs) {
  for (const int output : outputs) kernel->OutputAt(output).SetDataType(dtype);
}

}  // namespace nvgpu
