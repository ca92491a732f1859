#include "backends/gpu/bindings/bindings.h"
#include "backends/gpu/runtime/devices.h"
#include "backends/gpu/runtime/index_faults.h"
#include "kernels/primitives/base/cuda_status.h"

namespace nvgpu {
namespace {

namespace py = pybind11;
using namespace py::literals;

py::list devices() {
  py::list found;
  for (int device = 0; device < device_count(); ++device) {
    const cudaDeviceProp& properties = device_properties(device);
    found.append(py::dict("name"_a = properties.name,
                          "capability"_a = 10 * properties.major + properties.minor,
                          "memory"_a = properties.totalGlobalMem));
  }
  return found;
}

int driver_version() {
  int version = 0;
  check_cuda(cudaDriverGetVersion(&version), "report the driver's version");
  return version;
}

const Bindings bindings([](py::module_& module) {
  module.attr("emulated") = kEmulated;
  module.attr("cuda_version") = CUDART_VERSION;
  module.def("devices", devices);
  module.def("leave_faults_to_other_threads", leave_faults_to_other_threads);
  module.def("count_raised_faults", count_raised_faults);
  module.def("driver_version", driver_version);
});

}  // namespace
}  // namespace nvgpu
