#include "backends/gpu/bindings/python_tensors.h"
#include "backends/gpu/paddle_internals/autograd/mends.h"
#include "paddle/common/enforce.h"

namespace nvgpu {
namespace {

// It shares the tensor's memory and its history.
py::object to_python(const paddle::Tensor& tensor) {
  py::object object = py::module_::import("paddle").attr("Tensor")();
  *tensor_in(object) = tensor;
  return object;
}

void differentiate_linear_with(py::function rule) {
  autograd::differentiate_linear_with([rule](auto& x, auto& weight, auto& dout, bool transposed) {
    const py::gil_scoped_acquire gil;
    try {
      const py::tuple found = rule(to_python(x), to_python(weight), to_python(dout), transposed);
      return std::array{*tensor_in(found[0]), *tensor_in(found[1]), *tensor_in(found[2])};
    } catch (const py::error_already_set& error) {  // which Paddle's pybind11 would not know
      PADDLE_THROW(common::errors::External("%s", error.what()));
    }
  });
}

const Bindings bindings([](py::module_& module) {
  module.def("differentiate_linear_with", differentiate_linear_with,
             "Sets how a backward pass that creates a graph computes linear_v2's gradients.");
});

}  // namespace
}  // namespace nvgpu
