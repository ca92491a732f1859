#include "headers/vision/proposals_kernel.h"
#include "kernels/device/atomics.cuh"
#include "kernels/primitives/compact.h"
#include "kernels/primitives/sort.h"
#include "kernels/primitives/sum_to.h"
#include "kernels/vision/box.cuh"
#include "kernels/vision/owners.cuh"
#include "kernels/vision/suppression.h"

namespace nvgpu {
namespace {

// log(1000 / 16): a side may grow no more than from one cell to a whole image.
constexpr double kMostGrowth = 4.135166556742356;
// Keeps a box of exactly a level's size on that level, whatever the rounding.
constexpr double kLevelMargin = 1e-6;

template <class A>
struct Propose {
  const int64_t* positions;
  const A *deltas, *variances, *image_sizes;
  const Box<A>* anchors;
  int64_t ranks, anchor_count, image_size_count;
  A least_side, extra;
  Box<A>* boxes;
  bool* kept;

  __device__ void operator()(int64_t i) const {
    const int64_t image = i / ranks, anchor = positions[i];
    const auto delta = [&](int k) {
      return deltas[(image * anchor_count + anchor) * 4 + k] * variances[anchor * 4 + k];
    };
    const A height = image_sizes[image * image_size_count],
            width = image_sizes[image * image_size_count + 1];
    const Box<A> box = anchors[anchor]
                           .moved(delta(0), delta(1), minimum(delta(2), A(kMostGrowth)),
                                  minimum(delta(3), A(kMostGrowth)), extra)
                           .clipped(width - extra, height - extra);
    boxes[i] = box;
    kept[i] = box.width(extra) >= least_side && box.height(extra) >= least_side;
  }
};

template <class A>
struct KeepOneIfNone {
  int64_t ranks;
  int32_t* counts;
  Box<A>* boxes;
  A* scores;
  bool* kept;

  __device__ void operator()(int64_t image) const {
    if (counts[image] > 0) return;
    counts[image] = 1;
    boxes[image * ranks] = {}, scores[image * ranks] = 0, kept[image * ranks] = true;
  }
};

template <class A>
struct ChooseLevel {
  Pyramid pyramid;
  Owners owners;
  const Box<A>* boxes;
  int64_t images;
  int32_t *levels, *counts, *totals;

  __device__ void operator()(int64_t i) const {
    const A side = sqrt(boxes[i].area(pyramid.in_pixels));
    const A ideal =
        floor(log2(side / pyramid.reference_side + A(kLevelMargin)) + pyramid.reference_level);
    const int level =
        fmin(fmax(ideal, A(pyramid.first_level)), A(pyramid.last_level)) - pyramid.first_level;
    levels[i] = level;
    atomic_add(totals + level, 1);
    if (int64_t image; owners.find(i, image)) atomic_add(counts + level * images + image, 1);
  }
};

struct Invert {
  const int64_t* order;
  int32_t* inverse;

  __device__ void operator()(int64_t i) const { inverse[order[i]] = i; }
};

void take_rows(Context& ctx, const View& rows, const View& positions, const LateOutput& out) {
  const View taken = out.allocate({positions.numel(), rows.shape[1]});
  gather(ctx, converted(ctx, rows, taken.dtype), 0, positions.unsqueeze(1), taken);
}

}  // namespace

void ops::generate_proposals(Context& ctx, const ProposalNetwork& network,
                             const LateOutput& out_boxes, const LateOutput& out_scores,
                             const View& counts) {
  const DType dtype = compute_dtype(network.scores.dtype);
  const int64_t images = network.scores.shape[0], anchors = network.anchors.shape[0];
  const int64_t ranks =
      network.most_candidates > 0 ? std::min(network.most_candidates, anchors) : anchors;
  const View scores = ctx.scratch(dtype, {images, ranks}),
             boxes = ctx.scratch(dtype, {images, ranks, 4});
  const View positions = ctx.scratch(DType::kInt64, scores.shape);
  const View kept = ctx.scratch(DType::kBool, scores.shape);
  sort(ctx, reshaped(ctx, converted(ctx, network.scores.move_axis(1, 3), dtype), {images, anchors}),
       1, Order::kDescending, scores, positions);

  dispatch<BoxTypes>(dtype, [&](auto zero) {
    using A = decltype(zero);
    for_range(
        ctx, scores.numel(),
        Propose<A>{positions.as<int64_t>(), elements_as<A>(ctx, network.deltas.move_axis(1, 3)),
                   elements_as<A>(ctx, network.variances), elements_as<A>(ctx, network.image_sizes),
                   boxes_as<A>(ctx, network.anchors), ranks, anchors, network.image_sizes.shape[1],
                   std::max(network.least_side, 1.0f), A(network.suppression.in_pixels),
                   boxes.as<Box<A>>(), kept.as<bool>()});
    if (network.suppression.threshold > 0) suppress(ctx, boxes, network.suppression, kept);
    sum_to(ctx, kept, counts.unsqueeze(1));
    for_range(ctx, ranks > 0 ? images : 0,
              KeepOneIfNone<A>{ranks, counts.as<int32_t>(), boxes.as<Box<A>>(), scores.as<A>(),
                               kept.as<bool>()});
  });
  const View chosen = nonzero_positions(ctx, kept);
  take_rows(ctx, boxes.reshape({scores.numel(), 4}), chosen, out_boxes);
  take_rows(ctx, scores.reshape({scores.numel(), 1}), chosen, out_scores);
}

void ops::distribute_proposals(Context& ctx, const View& boxes, const View& counts,
                               const Pyramid& pyramid, const std::vector<const LateOutput*>& levels,
                               const View& level_counts, const View& restore) {
  const int64_t count = boxes.shape[0];
  const View chosen = ctx.scratch(DType::kInt32, {count});
  const View totals = ctx.scratch(DType::kInt32, {level_counts.shape[0]});
  fill(ctx, 0, level_counts);
  fill(ctx, 0, totals);
  dispatch<BoxTypes>(compute_dtype(boxes.dtype), [&](auto zero) {
    using A = decltype(zero);
    for_range(ctx, count,
              ChooseLevel<A>{pyramid,
                             {ctx, counts, boxes.shape[0]},
                             boxes_as<A>(ctx, boxes),
                             counts.numel(),
                             chosen.as<int32_t>(),
                             level_counts.as<int32_t>(),
                             totals.as<int32_t>()});
  });
  const View order = sorted(ctx, chosen, 0).positions;
  for_range(ctx, count, Invert{order.as<int64_t>(), restore.as<int32_t>()});

  std::vector<int32_t> lengths(levels.size());
  ctx.download(lengths.data(), totals.data, lengths.size() * sizeof(int32_t));
  int64_t first = 0;
  for (size_t level = 0; level < levels.size(); first += lengths[level++]) {
    take_rows(ctx, boxes, order.slice(0, first, lengths[level]), *levels[level]);
  }
}

}  // namespace nvgpu
