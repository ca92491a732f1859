// Describes a group with reductions to kernels/device/fusion/rows.cuh.

#include <algorithm>

#include "kernels/fusion/source.h"

namespace nvgpu::fusion {
namespace {

// One block would take too long over a row, while others stood idle.
constexpr int64_t kLongRow = 1 << 15;
// A thread's elements: few while the GPU has room, and else enough to pay for the reductions.
constexpr int64_t kFewPerThread = 4, kManyPerThread = 16, kThreadsPerMultiprocessor = 2048;

// The shape that every reduction reads, and their axes counted in it. Nothing if they differ.
std::optional<std::pair<Dims, Dims>> common_rows(const Job& job) {
  const std::optional<Dims> whole = common_shape(job);
  if (!whole) return std::nullopt;
  std::optional<Dims> axes;
  for (const Step& step : job.group.steps) {
    if (!step.reduces()) continue;
    const Dims& read = job.shapes[step.arguments[0]];
    const Dims own = normalized_axes(step, read.size());
    if (read != *whole || (axes && *axes != own)) return std::nullopt;
    axes = own;
  }
  if (!axes) return std::nullopt;
  return std::pair(*whole, *axes);
}

// Three axes of rows and one of columns, if the views' axes merge into so few.
bool merge_axes(std::vector<View>& views, const Dims& reduced) {
  const Dims whole = views[0].shape;
  std::vector<View> merged(views.size());
  Dims shape;
  for (const bool of_columns : {false, true}) {
    const int first = shape.size();
    for (int axis = 0; axis < whole.size(); ++axis) {
      const bool is_reduced = std::count(reduced.begin(), reduced.end(), axis);
      if (is_reduced != of_columns || whole[axis] == 1) continue;
      bool continues = shape.size() > first;
      for (size_t i = 0; continues && i < views.size(); ++i) {
        continues = merged[i].strides.back() == views[i].strides[axis] * whole[axis];
      }
      continues ? void(shape.back() *= whole[axis]) : shape.push_back(whole[axis]);
      for (size_t i = 0; i < views.size(); ++i) {
        Dims& strides = merged[i].strides;
        continues ? void(strides.back() = views[i].strides[axis])
                  : strides.push_back(views[i].strides[axis]);
      }
    }
    const int wanted = of_columns ? 4 : 3;
    if (shape.size() > wanted) return false;
    for (; shape.size() < wanted; shape.push_back(1)) {
      for (View& view : merged) view.strides.push_back(0);
    }
  }
  for (size_t i = 0; i < views.size(); ++i) {
    views[i].shape = shape, views[i].strides = merged[i].strides;
  }
  return std::all_of(views.begin(), views.end(), is_narrow);
}

jit::Source generate(const Job& job) {
  const Leaf leaf = [&](const Step& step, int at, int ordinal) {
    if (step.reduces()) return describe("r", at);
    if (step.kind == Step::Kind::kNumber) return describe("numbers[", ordinal, "]");
    return describe("row.load<", jit::type_name(job.operands[step.arguments[0]].dtype), ">(",
                    ordinal, ", column)");
  };
  const auto term = [&](int at) {
    return describe("([&](int column) {\n", statements(job.group, {at}, leaf), "  return v", at,
                    ";\n});\n");
  };
  std::string body;
  int count = 0;
  for (const View& operand : job.step_operands()) {
    body += describe("row.prefetch<", jit::type_name(operand.dtype), ">(", count++, ");\n");
  }
  body += "await_earlier_kernels();\n";
  for (size_t at = 0; at < job.group.steps.size(); ++at) {
    const Step& step = job.group.steps[at];
    if (!step.reduces()) continue;
    const char* const name = step.kind == Step::Kind::kSum    ? "sum"
                             : step.kind == Step::Kind::kMean ? "mean"
                                                              : "max";
    body += describe("const float r", at, " = row.", name, term(step.arguments[0]));
  }
  body += describe("row.store<", jit::type_name(job.out.dtype), ">", term(job.shapes.size() - 1));
  return {describe(includes("rows"), "struct Steps {\n",
                   "__device__ static void run(const Row& row, const float* numbers) {\n", body,
                   "}\n};\n"),
          "rows_kernel<Steps>"};
}

}  // namespace

Outcome try_rows(const Job& job) {
  const auto found = job.anchor_result ? std::nullopt : common_rows(job);
  if (!found || found->first.product() == 0) return Outcome::kUnsuited;
  const auto& [whole, axes] = *found;
  const bool writes_rows = job.out.shape == whole;
  if (!writes_rows && job.out.shape != reduced_shape(whole, axes)) return Outcome::kUnsuited;
  std::vector<View> views = job.step_operands();
  views.push_back(job.out);
  for (View& view : views) view = view.broadcast_to(whole);
  if (!merge_axes(views, axes)) return Outcome::kUnsuited;
  const Dims& shape = views[0].shape;
  const int64_t rows = shape.range(0, 3).product(), columns = shape[3];
  if (columns > kLongRow && rows < job.ctx.sm_count) return Outcome::kUnsuited;

  const jit::Kernel& kernel = job.kernel(job.key({-2}), [&] { return generate(job); });
  if (!kernel.is_ready()) return Outcome::kStillCompiling;

  const bool has_room =
      whole.product() <= kFewPerThread * kThreadsPerMultiprocessor * job.ctx.sm_count;
  const int width =
      power_of_two_covering(std::max(ceil_div(columns, has_room ? kFewPerThread : kManyPerThread),
                                     std::min<int64_t>(ceil_div(columns, kLanes), kWarpSize)),
                            kMaxBlockSize);
  RowArguments pass{int(rows), int(columns),          writes_rows ? int(columns) : 1,
                    width,     FastDivisor(shape[1]), FastDivisor(shape[2]),
                    {}};
  pass.steps.out = strided(views.back());
  std::transform(views.begin(), views.end() - 1, pass.steps.operands, strided);
  const std::vector<float> numbers = job.numbers();
  std::copy(numbers.begin(), numbers.end(), pass.steps.numbers);
  const int threads = std::max(width, 4 * kWarpSize);
  void* arguments[] = {&pass};
  kernel.launch(job.ctx, {ceil_div(rows, threads / width), threads, 0, true}, arguments);
  return Outcome::kDone;
}

}  // namespace nvgpu::fusion
