// An optimizer's step for all parameters in one call from Python.
//
// Each function takes one row for each parameter, and then the settings that all share. A row is
// the tuple (parameter, gradient, learning rate, master weight or None), followed by the other
// members of the optimizer's slot. The result lists the rows that it left to Paddle.

#include <numeric>
#include <unordered_set>

#include "backends/gpu/bindings/python_tensors.h"
#include "headers/optim/adam_kernel.h"
#include "headers/optim/adaptive_kernel.h"
#include "headers/optim/sgd_kernel.h"
#include "kernels/primitives/copy.h"

namespace nvgpu {
namespace {

using Positions = std::vector<size_t>;

// Reads a row from left to right, and notes whether all of it suits our kernels.
class Row {
 public:
  Row(Call& call, const phi::Place& place, py::handle items)
      : call_(call), place_(place), items_(py::cast<py::tuple>(items)) {}
  bool suits() const { return suits_; }

  ops::Parameter parameter() {
    ops::Parameter result{state(), any_view(), any_view(), optional_state()};
    const DType dtype = result.value.dtype;
    suits_ &= is_floating(dtype) && compute_dtype(result.grad.dtype) == compute_dtype(dtype) &&
              result.grad.shape == result.value.shape;
    if (suits_ && !result.grad.is_dense()) result.grad = densified(call_, result.grad);
    return result;
  }
  View state() {
    View result = any_view();
    suits_ &= result.is_dense();
    return result;
  }
  OptionalView optional_state() {
    if (!items_[next_].is_none()) return state();
    ++next_;
    return std::nullopt;
  }
  float number() { return items_[next_++].cast<float>(); }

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

// Calls update(call, slots) with the rows that suit, on the device of the first.
template <class Slot, class Update>
Positions update_rows(const char* op, const py::list& rows, Slot (*read)(Row&), Update update) {
  const int device = rows.empty() ? -1 : device_of(plain_tensor(py::cast<py::tuple>(rows[0])[0]));
  Positions declined(device < 0 ? rows.size() : 0);
  std::iota(declined.begin(), declined.end(), 0);
  if (device < 0) return declined;

  Call call = call_on(device, op);
  const phi::Place place = call.paddle().GetPlace();
  std::vector<Slot> slots;
  slots.reserve(rows.size());
  std::unordered_set<const void*> seen(rows.size());  // one launch must not update a tensor twice
  for (size_t i = 0; i < rows.size(); ++i) {
    Row row(call, place, rows[i]);
    slots.push_back(read(row));
    if (row.suits() && seen.insert(slots.back().parameter.value.data).second) continue;
    slots.pop_back();
    declined.push_back(i);
  }
  update(call, slots);
  call.finish();
  return declined;
}

// A slot that is a parameter and then this many states.
template <class Slot, size_t... I>
Slot read_slot(Row& row, std::index_sequence<I...>) {
  return {row.parameter(), (static_cast<void>(I), row.state())...};
}
template <class Slot, int kStates>
Slot with_states(Row& row) {
  return read_slot<Slot>(row, std::make_index_sequence<kStates>{});
}

ops::MomentumSlot momentum_slot(Row& row) { return {row.parameter(), row.state(), row.number()}; }

ops::RmsPropSlot rmsprop_slot(Row& row) {
  return {row.parameter(), row.state(), row.state(), row.optional_state()};
}

ops::AdamSlot adam_slot(Row& row) {
  return {
      row.parameter(), row.state(), row.state(), row.optional_state(), {row.state(), row.state()},
      row.number(),    row.number()};
}

// Settings are floats wherever those of Paddle's kernels are, so that both round them alike.

Positions sgd(const py::list& rows) {
  return update_rows("sgd", rows, with_states<ops::SgdSlot, 0>, ops::sgd);
}

Positions momentum(const py::list& rows, float mu, bool nesterov, float grad_scale) {
  return update_rows("momentum", rows, momentum_slot, [=](Call& call, const auto& slots) {
    ops::momentum(call, slots, mu, nesterov, grad_scale);
  });
}

Positions adam(const py::list& rows, double beta1, double beta2, double epsilon) {
  return update_rows("adam", rows, adam_slot, [=](Call& call, const auto& slots) {
    ops::adam(call, slots, {beta1, beta2, epsilon});
  });
}

Positions adagrad(const py::list& rows, float epsilon) {
  const auto update = [=](Call& call, const auto& slots) {
    ops::adagrad(call, slots, /*kept=*/1, /*added=*/1, epsilon);
  };
  return update_rows("adagrad", rows, with_states<ops::AdagradSlot, 1>, update);
}

Positions adadelta(const py::list& rows, float rho, float epsilon) {
  const auto update = [=](Call& call, const auto& slots) {
    ops::adadelta(call, slots, rho, epsilon);
  };
  return update_rows("adadelta", rows, with_states<ops::AdadeltaSlot, 2>, update);
}

Positions rmsprop(const py::list& rows, float rho, float momentum, float epsilon) {
  return update_rows("rmsprop", rows, rmsprop_slot, [=](Call& call, const auto& slots) {
    ops::rmsprop(call, slots, rho, momentum, epsilon);
  });
}

Positions adamax(const py::list& rows, double beta1, float beta2, float epsilon) {
  const auto update = [=](Call& call, const auto& slots) {
    ops::adamax(call, slots, {float(beta1), beta2, epsilon});
    ops::advance_beta1_powers(call, slots, beta1);
  };
  return update_rows("adamax", rows, with_states<ops::AdamaxSlot, 3>, update);
}

Positions nadam(const py::list& rows, float beta1, float beta2, float epsilon,
                float momentum_decay) {
  const auto update = [=](Call& call, const auto& slots) {
    ops::nadam(call, slots, {beta1, beta2, epsilon}, momentum_decay);
  };
  return update_rows("nadam", rows, with_states<ops::NadamSlot, 5>, update);
}

Positions radam(const py::list& rows, float beta1, float beta2, float epsilon) {
  const auto update = [=](Call& call, const auto& slots) {
    ops::radam(call, slots, {beta1, beta2, epsilon});
  };
  return update_rows("radam", rows, with_states<ops::RadamSlot, 5>, update);
}

const Bindings bindings([](py::module_& module) {
  module.def("sgd", sgd);
  module.def("momentum", momentum);
  module.def("adam", adam);
  module.def("adagrad", adagrad);
  module.def("adadelta", adadelta);
  module.def("rmsprop", rmsprop);
  module.def("adamax", adamax);
  module.def("nadam", nadam);
  module.def("radam", radam);
});

}  // namespace
}  // namespace nvgpu
