#include <numeric>

#include "backends/gpu/runtime/callbacks.h"
#include "backends/gpu/runtime/index_faults.h"
#include "kernels/primitives/base/recording.h"
#include "paddle/phi/backends/device_base.h"

namespace nvgpu {
namespace {

void count_devices(size_t* count) { *count = device_count(); }
void list_devices(size_t* devices) { std::iota(devices, devices + device_count(), 0); }
void set_device(C_Device device) {
  select_device(device->id);
  clear_fault_that_a_graph_raised(device->id);  // each run of a graph starts here
}
void get_device(C_Device device) { device->id = current_device(); }

void synchronize_device(C_Device device) {
  const DeviceScope scope(device->id);
  const auto no_captures = Recording::hold_off_captures();
  check_cuda(cudaDeviceSynchronize(), "finish the device's work");
  raise_index_fault(device->id);
}

void get_properties(C_Device device, void* result) {
  const cudaDeviceProp& found = device_properties(device->id);
  *static_cast<phi::DeviceProp*>(result) =
      phi::DeviceProp(found.name, found.major, found.minor, found.totalGlobalMem,
                      found.multiProcessorCount, found.isMultiGpuBoard, found.integrated);
}

template <int cudaDeviceProp::* property>
void get_property(C_Device device, size_t* value) {
  *value = device_properties(device->id).*property;
}

void get_compute_capability(C_Device device, size_t* capability) {
  const cudaDeviceProp& found = device_properties(device->id);
  *capability = 10 * found.major + found.minor;
}

void get_max_grid(C_Device device, std::array<unsigned, 3>* grid) {
  std::copy_n(device_properties(device->id).maxGridSize, grid->size(), grid->begin());
}

template <cudaError_t (*query)(int*)>
void get_version(C_Device, size_t* version) {
  int found = 0;
  check_cuda(query(&found), "report its version");
  *version = found;
}

// Half types compute in float, so every GPU has them.
void is_supported(C_Device, bool* supported) { *supported = true; }

}  // namespace

void add_device_callbacks(C_DeviceInterface& interface) {
  interface.get_device_count = callback<count_devices>;
  interface.get_device_list = callback<list_devices>;
  interface.set_device = callback<set_device>;
  interface.get_device = callback<get_device>;
  interface.synchronize_device = callback<synchronize_device>;
  interface.get_device_properties = callback<get_properties>;
  interface.get_compute_capability = callback<get_compute_capability>;
  interface.get_multi_process = callback<get_property<&cudaDeviceProp::multiProcessorCount>>;
  interface.get_max_threads_per_mp =
      callback<get_property<&cudaDeviceProp::maxThreadsPerMultiProcessor>>;
  interface.get_max_threads_per_block = callback<get_property<&cudaDeviceProp::maxThreadsPerBlock>>;
  interface.get_max_grid_dim_size = callback<get_max_grid>;
  interface.get_runtime_version = callback<get_version<cudaRuntimeGetVersion>>;
  interface.get_driver_version = callback<get_version<cudaDriverGetVersion>>;
  interface.is_float16_supported = callback<is_supported>;
  interface.is_bfloat16_supported = callback<is_supported>;
}

}  // namespace nvgpu
