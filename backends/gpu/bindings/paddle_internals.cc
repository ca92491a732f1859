#include "backends/gpu/bindings/python_tensors.h"
#include "backends/gpu/paddle_internals/hidden_order.h"
#include "backends/gpu/paddle_internals/nan_checks.h"
#include "backends/gpu/paddle_internals/trick.h"
#include "backends/gpu/runtime/lent_results.h"

namespace nvgpu {
namespace {

py::list tricks() {
  py::list found;
  for (const Trick* trick : Trick::all()) {
    found.append(py::make_tuple(trick->name, trick->purpose, trick->works()));
  }
  return found;
}

void settle(py::handle object) {
  if (const Tensor* const tensor = plain_tensor(object)) {
    hidden_order::settle(*tensor);
    LentResults::move_out(*tensor);
  }
}

bool is_order_hidden(py::handle object) {
  const Tensor* const tensor = plain_tensor(object);
  return tensor && hidden_order::is_hidden(*tensor);
}

const Bindings bindings([](py::module_& module) {
  module.def("tricks", tricks, "The name and purpose of each trick, and whether its check passed.");
  module.def("route_nan_checks", route_nan_checks, "Lets FLAGS_check_nan_inf be set.");
  module.def("allow_hidden_order", hidden_order::allow, "Lets activations stay channels-last.");
  module.def("settle", settle, "Makes a tensor's memory lie as its strides say, and stay there.");
  module.def("is_order_hidden", is_order_hidden, "Whether it does not lie so yet.");
  module.def("settled_count", hidden_order::settled_count, "How many blocks were reordered.");
});

}  // namespace
}  // namespace nvgpu
