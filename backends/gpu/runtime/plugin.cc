#include "backends/gpu/paddle_internals/autograd/mends.h"
#include "backends/gpu/paddle_internals/graph_mends.h"
#include "backends/gpu/paddle_internals/indices_elsewhere.h"
#include "backends/gpu/paddle_internals/nan_checks.h"
#include "backends/gpu/paddle_internals/numbers_from_arrays.h"
#include "backends/gpu/paddle_internals/outputs_elsewhere.h"
#include "backends/gpu/paddle_internals/program_ends.h"
#include "backends/gpu/paddle_internals/trick.h"
#include "backends/gpu/register/cpu_route/routes.h"
#include "backends/gpu/register/legacy_dtypes.h"
#include "backends/gpu/register/places/stray_inputs.h"
#include "backends/gpu/runtime/callbacks.h"
#include "headers/context.h"

// The loader calls this once it knows that the library fits this Paddle and this machine.
extern "C" __attribute__((visibility("default"))) void nvgpu_init_plugin(
    CustomRuntimeParams* params) {
  PADDLE_CUSTOM_RUNTIME_CHECK_VERSION(params);
  params->device_type = const_cast<char*>(nvgpu::kDeviceType);
  params->sub_device_type = const_cast<char*>(nvgpu::kEmulated ? "emulator" : "cuda");
  nvgpu::add_device_callbacks(*params->interface);
  nvgpu::add_memory_callbacks(*params->interface);
  nvgpu::add_profiler_callbacks(*params->interface);
  nvgpu::add_stream_callbacks(*params->interface);
  nvgpu::add_collective_callbacks(*params->interface);
  nvgpu::add_graph_callbacks(*params->interface);
  nvgpu::add_capture_guards(*params->interface);
  nvgpu::report_failed_tricks();
  nvgpu::keep_outputs_where_they_lie();
  nvgpu::bring_indices_along();
  nvgpu::autograd::give_unused_results_zeros();
  nvgpu::autograd::retain_python_layers();
  nvgpu::autograd::retain_softmax();
  nvgpu::autograd::sum_sparse_gradients();
  nvgpu::route_nan_checks_if_asked();
  nvgpu::correct_legacy_dtypes();
  nvgpu::correct_dequantize_kernel();
  nvgpu::protect_updated_tensors();
  nvgpu::keep_folded_relu();
  nvgpu::program_ends::watch();
  nvgpu::take_numbers_from_arrays();
  nvgpu::places::bring_stray_inputs();
  nvgpu::cpu_route::install();
}
