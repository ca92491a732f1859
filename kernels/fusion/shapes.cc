// The shapes of a group's operands and steps, by Paddle's rules.

#include <algorithm>

#include "kernels/fusion/job.h"
#include "kernels/primitives/copy.h"

namespace nvgpu::fusion {
namespace {

Dims resolved(const Dims& wanted, const View& view) {
  Dims shape = wanted;
  int open = -1;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 0 && axis < view.rank()) shape[axis] = view.shape[axis];
    if (shape[axis] == -1) open = axis, shape[axis] = 1;
  }
  if (open >= 0 && shape.product() != 0) shape[open] = view.numel() / shape.product();
  require(shape.product() == view.numel(), "shape ", view.shape, " cannot become ", wanted);
  return shape;
}

View squeezed(View view, const Dims& axes) {
  Dims is_named = Dims::filled(std::max(view.rank(), 1), axes.empty());
  for (const int64_t axis : axes) is_named[normalize_axis(axis, view.rank())] = true;
  for (int axis = view.rank() - 1; axis >= 0; --axis) {
    if (is_named[axis] && view.shape[axis] == 1) view = view.select(axis, 0);
  }
  return view;
}

View changed(Context& ctx, const View& view, const ViewChange& change) {
  using Kind = ViewChange::Kind;
  const Dims& numbers = change.numbers;
  if (change.kind == Kind::kReshape) return reshaped(ctx, view, resolved(numbers, view));
  if (change.kind == Kind::kSqueeze) return squeezed(view, numbers);
  if (change.kind == Kind::kUnsqueeze) {
    return view.unsqueeze(normalize_axis(numbers[0], view.rank() + 1));
  }
  if (change.kind == Kind::kTranspose) {
    require(numbers.size() == view.rank(), "the order ", numbers, " does not fit shape ",
            view.shape);
    return view.permute(numbers);
  }

  const View whole = view.at_least_1d();
  const int axis = normalize_axis(numbers[0], whole.rank());
  const int64_t size = whole.shape[axis];
  const auto from_start = [&](int64_t position) { return position + (position < 0 ? size : 0); };
  if (change.kind == Kind::kFlatten) {
    const int end = normalize_axis(numbers[1], whole.rank()) + 1;
    require(axis < end, "axes ", numbers, " are not in order");
    const Dims before = join(whole.shape.range(0, axis), {whole.shape.range(axis, end).product()});
    return reshaped(ctx, whole, join(before, whole.shape.range(end, whole.rank())));
  }
  if (change.kind == Kind::kPart) {
    require(size % numbers[2] == 0, "axis ", axis, " of shape ", view.shape,
            " does not split into ", numbers[2], " equal parts");
    return whole.slice(axis, size / numbers[2] * numbers[1], size / numbers[2]);
  }
  if (change.kind == Kind::kSelect) {
    const int64_t position = from_start(numbers[1]);
    if (position < 0 || position >= size) {
      fail(ErrorKind::kOutOfRange, "axis ", axis, " of shape ", view.shape, " has no position ",
           numbers[1]);
    }
    return whole.select(axis, position);
  }
  const int64_t start = std::clamp<int64_t>(from_start(numbers[1]), 0, size);
  return whole.slice(axis, start, std::clamp(from_start(numbers[2]), start, size) - start);
}

int64_t window_size(const Anchor& anchor, const View& weight, int d) {
  return (weight.shape[2 + d] - 1) * anchor.dilations[d] + 1;
}

// Both ends together.
int64_t total_padding(const Anchor& anchor, const View& x, const View& weight, int d) {
  if (!anchor.padding.empty()) return anchor.padding[2 * d] + anchor.padding[2 * d + 1];
  const int64_t size = x.shape[2 + d], last = (size - 1) / anchor.strides[d] * anchor.strides[d];
  return std::max<int64_t>(last + window_size(anchor, weight, d) - size, 0);
}

Dims multiplied_shape(const View& x, const View& matrix) {
  require(x.rank() >= 1 && matrix.rank() == 2 && x.shape.back() == matrix.shape[0],
          "cannot multiply ", x.shape, " by ", matrix.shape);
  return x.shape.with(x.rank() - 1, matrix.shape[1]);
}

// Also broadcasts the operands to one batch and one number of heads.
Dims attended_shape(std::vector<View>& operands) {
  View &q = operands[0], &k = operands[1], &v = operands[2];
  require(q.rank() == 4 && k.rank() == 4 && v.rank() == 4 && q.shape[3] == k.shape[3] &&
              k.shape[2] == v.shape[2],
          "attention cannot join queries ", q.shape, ", keys ", k.shape, " and values ", v.shape);
  Dims scores{1, 1, q.shape[2], k.shape[2]};
  for (const View* view : {&q, &k, &v}) {
    scores = broadcast_shapes(scores, join(view->shape.range(0, 2), {1, 1}));
  }
  if (operands.size() > 3) {
    scores = broadcast_shapes(scores, operands[3].shape);
    require(scores.size() == 4 && scores[3] == k.shape[2], "a mask of shape ", operands[3].shape,
            " does not fit keys of shape ", k.shape);
    operands[3] = operands[3].broadcast_to(scores);
  }
  q = q.broadcast_to(scores.with(3, q.shape[3]));
  for (View* view : {&k, &v}) {
    *view = view->broadcast_to(join(scores.range(0, 2), view->shape.range(2, 4)));
  }
  return {scores[0], scores[2], scores[1], v.shape[3]};
}

Dims shape_of_anchor(Job& job) {
  switch (job.group.anchor.kind) {
    case Anchor::Kind::kNone: return {};
    case Anchor::Kind::kMatmul: return multiplied_shape(job.operands[0], job.operands[1]);
    case Anchor::Kind::kAttention: return attended_shape(job.operands);
    default: return convolved_shape(job.group.anchor, job.operands[0], job.operands[1]);
  }
}

}  // namespace

View changed(Context& ctx, View view, const std::vector<ViewChange>& changes) {
  for (const ViewChange& change : changes) view = changed(ctx, view, change);
  return view;
}

View view_of(Context& ctx, const std::vector<View>& tensors, const Operand& operand) {
  require(static_cast<size_t>(operand.tensor) < tensors.size(), "the group reads tensor ",
          operand.tensor, " of ", tensors.size());
  return changed(ctx, tensors[operand.tensor], operand.changes);
}

std::optional<Dims> common_shape(const Job& job) {
  Dims whole;
  for (const Dims& shape : job.shapes) {
    for (int i = 1; i <= shape.size(); ++i) {
      if (i > whole.size()) whole.insert(0, 1);
      int64_t& size = whole[whole.size() - i];
      const int64_t other = shape[shape.size() - i];
      if (size != 1 && other != 1 && size != other) return std::nullopt;
      if (size == 1) size = other;
    }
  }
  return whole;
}

void infer_shapes(Job& job) {
  job.anchor_shape = shape_of_anchor(job);
  job.shapes.reserve(job.group.steps.size());
  for (const Step& step : job.group.steps) {
    Dims& shape = job.shapes.emplace_back();
    if (step.kind == Step::Kind::kAnchor) {
      shape = job.anchor_shape;
    } else if (step.kind == Step::Kind::kOperand) {
      shape = job.operands[step.arguments[0]].shape;
    } else if (step.kind == Step::Kind::kNumber) {
      shape = step.shape;
    } else if (step.reduces()) {
      shape = job.shapes[step.arguments[0]];
      for (const int64_t axis : normalized_axes(step, shape.size())) shape[axis] = 1;
    } else {
      for (const int argument : step.arguments) {
        const Dims& other = job.shapes[argument];
        if (!other.empty()) shape = shape.empty() ? other : broadcast_shapes(shape, other);
      }
    }
  }
}

Dims normalized_axes(const Step& reduction, int rank) {
  Dims is_named = Dims::filled(std::max(rank, 1), reduction.axes.empty()), axes;
  for (const int64_t axis : reduction.axes) is_named[normalize_axis(axis, rank)] = true;
  for (int axis = 0; axis < rank; ++axis) {
    if (is_named[axis]) axes.push_back(axis);
  }
  return axes;
}

View with_channels_second(const Anchor& anchor, const View& image) {
  return anchor.channels_last ? image.move_axis(3, 1) : image;
}

Dims convolved_shape(const Anchor& anchor, const View& input, const View& weight) {
  const bool is_transposed = anchor.kind == Anchor::Kind::kTransposedConv;
  const bool has_ranks = input.rank() == 4 && weight.rank() == 4;
  const View x = has_ranks ? with_channels_second(anchor, input) : input;
  require(has_ranks && weight.shape[0] % anchor.groups == 0 &&
              x.shape[1] == (is_transposed ? weight.shape[0] : weight.shape[1] * anchor.groups),
          "a convolution's weight of shape ", weight.shape, " in ", anchor.groups,
          " groups does not fit an input of shape ", input.shape);
  Dims sizes;
  for (int d = 0; d < 2; ++d) {
    if (is_transposed) {
      sizes.push_back(x.shape[2 + d] * weight.shape[2 + d]);
      continue;
    }
    const int64_t room =
        x.shape[2 + d] + total_padding(anchor, x, weight, d) - window_size(anchor, weight, d);
    // Paddle's division rounds towards zero, so a window may stick out by less than a stride.
    sizes.push_back(x.shape[2 + d] == 0 ? 0 : room / anchor.strides[d] + 1);
    require(sizes.back() > 0 || x.empty(), "an input of shape ", input.shape,
            " is smaller than the window of a convolution's weight of shape ", weight.shape);
  }
  const int64_t channels = weight.shape[is_transposed];
  return anchor.channels_last ? Dims{x.shape[0], sizes[0], sizes[1], channels}
                              : Dims{x.shape[0], channels, sizes[0], sizes[1]};
}

Convolution convolution_of(const Anchor& anchor, const View& x, const View& weight,
                           const ConvPolicy& policy) {
  return {anchor.strides, leading_padding(anchor, x, weight), anchor.dilations, anchor.groups,
          policy};
}

Dims leading_padding(const Anchor& anchor, const View& x, const View& weight) {
  if (!anchor.padding.empty()) return {anchor.padding[0], anchor.padding[2]};
  return {total_padding(anchor, x, weight, 0) / 2, total_padding(anchor, x, weight, 1) / 2};
}

}  // namespace nvgpu::fusion
