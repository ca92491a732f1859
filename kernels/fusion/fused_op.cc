#include "kernels/fusion/job.h"
#include "kernels/primitives/copy.h"

namespace nvgpu::fusion {
namespace {

void check(const Group& group) {
  check_steps(group, kMostOperands);
  const bool has_anchor = group.anchor.kind != Anchor::Kind::kNone;
  const bool attends = group.anchor.kind == Anchor::Kind::kAttention;
  require(group.operands.size() >= (attends      ? 3
                                    : has_anchor ? 2
                                                 : 0) &&
              (!attends || group.steps.size() == 1),
          "the anchor lacks an operand, or has a step that it cannot take");
  require(!group.drops_axes || group.steps.back().reduces(), "only a reduction drops axes");
}

View allocate(const Job& job, const LateOutput& out) {
  const Dims& shape = job.shapes.back();
  if (!job.group.drops_axes) return out.allocate(shape);
  Dims kept = shape;
  const Dims axes = normalized_axes(job.group.steps.back(), shape.size());
  for (int i = axes.size() - 1; i >= 0; --i) kept.erase(axes[i]);
  return out.allocate(kept).reshape(shape);
}

Outcome try_anchored(const Job& job) {
  if (job.out.shape != job.anchor_shape || job.operands[0].empty() || job.operands[1].empty() ||
      gains_nothing_from_a_kernel(job)) {
    return Outcome::kUnsuited;
  }
  const Outcome outcome = try_depthwise(job);
  return outcome == Outcome::kUnsuited ? try_product(job) : outcome;
}

}  // namespace

const int kOperandLimit = kMostOperands, kNumberLimit = kMostNumbers;

void check_steps(const Group& group, int most_operands) {
  const bool has_anchor = group.anchor.kind != Anchor::Kind::kNone;
  int operands = 0, numbers = 0;
  require(!group.steps.empty(), "a group needs a step");
  for (size_t at = 0; at < group.steps.size(); ++at) {
    const Step& step = group.steps[at];
    const bool is_operand = step.kind == Step::Kind::kOperand;
    operands += is_operand, numbers += step.kind == Step::Kind::kNumber;
    const size_t count = step.arguments.size();
    if (step.kind == Step::Kind::kFormula) formula_named(step.formula);
    require(step.kind == Step::Kind::kFormula ? count >= 1 && count <= 3
                                              : count == (is_operand || step.reduces()),
            "step ", at, " cannot take ", count, " arguments");
    require(has_anchor ? !step.reduces() : step.kind != Step::Kind::kAnchor, "step ", at,
            " does not fit its group's anchor");
    for (const size_t argument : step.arguments) {
      require(argument < (is_operand ? group.operands.size() : at), "step ", at, " has no ",
              argument, " to read");
    }
  }
  require(operands <= most_operands && numbers <= kMostNumbers, "a group reads up to ",
          most_operands, " operands and ", kMostNumbers, " numbers, but got ", operands, " and ",
          numbers);
}

std::vector<View> Job::step_operands() const {
  std::vector<View> views;
  views.reserve(operands.size());
  for (const Step& step : group.steps) {
    if (step.kind == Step::Kind::kOperand) views.push_back(operands[step.arguments[0]]);
  }
  return views;
}

std::vector<float> Job::numbers() const {
  std::vector<float> values;
  for (const Step& step : group.steps) {
    if (step.kind == Step::Kind::kNumber) values.push_back(step.number);
  }
  return values;
}

Kernels::Key Job::key(std::initializer_list<int> choices) const {
  Kernels::Key key;
  key.reserve(1 + operands.size() + choices.size());
  key.push_back(ctx.device);
  for (const View& operand : operands) key.push_back(static_cast<int>(operand.dtype));
  key.insert(key.end(), choices);
  return key;
}

FusedOp::FusedOp(Group group) : group_(std::move(group)), kernels_(std::make_unique<Kernels>()) {
  check(group_);
}

FusedOp::~FusedOp() = default;

void FusedOp::run(Context& ctx, const std::vector<View>& tensors, const ConvPolicy& policy,
                  const LateOutput& out) const {
  Job job{ctx, group_, *kernels_, policy};
  job.operands.reserve(group_.operands.size());
  for (const Operand& each : group_.operands) job.operands.push_back(view_of(ctx, tensors, each));
  infer_shapes(job);
  job.out = allocate(job, out);
  if (job.out.empty()) return;
  if (group_.anchor.kind == Anchor::Kind::kAttention) return attend(job);

  Outcome outcome = Outcome::kUnsuited;
  if (group_.anchor.kind != Anchor::Kind::kNone) {
    outcome = try_anchored(job);
    if (outcome == Outcome::kDone) return;
    if (run_anchor_in_library(job, outcome == Outcome::kStillCompiling)) return;
  }
  if (outcome == Outcome::kUnsuited) outcome = try_rows(job);
  if (outcome == Outcome::kUnsuited) outcome = try_elementwise(job);
  if (outcome != Outcome::kDone) run_step_by_step(job);
}

}  // namespace nvgpu::fusion
