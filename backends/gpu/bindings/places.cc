// Questions about places that Python asks too often to answer them itself.

#include "backends/gpu/bindings/python_tensors.h"
#include "backends/gpu/register/places/moving.h"

namespace nvgpu {
namespace {

bool lie_apart(py::handle a, py::handle b) {
  const Tensor *const first = plain_tensor(a), *const second = plain_tensor(b);
  return first && second && first->place() != second->place();
}

py::list on_the_other_side(const py::list& tensors, bool of_the_host) {
  py::list found;
  for (const py::handle each : tensors) {
    const Tensor* const tensor = plain_tensor(each);
    if (!tensor || !places::has_elements(*tensor)) continue;
    if (places::is_on_host(*tensor) != of_the_host) found.append(each);
  }
  return found;
}

const Bindings bindings([](py::module_& module) {
  module.def("lie_apart", lie_apart, "Whether both are dense tensors with data, on two places.");
  module.def("on_the_other_side", on_the_other_side,
             "Those of a list's dense tensors that are on the device, or with False on the host.");
});

}  // namespace
}  // namespace nvgpu
