#include "backends/gpu/register/legacy_dtypes.h"

#include <algorithm>
#include <string_view>

#include "backends/gpu/register/call.h"
#include "paddle/phi/core/custom_kernel.h"
#include "paddle/phi/core/kernel_context.h"
#include "paddle/phi/core/tensor_utils.h"

namespace nvgpu {
namespace {

using phi::DataType;

// Every output of these and of their gradients has the dtype that it was registered with, if any.
constexpr std::string_view kOfOneDType[] = {"add",
                                            "batch_norm",
                                            "batch_norm_infer",
                                            "c_embedding",
                                            "divide",
                                            "fused_softmax_mask_upper_triangle",
                                            "grad_add",
                                            "legacy_matmul",
                                            "mish",
                                            "multiply",
                                            "repeat_interleave",
                                            "repeat_interleave_with_tensor_index",
                                            "subtract"};

// How many of a kernel's first outputs are sure to have the dtype that they were registered with.
size_t count_certain(std::string_view name, DataType dtype, size_t outputs) {
  constexpr std::string_view kSuffix = "_grad";
  const bool is_gradient =
      name.size() > kSuffix.size() && name.substr(name.size() - kSuffix.size()) == kSuffix;
  if (is_gradient) name.remove_suffix(kSuffix.size());
  if (std::count(std::begin(kOfOneDType), std::end(kOfOneDType), name)) return outputs;
  if (!is_gradient) return 0;
  if (dtype == DataType::FLOAT32 || dtype == DataType::FLOAT64) return outputs;
  // The later outputs may be the gradients of float32 parameters.
  return dtype == DataType::FLOAT16 || dtype == DataType::BFLOAT16 ? 1 : 0;
}

void correct(Tensor* out, DataType registered) {
  if (!out || registered == DataType::UNDEFINED) return;
  const DataType inferred = out->dtype();
  if (inferred == DataType::FLOAT32 || inferred == DataType::BOOL || inferred == DataType::INT32 ||
      inferred == DataType::INT64) {
    phi::DenseTensorUtils::GetMutableMeta(out)->dtype = registered;
  }
}

// Eager ops of Paddle 3 call the plain function, and so never come here.
phi::Kernel correcting(const phi::Kernel& kernel, size_t outputs) {
  const auto run = [kernel, outputs](phi::KernelContext* arguments) {
    for (size_t i = 0; i < outputs; ++i) {
      const auto [first, end] = arguments->OutputRangeAt(i);
      for (int at = first; at < end; ++at) {
        phi::TensorBase* const out = arguments->MutableOutputAt(at);
        if (out && Tensor::classof(out))
          correct(static_cast<Tensor*>(out), kernel.OutputAt(i).dtype);
      }
    }
    kernel(arguments);
  };
  phi::Kernel result(run, kernel.GetVariadicKernelFn<void*>());
  *result.mutable_args_def() = kernel.args_def();
  return result;
}

}  // namespace

void correct_legacy_dtypes() {
  for (auto& [name, kernels] : phi::CustomKernelMap::Instance().Kernels()) {
    for (auto& [key, kernel] : kernels) {
      const size_t outputs =
          count_certain(name, key.dtype(), kernel.args_def().output_defs().size());
      if (outputs > 0) kernel = correcting(kernel, outputs);
    }
  }
}

}  // namespace nvgpu
