#include <algorithm>

#include "headers/fusion/tiled_kernel.h"
#include "kernels/fusion/tiles/tiles.h"
#include "kernels/primitives/copy.h"

namespace nvgpu::fusion {
namespace {

bool follows_channels_last(const Job& job, const Dims& shape) {
  return std::any_of(job.operands.begin(), job.operands.end(), [&](const View& operand) {
    return shape.size() >= 4 && operand.shape == shape && shape[1] > 1 && operand.strides[1] == 1;
  });
}

std::vector<Store> allocate(const Job& job, const std::vector<Result>& results,
                            const Outputs& outputs) {
  std::vector<Store> stores;
  for (size_t index = 0; index < results.size(); ++index) {
    const std::vector<int>& steps = results[index].steps;
    Dims part;
    for (const int step : steps) part = broadcast_shapes(part, job.shapes[step]);
    const bool channels_last = follows_channels_last(job, part);
    if (steps.size() == 1) {
      stores.push_back({steps[0], allocate_result(job.ctx, outputs, index, results[index], part,
                                                  channels_last)});
      continue;
    }
    const int axis = normalize_axis(results[index].axis, part.size());
    const View whole = allocate_result(job.ctx, outputs, index, results[index],
                                       part.with(axis, part[axis] * steps.size()), channels_last);
    for (size_t i = 0; i < steps.size(); ++i) {
      stores.push_back({steps[i], whole.slice(axis, i * part[axis], part[axis])});
    }
  }
  return stores;
}

// With only the steps that this one needs.
void store_step_by_step(const Job& job, const Store& store) {
  std::vector<int> numbers(store.step + 1, -1);
  numbers[store.step] = 0;
  const auto reads_steps = [](const Step& step) { return step.kind != Step::Kind::kOperand; };
  for (int at = store.step; at >= 0; --at) {
    if (numbers[at] < 0 || !reads_steps(job.group.steps[at])) continue;
    for (const int argument : job.group.steps[at].arguments) numbers[argument] = 0;
  }
  Group needed{job.group.operands, {}, {}, store.target.dtype};
  for (int at = 0; at <= store.step; ++at) {
    if (numbers[at] < 0) continue;
    numbers[at] = needed.steps.size();
    Step& step = needed.steps.emplace_back(job.group.steps[at]);
    if (!reads_steps(step)) continue;
    for (int& argument : step.arguments) argument = numbers[argument];
  }
  Job part{job.ctx, needed, job.kernels, job.policy, job.operands};
  infer_shapes(part);
  part.out = store.target;
  run_step_by_step(part);
}

// A tile would fetch a sector for each element of such an operand, which takes longer than a copy.
void turn_transposed_operands(Context& ctx, TileLayout& layout) {
  constexpr int64_t kLeastElements = 1 << 18;
  for (View& operand : layout.operands) {
    const bool has_dense_columns = std::count(operand.strides.begin(), operand.strides.end(), 1);
    if (operand.strides.back() * size_of(operand.dtype) >= 2 * kPackBytes && has_dense_columns &&
        operand.numel() >= kLeastElements && operand.without_broadcast().shape == operand.shape) {
      operand = densified(ctx, operand);
    }
  }
}

}  // namespace

const TileLimits kTileLimits{kMostTileOperands, kMostNumbers, kMostTileResults, kMostTotals,
                             kLongestRow};

View allocate_result(Context& ctx, const Outputs& outputs, int index, const Result& result,
                     const Dims& shape, bool prefers_channels_last) {
  if (result.changes.empty())
    return outputs.allocate(index, shape, result.dtype, prefers_channels_last);
  const Dims seen = changed(ctx, View::dense(nullptr, result.dtype, shape), result.changes).shape;
  const auto& [kind, order] = result.changes[0];
  if (kind != ViewChange::Kind::kTranspose) {
    const bool keeps_channels =
        prefers_channels_last && seen.size() >= 4 && seen.range(0, 2) == shape.range(0, 2);
    return outputs.allocate(index, seen, result.dtype, keeps_channels).reshape(shape);
  }
  const View tensor = outputs.allocate(index, seen, result.dtype, false);
  Dims back = order;
  for (int axis = 0; axis < order.size(); ++axis) back[order[axis]] = axis;
  return tensor.permute(back);
}

TiledOp::TiledOp(Group group, std::vector<Result> results)
    : group_(std::move(group)),
      results_(std::move(results)),
      kernels_(std::make_unique<Kernels>()) {
  check_steps(group_, kMostTileOperands);
  int stores = 0;
  for (const Result& result : results_) {
    for (const size_t step : result.steps) {
      require(step < group_.steps.size(), "a result names step ", step, " of ",
              group_.steps.size());
    }
    stores += result.steps.size();
  }
  require(stores >= 1 && stores <= kMostTileResults, "a group has from 1 to ", kMostTileResults,
          " results, but got ", stores);
}

TiledOp::~TiledOp() = default;

void TiledOp::run(Context& ctx, const std::vector<View>& tensors, const Outputs& outputs) const {
  const ConvPolicy unused{};
  Job job{ctx, group_, *kernels_, unused};
  for (const Operand& each : group_.operands) job.operands.push_back(view_of(ctx, tensors, each));
  infer_shapes(job);
  const std::vector<Store> stores = allocate(job, results_, outputs);
  std::optional<TileLayout> layout = lay_out(job, stores);
  if (layout) turn_transposed_operands(ctx, *layout);
  if (layout && try_tiles(job, *layout)) return;
  for (const Store& store : stores) {
    if (!store.target.empty()) store_step_by_step(job, store);
  }
}

}  // namespace nvgpu::fusion
