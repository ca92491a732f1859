// After each op, Paddle's check for NaN calls the CPU's check_numerics kernel on any tensor that is
// not CUDA's, and so would crash on ours. It does not go through the registry and has no hook. But
// the call crosses from one shared library to another, so its entry in the linker's table is
// pointed at a function that copies the tensor first.

#include "backends/gpu/register/cpu_route/nan_checks.h"

#include <link.h>

#include <string_view>

#include "backends/gpu/register/cpu_route/host_copies.h"
#include "backends/gpu/runtime/errors.h"
#include "kernels/primitives/base/capture.h"
#include "paddle/phi/backends/context_pool.h"
#include "paddle/phi/core/kernel_factory.h"

namespace nvgpu::cpu_route {
namespace {

constexpr const char* kOp = "check_numerics";
constexpr std::string_view kCaller = "/libpaddle.so";
constexpr std::string_view kKernels = "_ZN3phi19CheckNumericsKernelI";  // one for each dtype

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
  HostCopies copies(call, host, /*widens=*/false);
  check(host, *copies.input(&tensor), op, name, level, stack_limit, folder, counts, figures);
} catch (const Error& error) {
  throw_to_paddle(error, kOp);
}

// The loader has already added the library's address to those in its dynamic section.
template <class T>
T dynamic_entry(const ElfW(Dyn) * entries, int tag) {
  for (; entries->d_tag != DT_NULL; ++entries) {
    if (entries->d_tag == tag) return reinterpret_cast<T>(entries->d_un.d_ptr);
  }
  return {};
}

void redirect(uintptr_t base, const ElfW(Dyn) * entries) {
  // Such a table is read-only. That of Paddle's wheel is not.
  if (dynamic_entry<uintptr_t>(entries, DT_FLAGS) & DF_BIND_NOW) return;
  const auto* const calls = dynamic_entry<const ElfW(Rela)*>(entries, DT_JMPREL);
  const size_t count = dynamic_entry<uintptr_t>(entries, DT_PLTRELSZ) / sizeof *calls;
  const auto* const symbols = dynamic_entry<const ElfW(Sym)*>(entries, DT_SYMTAB);
  const auto* const names = dynamic_entry<const char*>(entries, DT_STRTAB);
  for (const auto* call = calls; call != calls + count; ++call) {
    const auto& symbol = symbols[ELF64_R_SYM(call->r_info)];
    if (symbol.st_shndx != SHN_UNDEF) continue;  // the library's own, as most are
    if (std::string_view(names + symbol.st_name).substr(0, kKernels.size()) != kKernels) continue;
    *reinterpret_cast<decltype(&check_numerics)*>(base + call->r_offset) = check_numerics;
  }
}

int visit_library(dl_phdr_info* library, size_t, void*) {
  if (std::string_view(library->dlpi_name).find(kCaller) == kCaller.npos) return 0;
  for (int i = 0; i < library->dlpi_phnum; ++i) {
    const auto& segment = library->dlpi_phdr[i];
    if (segment.p_type != PT_DYNAMIC) continue;
    redirect(library->dlpi_addr,
             reinterpret_cast<const ElfW(Dyn)*>(library->dlpi_addr + segment.p_vaddr));
  }
  return 1;
}

}  // namespace

void route_nan_checks() { dl_iterate_phdr(visit_library, nullptr); }

}  // namespace nvgpu::cpu_route
