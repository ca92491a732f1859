#include "headers/flags.h"

#include "backends/gpu/bindings/bindings.h"

namespace nvgpu {
namespace {

const Bindings bindings([](pybind11::module_& module) {
  module.def("environment_flag", environment_flag, "A switch, read as the kernels read it.");
});

}  // namespace
}  // namespace nvgpu
