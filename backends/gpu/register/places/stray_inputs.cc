// sources: ignore, since this wraps other kernels.

#include "backends/gpu/register/places/stray_inputs.h"

#include <deque>
#include <utility>

#include "backends/gpu/register/places/moving.h"
#include "paddle/phi/core/custom_kernel.h"
#include "paddle/phi/core/kernel_context.h"

namespace nvgpu::places {
namespace {

using phi::Backend;
using Tensor = phi::DenseTensor;

bool runs_on_host(Backend backend) { return backend == Backend::CPU || backend == Backend::ONEDNN; }

// The positions of the inputs that are not on the side where the kernel wants them.
std::vector<int> strays(const phi::Kernel& kernel, bool on_host,
                        const phi::KernelContext& arguments) {
  std::vector<int> found;
  const auto& inputs = kernel.args_def().input_defs();
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Backend wanted = inputs[i].backend;
    if (wanted == Backend::ALL_BACKEND || runs_on_host(wanted) != on_host) continue;
    for (auto [at, end] = arguments.InputRangeAt(i); at < end; ++at) {
      const phi::TensorBase* const input = arguments.MutableInputAt(at);
      if (!input || !Tensor::classof(input)) continue;
      const Tensor& tensor = *static_cast<const Tensor*>(input);
      if (has_elements(tensor) && is_on_host(tensor) != on_host) found.push_back(at);
    }
  }
  return found;
}

void run_on_copies(const phi::Kernel& kernel, bool on_host, phi::KernelContext arguments,
                   const std::vector<int>& positions) {
  const phi::Place place =
      on_host ? phi::CPUPlace() : arguments.GetDeviceContext<phi::DeviceContext>().GetPlace();
  std::deque<Tensor> originals, copies;
  for (const int at : positions) {
    const Tensor& original = originals.emplace_back(arguments.InputAt<Tensor>(at));
    arguments.UpdataInput(at, &copies.emplace_back(copied_to(place, original)));
  }

  // An op in place must find its output in its input's memory.
  std::vector<std::pair<Tensor*, const Tensor*>> in_place;
  for (size_t at = 0; at < arguments.OutputsSize(); ++at) {
    phi::TensorBase* const output = arguments.MutableOutputAt(at);
    if (!output || !Tensor::classof(output)) continue;
    Tensor* const out = static_cast<Tensor*>(output);
    for (size_t i = 0; i < originals.size(); ++i) {
      if (!out->IsSharedWith(originals[i])) continue;
      phi::DenseTensorMeta meta = out->meta();
      if (meta.offset != originals[i].meta().offset) continue;
      meta.offset = 0;
      out->ShareDataWith(Tensor(copies[i].Holder(), meta));
      in_place.emplace_back(out, &originals[i]);
    }
  }
  try {
    kernel(&arguments);
  } catch (...) {
    for (const auto& [out, original] : in_place) out->ShareDataWith(*original);
    throw;
  }
  for (const auto& [out, original] : in_place) put_back(out, *original);
}

// Static graphs call `run`, and eager ops `plain_function`.
void replace(phi::Kernel& kernel, const phi::KernelFn& run, void* plain_function) {
  phi::Kernel replacement(run, plain_function);
  *replacement.mutable_args_def() = kernel.args_def();
  replacement.get_kerneltype_forvar_fn_ = kernel.get_kerneltype_forvar_fn_;
  replacement.check_if_onednn_kernel_support_ = kernel.check_if_onednn_kernel_support_;
  kernel = std::move(replacement);
}

void wrap(phi::Kernel& kernel, bool on_host, void* plain_function) {
  const auto run = [kernel, on_host](phi::KernelContext* arguments) {
    const std::vector<int> positions = strays(kernel, on_host, *arguments);
    positions.empty() ? kernel(arguments) : run_on_copies(kernel, on_host, *arguments, positions);
  };
  replace(kernel, run, plain_function);
}

// Autograd adds a gradient to the one that a tensor has by calling the kernel of that one's place.
using Add = void (*)(const phi::DeviceContext&, const Tensor&, const Tensor&, Tensor*);
Add cpu_additions[static_cast<int>(phi::DataType::NUM_DATA_TYPES)];

template <int dtype>
void add_on_host(const phi::DeviceContext& context, const Tensor& x, const Tensor& y, Tensor* out) {
  if (!has_elements(y) || is_on_host(y)) return cpu_additions[dtype](context, x, y, out);
  cpu_additions[dtype](context, x, copied_to(phi::CPUPlace(), y), out);
}

template <int... dtypes>
Add add_on_host_for(int dtype, std::integer_sequence<int, dtypes...>) {
  constexpr Add kAll[] = {add_on_host<dtypes>...};
  return kAll[dtype];
}

void* plain_function_of(std::string_view op, const phi::KernelKey& key, const phi::Kernel& kernel) {
  if (op != "add" || key.backend() != Backend::CPU) return kernel.GetVariadicKernelFn<void*>();
  const int dtype = static_cast<int>(key.dtype());
  cpu_additions[dtype] = kernel.GetVariadicKernelFn<Add>();
  return reinterpret_cast<void*>(
      add_on_host_for(dtype, std::make_integer_sequence<int, std::size(cpu_additions)>()));
}

// A graph copies some of its variables to the device as it begins, and among them an optimizer's
// states, whose updates would go to the copies. So the variable itself moves.
void move_fed_variable(phi::Kernel& shadow_feed) {
  const auto run = [shadow_feed](phi::KernelContext* arguments) {
    shadow_feed(arguments);
    const Tensor &variable = arguments->InputAt<Tensor>(0),
                 &copy = *arguments->MutableOutputAt<Tensor>(0);
    if (is_on_host(variable) && !is_on_host(copy))
      const_cast<Tensor&>(variable).ShareDataWith(copy);
  };
  replace(shadow_feed, run, shadow_feed.GetVariadicKernelFn<void*>());
}

// These take their input from wherever it lies, whatever they declare.
bool moves_tensors(std::string_view op) {
  for (const std::string_view start :
       {"memcpy", "shadow_", "fetch", "feed", "save", "print", "sparse_coo_tensor"}) {
    if (op.substr(0, start.size()) == start) return true;
  }
  return false;
}

void wrap_each(phi::KernelNameMap& registry) {
  for (auto& [op, kernels] : registry) {
    if (moves_tensors(op)) continue;
    for (auto& [key, kernel] : kernels) {
      if (key.layout() == phi::DataLayout::STRIDED || kernel.args_def().input_defs().empty()) {
        continue;
      }
      wrap(kernel, runs_on_host(key.backend()), plain_function_of(op, key, kernel));
    }
  }
}

}  // namespace

void bring_stray_inputs() {
  wrap_each(phi::KernelFactory::Instance().kernels());
  wrap_each(phi::CustomKernelMap::Instance().Kernels());
  for (auto& [key, kernel] : phi::KernelFactory::Instance().kernels()["shadow_feed"]) {
    if (key.backend() == Backend::CUSTOM) move_fed_variable(kernel);
  }
}

}  // namespace nvgpu::places
