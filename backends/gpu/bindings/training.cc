// A training step's work on every parameter, in one call from Python. Paddle's own route to a
// kernel costs more host time for each tensor than the GPU needs to update a small one.

#include <algorithm>
#include <map>
#include <unordered_set>
#include <utility>

#include "backends/gpu/bindings/bindings.h"
#include "backends/gpu/register/optim/postponed_zeros.h"
#include "headers/optim/adam_kernel.h"
#include "headers/optim/gradients_kernel.h"
#include "headers/optim/sgd_kernel.h"
#include "kernels/primitives/copy.h"
#include "paddle/phi/backends/context_pool.h"
#include "paddle/utils/pybind.h"

namespace nvgpu {
namespace {

namespace py = pybind11;

// Null unless `object` is a paddle.Tensor.
paddle::Tensor* tensor_in(py::handle object) {
  static const py::handle type = py::object(py::module_::import("paddle").attr("Tensor")).release();
  if (!PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(type.ptr())))
    return nullptr;
  return &reinterpret_cast<paddle::pybind::TensorObject*>(object.ptr())->tensor;
}

// Null unless `object` is an ordinary tensor with data: not sparse, and not distributed.
const Tensor* plain_tensor(py::handle object) {
  const paddle::Tensor* const held = tensor_in(object);
  if (!held || !held->defined() || !held->is_dense_tensor()) return nullptr;
  const auto* const tensor = static_cast<const Tensor*>(held->impl().get());
  return tensor->initialized() ? tensor : nullptr;
}

// -1 for a tensor that is not ours.
int device_of(const Tensor* tensor) {
  if (!tensor) return -1;
  const phi::Place& place = tensor->place();
  return place == phi::CustomPlace(kDeviceType, place.GetDeviceId()) ? place.GetDeviceId() : -1;
}

Call call_on(int device, const char* op) {
  auto* context = phi::DeviceContextPool::Instance().Get(phi::CustomPlace(kDeviceType, device));
  return Call(static_cast<const phi::CustomContext&>(*context), op);
}

// Reads one parameter's tuple from left to right, and notes whether all of it suits our kernels.
class Row {
 public:
  Row(Call& call, const phi::Place& place, py::handle items)
      : call_(call), place_(place), items_(py::cast<py::tuple>(items)) {}
  bool suits() const { return suits_; }

  ops::Parameter parameter() {
    const View value = state(), grad = densified(call_, any_view());
    suits_ &= is_floating(value.dtype) && compute_dtype(grad.dtype) == compute_dtype(value.dtype);
    return {value, grad, any_view(), optional_state()};
  }
  View state() {
    const View result = any_view();
    suits_ &= result.is_dense();
    return result;
  }
  OptionalView optional_state() {
    if (!items_[next_].is_none()) return state();
    ++next_;
    return std::nullopt;
  }
  ops::BetaPowers powers(DType dtype) {
    const Tensor* const both[] = {plain_tensor(items_[next_]), plain_tensor(items_[next_ + 1])};
    for (const Tensor* power : both) {
      suits_ = suits_ && power && power->numel() == 1 && power->dtype() == paddle_dtype(dtype) &&
               power->place() == both[0]->place();
    }
    if (!suits_) return {};
    const bool on_host = both[0]->place().GetType() == phi::AllocationType::CPU;
    suits_ &= on_host || both[0]->place() == place_;
    return {const_cast<void*>(both[0]->data()), const_cast<void*>(both[1]->data()), on_host};
  }

 private:
  View any_view() {
    const Tensor* const tensor = plain_tensor(items_[next_++]);
    suits_ = suits_ && tensor && tensor->place() == place_;
    return suits_ ? view(*tensor) : View::dense(nullptr, DType::kFloat32, {0});
  }

  Call& call_;
  const phi::Place& place_;
  py::tuple items_;
  size_t next_ = 0;
  bool suits_ = true;
};

// Updates the rows that suit, on the device of the first. Returns the positions of the others.
template <class ReadSlot, class Update>
std::vector<size_t> update_rows(const char* op, const py::list& rows, ReadSlot read_slot,
                                Update update) {
  std::vector<size_t> declined;
  const int device = rows.empty() ? -1 : device_of(plain_tensor(py::cast<py::tuple>(rows[0])[0]));
  if (device < 0) {
    for (size_t i = 0; i < rows.size(); ++i) declined.push_back(i);
    return declined;
  }
  Call call = call_on(device, op);
  const phi::Place place = call.paddle().GetPlace();
  std::vector<decltype(read_slot(std::declval<Row&>()))> slots;
  slots.reserve(rows.size());
  std::unordered_set<const void*> seen;  // one launch must not update a parameter twice
  for (size_t i = 0; i < rows.size(); ++i) {
    Row row(call, place, rows[i]);
    slots.push_back(read_slot(row));
    if (row.suits() && seen.insert(slots.back().parameter.value.data).second) continue;
    slots.pop_back();
    declined.push_back(i);
  }
  update(call, slots);
  call.finish();
  return declined;
}

// Settings are floats wherever those of Paddle's kernels are, so that both round them alike.
std::vector<size_t> sgd(const py::list& rows) {
  return update_rows("sgd", rows, [](Row& row) { return ops::SgdSlot{row.parameter()}; }, ops::sgd);
}

std::vector<size_t> momentum(const py::list& rows, float mu, bool nesterov, float grad_scale,
                             float l2_decay) {
  return update_rows(
      "momentum", rows,
      [=](Row& row) { return ops::MomentumSlot{row.parameter(), row.state(), l2_decay}; },
      [=](Call& call, const auto& slots) { ops::momentum(call, slots, mu, nesterov, grad_scale); });
}

std::vector<size_t> adam(const py::list& rows, double beta1, double beta2, double epsilon,
                         float weight_decay, float rate_ratio) {
  const ops::AdamSettings settings{beta1, beta2, epsilon, true, {}, weight_decay, rate_ratio};
  const auto read_slot = [](Row& row) {
    const ops::Parameter parameter = row.parameter();
    return ops::AdamSlot{parameter, row.state(), row.state(), row.optional_state(),
                         row.powers(compute_dtype(parameter.value.dtype))};
  };
  return update_rows("adam", rows, read_slot,
                     [&](Call& call, const auto& slots) { ops::adam(call, slots, settings); });
}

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
  for (const py::handle gradient : gradients) {
    const Tensor* const tensor = plain_tensor(gradient);
    if (!tensor || tensor->place() != result.place()) return false;
    const OptionalView flat = in_memory_order(view(*tensor));
    if (!flat || compute_dtype(flat->dtype) != DType::kFloat32) return false;
    tensors.push_back(*flat);
  }
  Call call = call_on(device, "clip_by_global_norm");
  ops::clip_by_global_norm(call, tensors, limit, epsilon, view(result));
  call.finish();
  return true;
}

// Rows are (parameter, gradient, coefficient, result), and each result is a new, empty tensor.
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
  module.def("sgd", sgd,
             "Takes (parameter, gradient, rate, master) tuples, and returns the positions of those "
             "that it left to Paddle.");
  module.def("momentum", momentum, "As sgd, with the velocity after the master weight.");
  module.def("adam", adam, "As sgd, with three moments and two powers after the master weight.");
  module.def("clip_by_global_norm", clip_by_global_norm,
             "Clips in place and writes the norm, or returns False and changes nothing.");
  module.def("add_weight_decay", add_weight_decay,
             "Takes (parameter, gradient, coefficient, result) tuples and fills in the results, or "
             "returns False.");
  module.def("copy_alike", copy_alike,
             "Copies between dense tensors of one device, shape and dtype, or returns False.");
  module.def("zero_together", zero_together,
             "Calls a function that only clears gradients, and merges its launches.");
});

}  // namespace
}  // namespace nvgpu
