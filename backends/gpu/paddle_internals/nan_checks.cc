// After each op, Paddle's check for NaN calls the CPU's check_numerics kernel on any tensor that is
// not CUDA's, and so would crash on ours. It does not go through the registry and has no hook. But
// the call crosses from one shared library to another, so its entry in the linker's table is
// pointed at a function that copies the tensor first.

#include "backends/gpu/paddle_internals/nan_checks.h"

#include "backends/gpu/paddle_internals/redirection.h"
#include "backends/gpu/paddle_internals/trick.h"
#include "backends/gpu/register/cpu_route/host_copies.h"
#include "backends/gpu/runtime/errors.h"
#include "kernels/primitives/base/capture.h"
#include "paddle/common/flags.h"
#include "paddle/phi/backends/context_pool.h"
#include "paddle/phi/core/kernel_factory.h"

COMMON_DECLARE_bool(check_nan_inf);

namespace nvgpu {
namespace {

constexpr const char* kOp = "check_numerics";

// Despite its type, `context` is that of the tensor's place.
void check_numerics(const phi::DeviceContext& context, const Tensor& tensor, const std::string& op,
                    const std::string& name, int level, int stack_limit, const std::string& folder,
                    Tensor* counts, Tensor* figures) try {
  const phi::Kernel& kernel = phi::KernelFactory::Instance().SelectKernel(
      kOp, {phi::Backend::CPU, phi::DataLayout::ALL_LAYOUT, tensor.dtype()});
  const auto check = kernel.GetVariadicKernelFn<decltype(&check_numerics)>();
  if (tensor.place().GetType() != phi::AllocationType::CUSTOM) {
    return check(context, tensor, op, name, level, stack_limit, folder, counts, figures);
  }
  const auto& host =
      *static_cast<const phi::CPUContext*>(phi::DeviceContextPool::Instance().Get(phi::CPUPlace()));
  Call call(static_cast<const phi::CustomContext&>(context), kOp);
  refuse_capture(call.stream, "FLAGS_check_nan_inf reads each result on the host");
  cpu_route::HostCopies copies(call, host, /*widens=*/false);
  check(host, *copies.input(&tensor), op, name, level, stack_limit, folder, counts, figures);
} catch (const Error& error) {
  throw_to_paddle(error, kOp);
}

// There is one for each dtype.
std::vector<void**> calls() {
  return imports_starting_with("libpaddle.so", "_ZN3phi19CheckNumericsKernelI");
}

const Trick trick("nan_checks", "lets FLAGS_check_nan_inf read the device's tensors",
                  [] { return !calls().empty(); });

}  // namespace

void route_nan_checks() {
  for (void** const entry : calls()) *entry = reinterpret_cast<void*>(check_numerics);
}

void route_nan_checks_if_asked() {
  if (FLAGS_check_nan_inf) route_nan_checks();
}

}  // namespace nvgpu
