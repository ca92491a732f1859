#include "backends/gpu/bindings/bindings.h"
#include "backends/gpu/runtime/collective_callbacks.h"
#include "backends/gpu/runtime/transfer_batch.h"
#include "kernels/libraries/nccl.h"

namespace nvgpu {
namespace {

const Bindings bindings([](pybind11::module_& module) {
  module.def("nccl_version", nccl::version);
  module.def("take_sums_as_means", take_sums_as_means);
  module.def("begin_transfer_batch", begin_transfer_batch);
  module.def(
      "end_transfer_batch",
      [](int device, uintptr_t consumer) {
        end_transfer_batch(device, reinterpret_cast<cudaStream_t>(consumer));
      },
      pybind11::call_guard<pybind11::gil_scoped_release>());
});

}  // namespace
}  // namespace nvgpu
