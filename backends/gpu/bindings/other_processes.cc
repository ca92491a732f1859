// CUDA's handles, by which another process maps device memory.

#include <cuda.h>

#include "backends/gpu/bindings/python_tensors.h"
#include "backends/gpu/runtime/lent_results.h"
#include "kernels/libraries/shared_library.h"
#include "kernels/primitives/base/cuda_status.h"

namespace nvgpu {
namespace {

// A handle stands for all that one cudaMalloc gave.
char* start_of_allocation(char* address) {
  if (kEmulated) return address;
  CUdeviceptr start = 0;
  const CUresult status = NVGPU_FUNCTION(libraries::driver, cuMemGetAddressRange_v2)(
      &start, nullptr, reinterpret_cast<CUdeviceptr>(address));
  check_cuda(static_cast<cudaError_t>(status), "look up an address");
  return reinterpret_cast<char*>(start);
}

py::tuple handle_of(py::handle dense) {
  const Tensor& tensor = unwrap<Tensor>(dense, "DenseTensor");
  require(tensor.initialized() && tensor.numel() > 0 && device_of(&tensor) >= 0,
          "only a tensor with elements on the device has a handle for other processes");
  hidden_order::settle(tensor);
  LentResults::move_out(tensor);
  const Call call = call_on(device_of(&tensor), "share");
  check_cuda(cudaStreamSynchronize(call.stream), "finish the stream's work");
  char *const first = static_cast<char*>(declared_view(tensor).data), *const start =
                                                                          start_of_allocation(
                                                                              first);
  cudaIpcMemHandle_t handle;
  check_cuda(cudaIpcGetMemHandle(&handle, start), "share memory with another process");
  return py::make_tuple(py::bytes(handle.reserved, sizeof handle.reserved), first - start);
}

py::tuple open_handle(const std::string& bytes, int device) {
  cudaIpcMemHandle_t handle;
  require(bytes.size() == sizeof handle.reserved, "a handle has ", sizeof handle.reserved,
          " bytes, and this has ", bytes.size());
  memcpy(handle.reserved, bytes.data(), bytes.size());
  const DeviceScope scope(device);
  void* address = nullptr;
  check_cuda(cudaIpcOpenMemHandle(&address, handle, cudaIpcMemLazyEnablePeerAccess),
             "map a tensor of another process, which must still be running");
  return py::make_tuple(reinterpret_cast<uintptr_t>(address),
                        py::capsule(address, [](void* mapped) {
                          cudaDeviceSynchronize();
                          cudaIpcCloseMemHandle(mapped);
                        }));
}

const Bindings bindings([](py::module_& module) {
  module.def("handle_of", handle_of,
             "Waits for a DenseTensor's values. Returns a handle, and its offset in bytes.");
  module.def("open_handle", open_handle,
             "Returns the address, and an object that keeps it mapped.");
});

}  // namespace
}  // namespace nvgpu
