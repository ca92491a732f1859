// A group with no reduction, on the engine of for_each.

#include <algorithm>

#include "kernels/fusion/source.h"

namespace nvgpu::fusion {

Outcome try_elementwise(const Job& job) {
  const std::vector<Step>& steps = job.group.steps;
  if (std::any_of(steps.begin(), steps.end(), [](const Step& step) { return step.reduces(); })) {
    return Outcome::kUnsuited;
  }
  std::vector<View> inputs = job.step_operands();
  if (job.anchor_result) inputs.push_back(*job.anchor_result);
  const std::vector<float> numbers = job.numbers();

  const int anchor_dtype = job.anchor_result ? static_cast<int>(job.anchor_result->dtype) : -1;
  const Kernels::Form& form = job.kernels.find(job.key({-3, anchor_dtype}), [&](auto& made) {
    const int last = steps.size() - 1;
    const std::string body = statements(job.group, {last}, [&](const Step& step, int, int ordinal) {
      if (step.kind == Step::Kind::kNumber) return describe("s", ordinal, ".real32");
      const int input = step.kind == Step::Kind::kAnchor ? inputs.size() - 1 : ordinal;
      return describe("convert<float>(x", input, ")");
    });
    std::vector<DType> dtypes;
    for (const View& input : inputs) dtypes.push_back(input.dtype);
    made.loop.emplace(describe(body, "  y0 = v", last, ";"), std::vector{job.out.dtype}, dtypes,
                      numbers.size());
    made.kernel = &jit::Kernel::later(made.loop->source(), job.ctx.device);
  });
  if (!form.kernel->is_ready()) return Outcome::kStillCompiling;
  form.loop->run(job.ctx, {job.out}, inputs, {numbers.begin(), numbers.end()}, form.kernel);
  return Outcome::kDone;
}

}  // namespace nvgpu::fusion
