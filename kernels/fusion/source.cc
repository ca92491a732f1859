#include "kernels/fusion/source.h"

#include <algorithm>

#include "headers/tensor/reach.h"
#include "kernels/primitives/base/index_width.h"
#include "kernels/primitives/copy.h"

namespace nvgpu::fusion {

std::string statements(const Group& group, const std::vector<int>& targets, const Leaf& leaf) {
  const int last = group.steps.size() - 1;
  std::vector<bool> is_needed(last + 1);
  for (const int target : targets) is_needed[target] = true;
  for (int at = last; at >= 0; --at) {
    if (!is_needed[at] || group.steps[at].kind != Step::Kind::kFormula) continue;
    for (const int argument : group.steps[at].arguments) is_needed[argument] = true;
  }

  std::string text;
  std::map<Step::Kind, int> counts;
  for (int at = 0; at <= last; ++at) {
    const Step& step = group.steps[at];
    const int ordinal = counts[step.kind]++;
    if (!is_needed[at]) continue;
    text += describe("  const float v", at, " = ");
    if (step.kind != Step::Kind::kFormula) {
      text += leaf(step, at, ordinal) + ";\n";
      continue;
    }
    text += "formula::" + step.formula;
    for (size_t i = 0; i < step.arguments.size(); ++i) {
      text += describe(i ? ", v" : "(v", step.arguments[i]);
    }
    text += ");\n";
  }
  return text;
}

std::string includes(const char* engine) {
  return describe("#include \"kernels/device/functors/formulas.cuh\"\n",
                  "#include \"kernels/device/fusion/", engine, ".cuh\"\n",
                  "using namespace nvgpu;\nusing namespace nvgpu::fusion;\n");
}

std::string constant(const char* name, int64_t value) {
  return describe("  static constexpr int ", name, " = ", value, ";\n");
}

std::string alias(const char* name, const std::string& type) {
  return describe("  using ", name, " = ", type, ";\n");
}

// With room for windows and tiles that reach past the end.
bool is_narrow(const View& view) {
  const Reach reach(view.shape, view.strides);
  return std::max(reach.high - reach.low, view.numel()) <= narrow_offset_limit() / 2;
}

Strided strided(const View& view) {
  Strided result{view.data, {}};
  for (int axis = 0; axis < 4; ++axis) {
    result.strides[axis] = view.shape[axis] == 1 ? 0 : view.strides[axis];
  }
  return result;
}

bool is_packed(const View& view, int lanes) {
  bool packed = view.strides[3] == 1 && view.shape[3] % lanes == 0 &&
                view.is_aligned_to(std::min(lanes * size_of(view.dtype), kPackBytes));
  for (int axis = 0; axis < 3; ++axis) {
    packed &= view.shape[axis] == 1 || view.strides[axis] % lanes == 0;
  }
  return packed;
}

View aligned_and_dense(Context& ctx, const View& view, DType dtype) {
  if (view.dtype == dtype && view.is_dense() && view.is_aligned_to(kPackBytes)) return view;
  const View dense = ctx.scratch(dtype, view.shape);
  copy(ctx, view, dense);
  return dense;
}

std::string access_type(DType dtype, bool packed) {
  return describe("fusion::Access<", jit::type_name(dtype), packed ? ", true>" : ", false>");
}

View with_channels_last(const Anchor& anchor, const View& view) {
  if (anchor.kind == Anchor::Kind::kMatmul) {
    return view.broadcast_to(join(Dims::filled(4 - view.rank(), 1), view.shape));
  }
  return anchor.channels_last ? view : view.move_axis(1, 3);
}

Window window_of(const Anchor& anchor, const View& x, const View& weight) {
  const Dims padding = leading_padding(anchor, x, weight);
  Window window;
  for (int d = 0; d < 2; ++d) {
    window.sizes[d] = x.shape[2 + d], window.padding[d] = padding[d];
    window.strides[d] = anchor.strides[d], window.dilations[d] = anchor.dilations[d];
  }
  return window;
}

EpilogueOf::EpilogueOf(const Job& job, int64_t part_columns) : job_(job) {
  const Anchor& anchor = job.group.anchor;
  int bit = 0;
  const auto describe_tensor = [&](const View& tensor) {
    const View view = with_channels_last(anchor, tensor.broadcast_to(job.out.shape));
    is_suitable_ &= is_narrow(view) && !is_complex(view.dtype);
    packing_ |= (part_columns % kLanes == 0 && is_packed(view, kLanes)) << bit++;
    return strided(view);
  };
  arguments_.out = describe_tensor(job.out);
  int operands = 0, numbers = 0;
  for (const Step& step : job.group.steps) {
    if (step.kind == Step::Kind::kNumber) arguments_.numbers[numbers++] = step.number;
    if (step.kind != Step::Kind::kOperand) continue;
    arguments_.operands[operands++] = describe_tensor(job.operands[step.arguments[0]]);
  }
}

std::string EpilogueOf::text() const {
  const int last = job_.group.steps.size() - 1;
  const std::string body = statements(job_.group, {last}, [](const Step& step, int, int ordinal) {
    if (step.kind == Step::Kind::kAnchor) return std::string("sum");
    return describe(step.kind == Step::Kind::kNumber ? "numbers[" : "operands[", ordinal, "]");
  });
  std::string accesses = access_type(job_.out.dtype, packing_ & 1);
  int bit = 0;
  for (const View& operand : job_.step_operands()) {
    accesses += ", " + access_type(operand.dtype, packing_ >> ++bit & 1);
  }
  return describe("struct Steps {\n",
                  "__device__ static float result(float sum, const float* operands, "
                  "const float* numbers) {\n",
                  body, "  return v", last, ";\n}\n};\n", "using Finish = Epilogue<Steps, ",
                  accesses, ">;\n");
}

}  // namespace nvgpu::fusion
