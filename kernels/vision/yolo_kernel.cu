#include "headers/vision/yolo_kernel.h"
#include "kernels/device/numbers/logistic.cuh"
#include "kernels/primitives/index_range.cuh"
#include "kernels/primitives/sum_to.h"
#include "kernels/vision/box.cuh"

namespace nvgpu {
namespace {

// Paddle's thresholds: a true box with a shorter side is padding, and one of less weight is absent.
constexpr double kLeastSide = 1e-6, kLeastWeight = 1e-5;
// Label smoothing moves 1 / classes of each target, but no more than one part in this many.
constexpr int kLeastSmoothingDivisor = 40;

enum Logit { kX, kY, kWidth, kHeight, kObject, kFirstClass };

// One anchor in one cell of one image.
struct Prediction {
  int64_t image, first_logit;
  int anchor, row, column;
};

template <class A>
struct Head {
  const A* x;
  const int* anchor_sizes;
  int anchors;
  int leading_channels;  // the predicted IoUs, if there are any
  int classes, rows, columns;
  A input_width, input_height, spread;

  Head(Context& ctx, const View& x, const YoloHead& head, int anchors)
      : x(elements_as<A>(ctx, x)),
        anchor_sizes(uploaded(ctx, head.anchors)),
        anchors(anchors),
        leading_channels(x.shape[1] - anchors * (kFirstClass + head.classes)),
        classes(head.classes),
        rows(x.shape[2]),
        columns(x.shape[3]),
        input_width(head.stride * columns),
        input_height(head.stride * rows),
        spread(head.spread) {}

  __device__ int64_t position(const Prediction& p, int channel) const {
    const int64_t channels = leading_channels + anchors * (kFirstClass + classes);
    return ((p.image * channels + channel) * rows + p.row) * columns + p.column;
  }

  __device__ Prediction prediction(int64_t i) const {
    const int64_t map = i / (rows * columns), image = map / anchors;
    const int cell = i - map * rows * columns;
    Prediction p{image, 0, static_cast<int>(map - image * anchors), cell / columns, cell % columns};
    p.first_logit = position(p, leading_channels + p.anchor * (kFirstClass + classes));
    return p;
  }

  __device__ int64_t place(const Prediction& p, int logit) const {
    return p.first_logit + int64_t{logit} * rows * columns;
  }
  __device__ A logit(const Prediction& p, int which) const { return x[place(p, which)]; }

  // Sizes and boxes are in shares of the image.
  __device__ A anchor_width(int anchor) const { return anchor_sizes[2 * anchor] / input_width; }
  __device__ A anchor_height(int anchor) const {
    return anchor_sizes[2 * anchor + 1] / input_height;
  }

  __device__ Box<A> box(const Prediction& p, int anchor) const {
    const auto in_cell = [&](int which) {
      return (logistic(logit(p, which)) - A(0.5)) * spread + A(0.5);
    };
    return Box<A>::around((p.column + in_cell(kX)) / columns, (p.row + in_cell(kY)) / rows,
                          exp(logit(p, kWidth)) * anchor_width(anchor),
                          exp(logit(p, kHeight)) * anchor_height(anchor));
  }
};

// A thread for each score. That of the first class also writes the box.
template <class A>
struct Decode {
  Head<A> head;
  const int32_t* image_sizes;
  A least_confidence, iou_weight;
  bool clip;
  Box<A>* boxes;
  A* scores;

  __device__ void operator()(int64_t i) const {
    const int64_t number = i / head.classes;
    const int label = i - number * head.classes;
    const Prediction p = head.prediction(number);
    A confidence = logistic(head.logit(p, kObject));
    if (head.leading_channels > 0) {
      confidence = pow(confidence, 1 - iou_weight) *
                   pow(logistic(head.x[head.position(p, p.anchor)]), iou_weight);
    }
    const bool dropped = confidence < least_confidence;
    scores[i] = dropped ? 0 : confidence * logistic(head.logit(p, kFirstClass + label));
    if (label == 0) boxes[number] = dropped ? Box<A>{} : in_pixels(p);
  }

  __device__ Box<A> in_pixels(const Prediction& p) const {
    const A height = image_sizes[2 * p.image], width = image_sizes[2 * p.image + 1];
    const Box<A> shares = head.box(p, p.anchor);
    const Box<A> box{shares.left * width, shares.top * height, shares.right * width,
                     shares.bottom * height};
    if (!clip) return box;
    return {fmax(box.left, A(0)), fmax(box.top, A(0)), fmin(box.right, width - 1),
            fmin(box.bottom, height - 1)};
  }
};

template <class A>
struct TrueBox {
  A x, y, width, height;

  __device__ bool exists() const { return !(width < A(kLeastSide) || height < A(kLeastSide)); }
};

// Finds the anchor whose shape is most like a true box's.
template <class A>
struct Match {
  Head<A> head;
  int all_anchors;
  const int* own_anchors;
  const TrueBox<A>* boxes;
  int32_t* matches;

  __device__ void operator()(int64_t i) const {
    const auto shape = Box<A>::around(0, 0, boxes[i].width, boxes[i].height);
    A most = 0;
    int best = 0;
    for (int anchor = 0; anchor < all_anchors; ++anchor) {
      const A overlap = shape.overlap(
          Box<A>::around(0, 0, head.anchor_width(anchor), head.anchor_height(anchor)), 0);
      if (overlap > most) most = overlap, best = anchor;
    }
    int own = boxes[i].exists() ? 0 : head.anchors;
    while (own < head.anchors && own_anchors[own] != best) ++own;
    matches[i] = own < head.anchors ? own : -1;
  }
};

// One prediction's share of the loss or, given `dloss`, its logits' gradients.
template <class A>
struct Loss {
  Match<A> truth;
  int boxes_per_image;
  const int64_t* labels;
  const A* weights;
  IndexRange classes;
  A ignored_overlap, smoothing;
  A *terms = nullptr, *objectness = nullptr;
  const A* dloss = nullptr;
  A* dx = nullptr;

  __device__ A term(const Prediction& p, int which, A weight, A value, A slope) const {
    if (dx) dx[truth.head.place(p, which)] += dloss[p.image] * weight * slope;
    return weight * value;
  }
  __device__ __attribute__((noinline)) A cross_entropy(const Prediction& p, int which, A target,
                                                       A weight) const {
    const A x = truth.head.logit(p, which);
    return term(p, which, weight, fmax(x, A(0)) - x * target + log1p(exp(-fabs(x))),
                logistic(x) - target);
  }
  __device__ A distance(const Prediction& p, int which, A target, A weight) const {
    const A x = truth.head.logit(p, which);
    return term(p, which, weight, fabs(x - target), x > target ? 1 : -1);
  }

  __device__ A as_object(const Prediction& p, const TrueBox<A>& box, int64_t label,
                         A weight) const {
    const Head<A>& head = truth.head;
    const int anchor = truth.own_anchors[p.anchor];
    const A boosted = (2 - box.width * box.height) * weight;  // small boxes count for more
    A total = cross_entropy(p, kX, box.x * head.columns - p.column, boosted) +
              cross_entropy(p, kY, box.y * head.rows - p.row, boosted) +
              distance(p, kWidth, log(box.width / head.anchor_width(anchor)), boosted) +
              distance(p, kHeight, log(box.height / head.anchor_height(anchor)), boosted);
    if (!classes.resolve(label)) return total;
    for (int c = 0; c < head.classes; ++c) {
      total += cross_entropy(p, kFirstClass + c, c == label ? 1 - smoothing : smoothing, weight);
    }
    return total;
  }

  __device__ static int cell_of(A share, int cells) {
    return fmin(fmax(share * cells, A(0)), A(cells - 1));
  }

  __device__ void operator()(int64_t i) const {
    const Head<A>& head = truth.head;
    const Prediction p = head.prediction(i);
    const Box<A> predicted = head.box(p, truth.own_anchors[p.anchor]);
    A total = 0, object = 0;
    bool matched = false, near_a_box = false;
    for (int64_t t = p.image * boxes_per_image; t < (p.image + 1) * boxes_per_image; ++t) {
      const TrueBox<A> box = truth.boxes[t];
      if (!box.exists()) continue;
      near_a_box |= predicted.overlap(Box<A>::around(box.x, box.y, box.width, box.height), 0) >
                    ignored_overlap;
      if (truth.matches[t] != p.anchor || cell_of(box.x, head.columns) != p.column ||
          cell_of(box.y, head.rows) != p.row) {
        continue;
      }
      matched = true;
      object = weights ? weights[t] : 1;
      total += as_object(p, box, labels[t], object);
    }
    if (near_a_box && !matched) object = -1;
    const bool present = object > A(kLeastWeight), ignored = object <= A(-0.5);
    if (!ignored) total += cross_entropy(p, kObject, present, present ? object : 1);
    if (terms) terms[i] = total, objectness[i] = object;
  }
};

template <class A>
Loss<A> matched_loss(Context& ctx, const View& x, const YoloHead& head, const YoloTruth& truth,
                     const View& matches) {
  const Match<A> match{{ctx, x, head, static_cast<int>(truth.own_anchors.size())},
                       static_cast<int>(head.anchors.size() / 2),
                       uploaded(ctx, truth.own_anchors),
                       reinterpret_cast<const TrueBox<A>*>(elements_as<A>(ctx, truth.boxes)),
                       matches.as<int32_t>()};
  for_range(ctx, matches.numel(), match);
  return {match,
          static_cast<int>(truth.boxes.shape[1]),
          elements_as<int64_t>(ctx, truth.labels),
          truth.weights ? elements_as<A>(ctx, *truth.weights) : nullptr,
          IndexRange::from_zero(ctx, head.classes),
          truth.ignored_overlap,
          truth.smooths_labels ? A(1) / std::max(head.classes, kLeastSmoothingDivisor) : 0};
}

}  // namespace

void ops::yolo_box(Context& ctx, const View& x, const View& image_sizes, const YoloHead& head,
                   const YoloDecoding& how, const View& boxes, const View& scores) {
  const View wide_boxes = wide_staging(ctx, boxes), wide_scores = wide_staging(ctx, scores);
  dispatch<BoxTypes>(wide_boxes.dtype, [&](auto zero) {
    using A = decltype(zero);
    for_range(ctx, scores.numel(),
              Decode<A>{{ctx, x, head, static_cast<int>(head.anchors.size() / 2)},
                        elements_as<int32_t>(ctx, image_sizes),
                        how.least_confidence,
                        how.iou_weight.value_or(0),
                        how.clip,
                        wide_boxes.as<Box<A>>(),
                        wide_scores.as<A>()});
  });
  copy(ctx, wide_boxes, boxes);
  copy(ctx, wide_scores, scores);
}

void ops::yolo_loss(Context& ctx, const View& x, const YoloHead& head, const YoloTruth& truth,
                    const View& loss, const View& objectness, const View& matches) {
  const View weights = wide_staging(ctx, objectness), totals = wide_staging(ctx, loss);
  const View terms = ctx.scratch(weights.dtype, weights.shape);
  dispatch<BoxTypes>(terms.dtype, [&](auto zero) {
    using A = decltype(zero);
    Loss<A> op = matched_loss<A>(ctx, x, head, truth, matches);
    op.terms = terms.as<A>(), op.objectness = weights.as<A>();
    for_range(ctx, terms.numel(), op);
  });
  sum_to(ctx, terms, totals.reshape({x.shape[0], 1, 1, 1}));
  copy(ctx, totals, loss);
  copy(ctx, weights, objectness);
}

void ops::yolo_loss_grad(Context& ctx, const View& x, const YoloHead& head, const YoloTruth& truth,
                         const View& dloss, const View& dx) {
  const View result = wide_staging(ctx, dx);
  fill(ctx, 0, result);
  dispatch<BoxTypes>(result.dtype, [&](auto zero) {
    using A = decltype(zero);
    Loss<A> op =
        matched_loss<A>(ctx, x, head, truth, ctx.scratch(DType::kInt32, truth.labels.shape));
    op.dloss = elements_as<A>(ctx, dloss), op.dx = result.as<A>();
    for_range(ctx, x.shape.with(1, truth.own_anchors.size()).product(), op);
  });
  copy(ctx, result, dx);
}

}  // namespace nvgpu
