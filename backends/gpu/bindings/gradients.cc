// Clipping, decaying and clearing all of a model's gradients in one call from Python.

#include <map>
#include <unordered_set>
#include <utility>

#include "backends/gpu/bindings/python_tensors.h"
#include "backends/gpu/register/optim/postponed_zeros.h"
#include "headers/fault_record.h"
#include "headers/math/where_kernel.h"
#include "headers/optim/gradients_kernel.h"
#include "kernels/primitives/copy.h"

namespace nvgpu {
namespace {

// The elements in the order of memory, if they fill a range of it, as a channels-last tensor's do.
OptionalView in_memory_order(const View& x) {
  if (!x.is_dense() && x.strides != dense_strides_ordered_like(x.shape, x.strides)) return {};
  return View::dense(x.data, x.dtype, {x.numel()});
}

bool clip_by_global_norm(const py::list& gradients, double limit, double epsilon, py::handle norm) {
  const int device = device_of(plain_tensor(norm));
  if (device < 0) return false;
  const Tensor& result = *plain_tensor(norm);
  std::vector<View> tensors;
  tensors.reserve(gradients.size());
  std::unordered_set<const void*> seen;  // one launch must not scale a tensor twice
  for (const py::handle gradient : gradients) {
    const Tensor* const tensor = plain_tensor(gradient);
    if (!tensor || tensor->place() != result.place()) return false;
    const OptionalView flat = in_memory_order(view(*tensor));
    if (!flat || compute_dtype(flat->dtype) != DType::kFloat32) return false;
    if (!seen.insert(flat->data).second) return false;
    tensors.push_back(*flat);
  }
  Call call = call_on(device, "clip_by_global_norm");
  ops::clip_by_global_norm(call, tensors, limit, epsilon, view(result));
  call.finish();
  return true;
}

// Rows are (parameter, gradient, coefficient, result), and each result gets new memory.
bool add_weight_decay(const py::list& rows) {
  const auto tensor_at = [](py::handle row, int i) {
    return plain_tensor(py::cast<py::tuple>(row)[i]);
  };
  const int device = rows.empty() ? -1 : device_of(tensor_at(rows[0], 0));
  if (device < 0) return false;
  Call call = call_on(device, "weight_decay");
  std::vector<ops::DecayedGradient> gradients;
  gradients.reserve(rows.size());
  for (const py::handle row : rows) {
    const Tensor *const parameter = tensor_at(row, 0), *const grad = tensor_at(row, 1);
    if (device_of(parameter) != device || device_of(grad) != device) return false;
    const View weight = view(*parameter), given = view(*grad);
    if (weight.dtype != given.dtype || compute_dtype(weight.dtype) != DType::kFloat32) return false;
    const py::tuple items = py::cast<py::tuple>(row);
    paddle::Tensor* const holder = tensor_in(items[3]);
    if (!holder) return false;
    const auto result = std::make_shared<Tensor>();
    gradients.push_back({densified(call, weight), densified(call, given),
                         call.allocate(result.get(), weight.shape, weight.dtype),
                         items[2].cast<double>()});
    holder->set_impl(result);
  }
  ops::add_weight_decay(call, gradients);
  call.finish();
  return true;
}

// `result` is a new, empty tensor.
bool unless_faulted(py::handle model, bool keeps_values, py::handle result) {
  const Tensor* const tensor = plain_tensor(model);
  const int device = device_of(tensor);
  if (device < 0 || !tensor_in(result)) return false;
  Call call = call_on(device, "unless_faulted");
  const auto made = std::make_shared<Tensor>();
  const View out = call.allocate(made.get(), shape_of(*tensor), dtype_of(tensor->dtype()));
  const View all_clear = View::dense(call.faults->all_clear, DType::kBool, {});
  keeps_values ? ops::keep_where(call, all_clear, view(*tensor), out) : copy(call, all_clear, out);
  tensor_in(result)->set_impl(made);
  return true;
}

void zero_together(const py::function& clear) {
  std::vector<Tensor> tensors;
  std::vector<Tensor>* const previous = std::exchange(postponed_zeros, &tensors);
  const auto finish = [&] {
    postponed_zeros = previous;
    std::map<int, std::vector<View>> by_device;
    for (const Tensor& x : tensors) by_device[x.place().GetDeviceId()].push_back(view(x));
    for (const auto& [device, targets] : by_device) {
      Call call = call_on(device, "clear_grad");
      ops::zero_each(call, targets);
      call.finish();
    }
  };
  try {
    clear();
  } catch (...) {
    finish();
    throw;
  }
  finish();
}

const Bindings bindings([](py::module_& module) {
  module.def("clip_by_global_norm", clip_by_global_norm,
             "Clips in place and writes the norm, or returns False and changes nothing.");
  module.def("add_weight_decay", add_weight_decay,
             "Takes (parameter, gradient, coefficient, result) tuples and fills in the results, or "
             "returns False.");
  module.def("unless_faulted", unless_faulted,
             "Fills in a result with the model's values or with ones, but with zeros while a fault "
             "is waiting to be raised. Returns False unless the model is plain and on our device.");
  module.def("zero_together", zero_together,
             "Calls a function that only clears gradients, and merges its launches.");
});

}  // namespace
}  // namespace nvgpu
