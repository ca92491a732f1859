#include "backends/gpu/register/cpu_route/routes.h"

#include "backends/gpu/register/cpu_route/arguments.h"
#include "backends/gpu/register/cpu_route/exceptions.h"
#include "backends/gpu/register/cpu_route/run_on_host.h"
#include "backends/gpu/runtime/devices.h"
#include "backends/gpu/runtime/errors.h"
#include "paddle/common/flags.h"
#include "paddle/phi/core/custom_kernel.h"

COMMON_DECLARE_bool(enable_api_kernel_fallback);

namespace nvgpu::cpu_route {
namespace {

using phi::Backend;
using phi::DataType;

constexpr phi::DataLayout kDense = phi::DataLayout::ALL_LAYOUT;

void (*first_call_observer)(const Route&) = nullptr;

// A route's position is the slot of its entry point.
std::deque<Route>& all_routes() {
  static auto* const all = new std::deque<Route>;
  return *all;
}

// Looked up on each call, since Paddle's tables move their kernels as they grow.
const phi::Kernel& cpu_kernel_of(const Route& route) {
  return phi::KernelFactory::Instance().SelectKernel(route.op,
                                                     {Backend::CPU, kDense, route.cpu_dtype});
}

void run(Route& route, phi::KernelContext& arguments) {
  try {
    if (!FLAGS_enable_api_kernel_fallback) {
      fail(ErrorKind::kUnsupported, "there is no native kernel for ",
           phi::DataTypeToString(route.dtype),
           ", and FLAGS_enable_api_kernel_fallback=0 forbids running it on the CPU");
    }
    const phi::Kernel& cpu_kernel = cpu_kernel_of(route);
    if (route.calls.fetch_add(1) == 0 && first_call_observer) first_call_observer(route);
    run_on_host(route.op.c_str(), cpu_kernel, route.dtype != route.cpu_dtype, arguments);
  } catch (const Error& error) {
    throw_to_paddle(error, route.op.c_str());
  }
}

// What Paddle is told about the route's arguments.
phi::KernelArgsDef signature_of(const Route& route, const phi::Kernel& cpu_kernel, Backend device) {
  phi::KernelArgsDef signature = cpu_kernel.args_def();
  const bool widens = route.dtype != route.cpu_dtype;
  for (phi::TensorArgDef& input : signature.input_defs()) {
    // Were Paddle to move an input to the device first, an in-place op would update that copy.
    input.backend = Backend::ALL_BACKEND;
    if (input.dtype == route.cpu_dtype) input.dtype = route.dtype;
  }
  for (phi::TensorArgDef& output : signature.output_defs()) {
    output.backend = device;
    if (widens && output.dtype == route.cpu_dtype) output.dtype = DataType::UNDEFINED;
  }
  return signature;
}

void add_route(const std::string& op, const phi::KernelKey& key, DataType cpu_dtype,
               const phi::Kernel& cpu_kernel) {
  const int slot = all_routes().size();
  if (slot == usable_entry_points()) return;
  Route& route = all_routes().emplace_back(op, key.dtype(), cpu_dtype);
  phi::Kernel kernel([&route](phi::KernelContext* arguments) { run(route, *arguments); },
                     entry_point(slot));
  *kernel.mutable_args_def() = signature_of(route, cpu_kernel, key.backend());
  phi::CustomKernelMap::Instance().RegisterCustomKernel(op, key, kernel);
}

bool can_route(const phi::KernelKey& key, const phi::Kernel& kernel) {
  return key.backend() == Backend::CPU && key.layout() == kDense &&
         kernel.GetKernelRegisteredType() == phi::KernelRegisteredType::FUNCTION &&
         is_readable(kernel.args_def());
}

void add_routes(const std::string& op, const phi::KernelKeyMap& kernels, Backend device) {
  const phi::KernelNameMap& ours = phi::CustomKernelMap::Instance().GetMap();
  const auto add_if_missing = [&](DataType dtype, DataType cpu_dtype, const phi::Kernel& kernel) {
    const phi::KernelKey key(device, kDense, dtype);
    // Paddle has some kernels for every plugin. Those for views never serve a static graph.
    if (kernels.count({Backend::CUSTOM, kDense, dtype})) return;
    const auto found = ours.find(op);
    if (found == ours.end() || !found->second.count(key)) add_route(op, key, cpu_dtype, kernel);
  };
  for (const auto& [key, kernel] : kernels) {
    if (!can_route(key, kernel)) continue;
    add_if_missing(key.dtype(), key.dtype(), kernel);
    if (key.dtype() != DataType::FLOAT32 || !may_widen(op)) continue;
    if (!has_widenable_tensors(kernel.args_def())) continue;
    for (const DataType half : {DataType::FLOAT16, DataType::BFLOAT16}) {
      if (!kernels.count({Backend::CPU, kDense, half})) add_if_missing(half, key.dtype(), kernel);
    }
  }
}

}  // namespace

void enter(int slot, CallFrame& frame) {
  Route& route = all_routes()[slot];
  phi::KernelContext arguments = read_arguments(cpu_kernel_of(route).args_def(), frame);
  run(route, arguments);
}

void install() {
  const Backend device = paddle::experimental::StringToBackend(kDeviceType);
  for (const auto& [op, kernels] : phi::KernelFactory::Instance().kernels()) {
    if (!is_plumbing(op)) add_routes(op, kernels, device);
  }
}

const std::deque<Route>& routes() { return all_routes(); }

void observe_first_calls(void (*observer)(const Route&)) { first_call_observer = observer; }

}  // namespace nvgpu::cpu_route
