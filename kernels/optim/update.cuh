#pragma once

// An optimizer is a rule for one element, with one argument for each of its state tensors:
//
//   template <class A>
//   struct Momentum : Rule<A, 1> {
//     A mu;
//     __device__ void operator()(A& weight, A grad, A& velocity) const { ... this->rate ... }
//   };
//
// update_each applies it to many parameters a launch, and looks after master weights.

#include <algorithm>
#include <vector>

#include "headers/optim/parameter.h"
#include "kernels/device/numbers/math.cuh"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/faults.cuh"
#include "kernels/primitives/tensor_batch.cuh"

namespace nvgpu {

template <class A, int kStateCount>
struct Rule {
  using Value = A;
  static constexpr int kStates = kStateCount;
  // The learning rate, filled in before prepare() runs.
  A rate;

  // Works out what all elements share. False skips the update.
  __device__ bool prepare() { return true; }
};

// The address of a one-element tensor's value as an A.
template <class A>
const A* device_number(Context& ctx, const View& view, const char* name) {
  require(view.numel() == 1, name, " must have one element, but has shape ", view.shape);
  return converted(ctx, view, kDType<A>).template as<A>();
}

// The same for a number that a kernel changes, and which therefore cannot be converted.
template <class A>
A* scalar_state(const View& state, const char* name) {
  require(state.numel() == 1 && state.dtype == kDType<A>, name, " must be one ", kDType<A>,
          ", but has shape ", state.shape, " and dtype ", state.dtype);
  return state.as<A>();
}

template <class Op>
struct UnlessFaulted : Op {
  AllClear all_clear;

  __device__ bool prepare() {
    const bool is_clear(all_clear);  // loaded beside the op's numbers, and not ahead of them
    return Op::prepare() && is_clear;
  }
};

// A batch that changes weights or an optimizer's state, and so does nothing after a fault.
template <class Op>
class StateBatch {
 public:
  explicit StateBatch(Context& ctx) : all_clear_(ctx), batch_(ctx) {}

  void add(const Op& op, const std::array<const View*, std::size(Op::kUses)>& operands) {
    batch_.add({op, all_clear_}, operands);
  }
  void flush() { batch_.flush(); }

 private:
  AllClear all_clear_;
  TensorBatch<UnlessFaulted<Op>> batch_;
};

template <class R, class Sequence = std::make_index_sequence<R::kStates>>
struct Update;

template <class R, size_t... I>
struct Update<R, std::index_sequence<I...>> {
  using Value = typename R::Value;
  static constexpr Use kUses[] = {Use::kWrite, Use::kRead, Use::kUpdate,
                                  (static_cast<void>(I), Use::kUpdate)...};
  R rule;
  const Value* learning_rate;

  __device__ bool prepare() {
    rule.rate = *learning_rate;
    return rule.prepare();
  }
  template <class... States>
  __device__ void operator()(Value& rounded, Value grad, Value& weight, States&... states) const {
    rule(weight, grad, states...);
    rounded = weight;
  }
};

// A rule's setting in its compute type: a number, a flag, or the address of a device number.
template <class A>
A setting(Context&, double value) {
  return value;
}
template <class A>
bool setting(Context&, bool flag) {
  return flag;
}
template <class A>
const A* setting(Context& ctx, const View& number) {
  return device_number<A>(ctx, number, "each scalar state");
}

template <class R>
class Updates {
  using A = typename R::Value;

 public:
  explicit Updates(Context& ctx) : ctx_(ctx), batch_(ctx) {}

  // The rule with these settings, which are in the order of its members.
  template <class... Settings>
  R rule(const Settings&... settings) const {
    return {{}, setting<A>(ctx_, settings)...};
  }

  // A state is null if the rule's settings leave it unused.
  void add(const R& rule, const ops::Parameter& parameter,
           const std::array<const View*, R::kStates>& states) {
    std::array<const View*, 3 + R::kStates> operands{parameter.master ? &parameter.value : nullptr,
                                                     &parameter.grad, &parameter.exact()};
    std::copy(states.begin(), states.end(), operands.end() - R::kStates);
    batch_.add({rule, device_number<A>(ctx_, parameter.learning_rate, "the learning rate")},
               operands);
  }
  void flush() { batch_.flush(); }

 private:
  Context& ctx_;
  StateBatch<Update<R>> batch_;
};

inline const View* if_present(const OptionalView& view) { return view ? &*view : nullptr; }

// Calls visit(A{}, chosen) for each compute type A, with the addresses of the items that have it.
template <class Item, class DTypeOf, class Visit>
void for_each_compute_type(const std::vector<Item>& items, DTypeOf dtype_of, Visit visit) {
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    std::vector<const Item*> chosen;
    for (const Item& item : items) {
      const bool is_double = dtype_of(item) == DType::kFloat64;
      if (is_double == (dtype == DType::kFloat64)) chosen.push_back(&item);
    }
    if (!chosen.empty()) dispatch<WideFloats>(dtype, [&](auto zero) { visit(zero, chosen); });
  }
}

template <class Slot>
DType parameter_dtype(const Slot& slot) {
  return slot.parameter.value.dtype;
}

// Calls add(updates, slot) for each slot, with the Updates<R<A>> of its compute type A.
template <template <class> class R, class Slot, class Add>
void update_each(Context& ctx, const std::vector<Slot>& slots, Add add) {
  for_each_compute_type(slots, parameter_dtype<Slot>, [&](auto zero, const auto& chosen) {
    Updates<R<decltype(zero)>> updates(ctx);
    for (const Slot* slot : chosen) add(updates, *slot);
    updates.flush();
  });
}

}  // namespace nvgpu
