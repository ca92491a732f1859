#include "backends/gpu/bindings/python_tensors.h"
#include "backends/gpu/paddle_internals/autograd/mends.h"
#include "paddle/common/enforce.h"

namespace nvgpu {
namespace {

// It shares the tensor's memory and its history.
py::object to_python(const paddle::Tensor& tensor) {
  py::object object = new_tensor_object();
  *tensor_in(object) = tensor;
  return object;
}

void differentiate_linear_with(py::function rule) {
  autograd::differentiate_linear_with(
      [rule](auto& x, auto& weight, auto& dout, bool transposed, auto& results) {
        const py::gil_scoped_acquire gil;
        try {
          const py::tuple wanted = py::make_tuple(!!results[0], !!results[1], !!results[2]);
          const py::tuple found =
              rule(to_python(x), to_python(weight), to_python(dout), transposed, wanted);
          for (size_t i = 0; i < results.size(); ++i) {
            if (results[i]) *results[i] = *tensor_in(found[i]);
          }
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
