// A copy between two tensors, as one launch and nothing else.

#include "backends/gpu/bindings/python_tensors.h"
#include "kernels/primitives/copy.h"

namespace nvgpu {
namespace {

bool copy_alike(py::handle target, py::handle source) {
  const Tensor *const to = plain_tensor(target), *const from = plain_tensor(source);
  const int device = device_of(to);
  if (device < 0 || device_of(from) != device) return false;
  if (to->dims() != from->dims() || to->dtype() != from->dtype()) return false;
  if (!to->meta().is_contiguous() || !from->meta().is_contiguous()) return false;
  Call call = call_on(device, "copy_");
  copy(call, view(*from), view(*to));
  call.finish();
  return true;
}

const Bindings bindings([](py::module_& module) {
  module.def("copy_alike", copy_alike,
             "Copies between dense tensors of one device, shape and dtype, or returns False.");
});

}  // namespace
}  // namespace nvgpu
