// What Python cannot see of a tensor's memory.

#include "backends/gpu/bindings/python_tensors.h"

namespace nvgpu {
namespace {

bool may_leave_views(py::handle target, py::handle operand) {
  const Tensor *const x = plain_tensor(target), *const y = plain_tensor(operand);
  return y && device_of(x) >= 0 && x->dtype() != y->dtype() && x->Holder().use_count() > 1 &&
         is_floating(dtype_of(x->dtype()));
}

const Bindings bindings([](py::module_& module) {
  module.def("may_leave_views", may_leave_views,
             "Whether an op in place could promote a float tensor whose memory others share.");
});

}  // namespace
}  // namespace nvgpu
