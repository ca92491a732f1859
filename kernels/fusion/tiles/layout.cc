// Orders a group's axes as they lie in memory, and merges them into rows and columns.

#include <algorithm>
#include <numeric>

#include "kernels/fusion/tiles/tiles.h"
#include "kernels/primitives/base/index_width.h"

namespace nvgpu::fusion {
namespace {

// With room for a last block that reaches past the end.
int64_t most_elements() { return narrow_offset_limit() / 2; }

Dims padded(const Dims& shape, int rank) {
  return join(Dims::filled(rank - shape.size(), 1), shape);
}

bool is_along_rows(const Step& step, const Dims& whole) {
  return step.reduces() && step.axes == Dims{-1} && whole.back() <= kLongestRow;
}

// Whether every reduction reads all of `whole`, and no step reads a total.
bool has_suitable_reductions(const Job& job, const Dims& whole) {
  const std::vector<Step>& steps = job.group.steps;
  for (const Step& step : steps) {
    if (step.kind == Step::Kind::kMax && !is_along_rows(step, whole)) return false;
    if (step.reduces() && padded(job.shapes[step.arguments[0]], whole.size()) != whole)
      return false;
    if (step.kind == Step::Kind::kOperand) continue;
    for (const int argument : step.arguments) {
      if (steps[argument].reduces() && !is_along_rows(steps[argument], whole)) return false;
    }
  }
  return true;
}

// Outermost first, by the first view that has every element.
Dims memory_order(const std::vector<View*>& views, const Dims& whole, bool keeps_last) {
  Dims order = Dims::filled(whole.size(), 0);
  std::iota(order.begin(), order.end(), 0);
  for (const View* view : views) {
    if (view->without_broadcast().shape != whole) continue;
    std::stable_sort(order.begin(), order.end() - keeps_last,
                     [&](int64_t a, int64_t b) { return view->strides[a] > view->strides[b]; });
    break;
  }
  return order;
}

// Drops the axes of size 1, and joins those that every view steps through evenly.
void merge_axes(const std::vector<View*>& views, const Dims& order, bool keeps_last) {
  const Dims whole = views[0]->shape;
  std::vector<Dims> strides(views.size());
  Dims shape;
  for (const int64_t axis : order) {
    const bool stands_alone = keeps_last && axis == whole.size() - 1;
    if (whole[axis] == 1 && !stands_alone) continue;
    bool continues =
        !shape.empty() && !stands_alone && shape.back() * whole[axis] <= most_elements();
    for (size_t i = 0; continues && i < views.size(); ++i) {
      continues = strides[i].back() == views[i]->strides[axis] * whole[axis];
    }
    continues ? void(shape.back() *= whole[axis]) : shape.push_back(whole[axis]);
    for (size_t i = 0; i < views.size(); ++i) {
      const int64_t stride = whole[axis] == 1 ? 0 : views[i]->strides[axis];
      continues ? void(strides[i].back() = stride) : strides[i].push_back(stride);
    }
  }
  for (size_t i = 0; i < views.size(); ++i) {
    views[i]->shape = shape, views[i]->strides = strides[i];
    *views[i] = views[i]->at_least_1d();
  }
}

// Moves the rows' axes that `total` keeps to the front, and counts them.
int put_groups_first(const std::vector<View*>& views, const View total) {
  Dims order = Dims::filled(total.rank(), 0);
  std::iota(order.begin(), order.end(), 0);
  const auto end = std::stable_partition(order.begin(), order.end() - 1,
                                         [&](int64_t axis) { return total.strides[axis] != 0; });
  for (View* view : views) *view = view->permute(order);
  return end - order.begin();
}

bool fits(const std::vector<View*>& views) {
  const Dims& shape = views[0]->shape;
  const auto has_narrow_strides = [](const View* view) {
    return std::all_of(view->strides.begin(), view->strides.end(),
                       [](int64_t stride) { return std::abs(stride) <= narrow_offset_limit(); });
  };
  return shape.size() <= kRowAxes + 1 && shape.back() <= most_elements() &&
         shape.product() / shape.back() <= most_elements() &&
         std::all_of(views.begin(), views.end(), has_narrow_strides);
}

}  // namespace

std::optional<TileLayout> lay_out(const Job& job, const std::vector<Store>& stores) {
  const std::optional<Dims> common = common_shape(job);
  if (!common || common->product() == 0) return std::nullopt;
  const Dims whole = common->empty() ? Dims{1} : *common;
  if (!has_suitable_reductions(job, whole)) return std::nullopt;

  TileLayout layout{job.step_operands(), {}, {}, {}};
  for (const Step& step : job.group.steps) layout.reduces_rows |= is_along_rows(step, whole);
  bool keeps_last = layout.reduces_rows;
  for (const Store& store : stores) {
    const Step& step = job.group.steps[store.step];
    const Dims shape = padded(store.target.shape, std::max(whole.size(), store.target.rank()));
    if (step.reduces() && !is_along_rows(step, whole)) {
      if (shape != padded(job.shapes[store.step], whole.size())) return std::nullopt;
      layout.totals.push_back({store.step, store.target.reshape(shape)});
      if (shape != layout.totals[0].target.shape) return std::nullopt;
    } else {
      if (shape != whole && shape != whole.with(whole.size() - 1, 1)) return std::nullopt;
      keeps_last |= shape != whole;
      layout.results.push_back(store);
    }
  }
  if (layout.totals.size() > kMostTotals) return std::nullopt;

  std::vector<View*> views;
  for (Store& store : layout.results) views.push_back(&store.target);
  for (View& operand : layout.operands) views.push_back(&operand);
  for (Store& store : layout.totals) views.push_back(&store.target);
  for (View* view : views) *view = view->broadcast_to(whole);
  merge_axes(views, memory_order(views, whole, keeps_last), keeps_last);
  if (!layout.totals.empty()) layout.group_axes = put_groups_first(views, layout.totals[0].target);
  layout.shape = views[0]->shape;
  return fits(views) ? std::optional(std::move(layout)) : std::nullopt;
}

}  // namespace nvgpu::fusion
