// A group's steps one at a time, for as long as it has no kernel of its own.

#include <algorithm>

#include "headers/fusion/fused_kernel.h"
#include "headers/math/min_max_kernel.h"
#include "headers/math/sum_kernel.h"
#include "kernels/device/functors/formulas.cuh"
#include "kernels/fusion/job.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/map.cuh"

namespace nvgpu::fusion {
namespace {

#define NVGPU_NAME(name, value) #name,
constexpr const char* kFormulaNames[] = {NVGPU_FORMULAS(NVGPU_NAME)};
#undef NVGPU_NAME

struct AnyFormula {
  static constexpr int kLanes = 2;
  int which;
  // An argument that is a number comes from here, and its tensor is ignored.
  bool is_number[3];
  float numbers[3];

  __device__ float operator()(float a, float b, float c) const {
    if (is_number[0]) a = numbers[0];
    if (is_number[1]) b = numbers[1];
    if (is_number[2]) c = numbers[2];
    int next = 0;
#define NVGPU_TRY(name, value) \
  if (which == next++) return formula::name(a, b, c);
    NVGPU_FORMULAS(NVGPU_TRY)
#undef NVGPU_TRY
    return 0;
  }
};

class StepByStep {
 public:
  explicit StepByStep(const Job& job)
      : job_(job), steps_(job.group.steps), values_(steps_.size()), last_reader_(steps_.size()) {
    for (size_t at = 0; at < steps_.size(); ++at) {
      if (steps_[at].kind == Step::Kind::kOperand) continue;
      for (const int argument : steps_[at].arguments) last_reader_[argument] = at;
    }
  }

  void run() {
    for (size_t at = 0; at < steps_.size(); ++at) {
      const Step& step = steps_[at];
      if (step.kind == Step::Kind::kFormula) apply(at);
      if (step.reduces()) reduce(at);
    }
    copy(job_.ctx, value_of(steps_.size() - 1), job_.out);
  }

 private:
  const View& value_of(int at) {
    const Step& step = steps_[at];
    OptionalView& value = values_[at];
    if (value) return *value;
    if (step.kind == Step::Kind::kNumber) {
      return *(value = constant(job_.ctx, step.number, DType::kFloat32).broadcast_to(step.shape));
    }
    const bool is_anchor = step.kind == Step::Kind::kAnchor;
    const View& stored = is_anchor ? *job_.anchor_result : job_.operands[step.arguments[0]];
    return *(value = converted(job_.ctx, stored, DType::kFloat32));
  }

  // A step writes over an earlier one that is no longer needed, so a long chain takes no memory.
  View room_for(size_t at) {
    if (at + 1 == steps_.size() && job_.out.dtype == DType::kFloat32) return job_.out;
    for (size_t earlier = 0; earlier < at; ++earlier) {
      if (steps_[earlier].kind <= Step::Kind::kNumber || !values_[earlier] ||
          last_reader_[earlier] > at || job_.shapes[earlier] != job_.shapes[at]) {
        continue;
      }
      last_reader_[earlier] = steps_.size();
      return *values_[earlier];
    }
    return job_.ctx.scratch(DType::kFloat32, job_.shapes[at]);
  }

  void apply(int at) {
    const std::vector<int>& arguments = steps_[at].arguments;
    AnyFormula op{formula_named(steps_[at].formula), {}, {}};
    OptionalView tensors[3], any;
    for (size_t i = 0; i < arguments.size(); ++i) {
      op.is_number[i] = steps_[arguments[i]].kind == Step::Kind::kNumber;
      op.numbers[i] = steps_[arguments[i]].number;
      if (!op.is_number[i]) any = tensors[i] = value_of(arguments[i]);
    }
    if (!any) any = value_of(arguments[0]);
    values_[at] = room_for(at);
    map_as<float, float, float, float>(job_.ctx, op, *values_[at], tensors[0].value_or(*any),
                                       tensors[1].value_or(*any), tensors[2].value_or(*any));
  }

  void reduce(int at) {
    const Step& step = steps_[at];
    const View x = value_of(step.arguments[0]);
    values_[at] = job_.ctx.scratch(DType::kFloat32, job_.shapes[at]);
    const auto op = step.kind == Step::Kind::kSum    ? ops::sum
                    : step.kind == Step::Kind::kMean ? ops::mean
                                                     : ops::max;
    op(job_.ctx, x, *values_[at]);
  }

  const Job& job_;
  const std::vector<Step>& steps_;
  std::vector<OptionalView> values_;
  std::vector<size_t> last_reader_;
};

}  // namespace

int formula_named(const std::string& name) {
  const auto found = std::find(std::begin(kFormulaNames), std::end(kFormulaNames), name);
  require(found != std::end(kFormulaNames), "there is no formula '", name, "'");
  return found - kFormulaNames;
}

void run_step_by_step(const Job& job) { StepByStep(job).run(); }

}  // namespace nvgpu::fusion
