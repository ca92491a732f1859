#pragma once

// One run of a fused group, and the ways to do it.

#include <map>
#include <mutex>

#include "headers/fusion/fused_kernel.h"
#include "kernels/device/fusion/arguments.h"
#include "kernels/jit/elementwise.h"

namespace nvgpu::fusion {

// The forms of one group's kernel.
class Kernels {
 public:
  struct Form {
    const jit::Kernel* kernel = nullptr;
    std::optional<jit::Elementwise> loop;
  };
  // Everything that the source depends on, besides the group.
  using Key = std::vector<int>;

  // `make` fills in a form the first time that its key is seen.
  template <class Make>
  const Form& find(const Key& key, Make make) {
    const std::lock_guard lock(mutex_);
    Form& form = forms_[key];
    if (!form.kernel) make(form);
    return form;
  }

 private:
  std::mutex mutex_;
  std::map<Key, Form> forms_;
};

struct Job {
  Context& ctx;
  const Group& group;
  Kernels& kernels;
  const ConvPolicy& policy;
  std::vector<View> operands = {};
  // Of each step.
  std::vector<Dims> shapes = {};
  Dims anchor_shape = {};
  // Has the last step's shape.
  View out = {};
  // Set once a library has computed the anchor by itself.
  OptionalView anchor_result = {};

  // What the steps read, in their order.
  std::vector<View> step_operands() const;
  std::vector<float> numbers() const;

  // A key that holds the device and the dtypes, and then `choices`.
  Kernels::Key key(std::initializer_list<int> choices) const;

  // `generate` returns the jit::Source.
  template <class Generate>
  const jit::Kernel& kernel(const Kernels::Key& key, Generate generate) const {
    const auto make = [&](Kernels::Form& form) {
      form.kernel = &jit::Kernel::later(generate(), ctx.device);
    };
    return *kernels.find(key, make).kernel;
  }
};

// Of two forms of a kernel, the better one that is compiled. Other sizes may want the other, so
// that is compiled too.
template <class Form, class KernelFor>
std::optional<Form> ready_form(const Form& best, const Form& other, KernelFor kernel_for) {
  const bool has_best = kernel_for(best).is_ready();
  const bool has_other = kernel_for(other).is_ready(jit::background::Need::kLater);
  return has_best ? best : has_other ? std::optional(other) : std::nullopt;
}

// fused_op.cc: throws if they are malformed.
void check_steps(const Group& group, int most_operands);

// shapes.cc
View changed(Context& ctx, View view, const std::vector<ViewChange>& changes);
void infer_shapes(Job& job);
// What all the steps broadcast to, if they do.
std::optional<Dims> common_shape(const Job& job);
Dims normalized_axes(const Step& reduction, int rank);
// Before the first row and column.
Dims leading_padding(const Anchor& anchor, const View& x, const View& weight);

// The generated kernels. Only kDone has written anything.
enum class Outcome { kDone, kStillCompiling, kUnsuited };
Outcome try_product(const Job& job);
Outcome try_depthwise(const Job& job);
Outcome try_rows(const Job& job);
Outcome try_elementwise(const Job& job);

void attend(const Job& job);

// library_anchors.cc: the anchor by itself. It may go straight into `job.out`, and returns true if
// that has completed the group. `is_stopgap` avoids the plans that are slow to make.
bool run_anchor_in_library(Job& job, bool is_stopgap);
// A product of a few terms with nothing but a bias. The library gives it eager mode's digits.
bool gains_nothing_from_a_kernel(const Job& job);

// fused_kernel.cu: one precompiled kernel for each step.
void run_step_by_step(const Job& job);
int formula_named(const std::string& name);

}  // namespace nvgpu::fusion
