#include <algorithm>

#include "headers/vision/nms_kernel.h"
#include "kernels/primitives/compact.h"
#include "kernels/primitives/indexing.h"
#include "kernels/primitives/sort.h"
#include "kernels/primitives/sum_to.h"
#include "kernels/vision/overlap.cuh"
#include "kernels/vision/suppression.h"

namespace nvgpu {
namespace {

// The best candidates of each class. All but `shapes` are [image, class, rank].
struct Ranking {
  View scores, positions, shapes, kept;

  int64_t ranks() const { return scores.shape[2]; }
  int64_t slots() const { return scores.shape[1] * ranks(); }
  View by_image(const View& view) const { return view.reshape({scores.shape[0], slots()}); }
};

int64_t limited(int64_t count, int64_t most) { return most < 0 ? count : std::min(count, most); }

template <class A>
struct Qualify {
  const A* scores;
  A least;
  int64_t ranks, classes, background;
  bool* kept;

  __device__ void operator()(int64_t i) const {
    kept[i] = scores[i] > least && i / ranks % classes != background;
  }
};

template <class A>
Ranking rank(Context& ctx, const Candidates& candidates) {
  const Dims& all = candidates.scores.shape;
  const Dims shape = all.with(2, limited(all[2], candidates.most_per_class));
  const Ranking best{ctx.scratch(kDType<A>, shape), ctx.scratch(DType::kInt64, shape),
                     ctx.scratch(kDType<A>, join(shape, {candidates.shapes.shape[3]})),
                     ctx.scratch(DType::kBool, shape)};
  if (best.scores.empty()) return best;
  sort(ctx, converted(ctx, candidates.scores, kDType<A>), 2, Order::kDescending, best.scores,
       best.positions);
  gather(ctx, converted(ctx, candidates.shapes, kDType<A>), 2, best.positions.unsqueeze(3),
         best.shapes);
  for_range(ctx, shape.product(),
            Qualify<A>{best.scores.as<A>(), candidates.least_score, shape[2], shape[1],
                       candidates.background, best.kept.as<bool>()});
  return best;
}

template <class A>
struct ScoreIfKept {
  const A* scores;
  const bool* kept;
  A* out;

  __device__ void operator()(int64_t i) const { out[i] = kept[i] ? scores[i] : lowest<A>(); }
};

// [image, at most `most`]: class * ranks + rank of the best that were kept, and then of others.
template <class A>
View best_slots(Context& ctx, const Ranking& ranking, int64_t most) {
  const View scores = ranking.by_image(ctx.scratch(kDType<A>, ranking.scores.shape));
  const View slots =
      ctx.scratch(DType::kInt64, scores.shape.with(1, limited(ranking.slots(), most)));
  if (slots.empty()) return slots;
  for_range(ctx, scores.numel(),
            ScoreIfKept<A>{ranking.scores.as<A>(), ranking.kept.as<bool>(), scores.as<A>()});
  sort(ctx, scores, 1, Order::kDescending, ctx.scratch(kDType<A>, slots.shape), slots);
  return slots;
}

View gathered(Context& ctx, const View& rows, const View& columns) {
  const View result = ctx.scratch(rows.dtype, columns.shape);
  gather(ctx, rows, 1, columns, result);
  return result;
}

// `slots` reordered by the keys of the same shape, with ties left in order.
View ordered_by(Context& ctx, const View& keys, const View& slots) {
  return slots.empty() ? slots : gathered(ctx, slots, sorted(ctx, keys, 1).positions);
}

// The key that orders detections by class, and then as they were given.
struct ClassThenPosition {
  const int64_t *slots, *positions;
  int64_t ranks, shapes;
  int64_t* keys;

  __device__ void operator()(int64_t i) const {
    keys[i] = slots[i] / ranks * shapes + positions[i];
  }
};

// A shape's index is (first + position) * step + class * class_step.
struct Numbering {
  int64_t shapes_per_image, step = 1, class_step = 0;
  const int64_t* firsts = nullptr;  // for each image, if they differ in length
};

template <class A>
struct WriteDetection {
  const int64_t *chosen, *slots, *positions;
  const A *scores, *shapes;
  int64_t slots_chosen, slots_per_image, ranks, coordinates;
  Numbering numbering;
  A* rows;
  int32_t* indices;

  __device__ void operator()(int64_t i) const {
    const int64_t image = chosen[i] / slots_chosen, slot = slots[chosen[i]];
    const int64_t label = slot / ranks, source = image * slots_per_image + slot;
    A* const row = rows + i * (2 + coordinates);
    row[0] = label, row[1] = scores[source];
    for (int c = 0; c < coordinates; ++c) row[2 + c] = shapes[source * coordinates + c];
    if (!indices) return;
    const int64_t first =
        numbering.firsts ? numbering.firsts[image] : image * numbering.shapes_per_image;
    indices[i] = (first + positions[source]) * numbering.step + label * numbering.class_step;
  }
};

// Lists those of `slots` that were kept.
template <class A>
void write_detections(Context& ctx, const Ranking& ranking, const View& slots, Numbering numbering,
                      const Detections& out) {
  const View kept = gathered(ctx, ranking.by_image(ranking.kept), slots);
  if (out.counts) sum_to(ctx, kept, out.counts->unsqueeze(1));
  const View chosen = nonzero_positions(ctx, kept);
  const int64_t count = chosen.numel(), coordinates = ranking.shapes.shape[3];
  const View rows = out.rows.allocate({count, 2 + coordinates}), result = wide_staging(ctx, rows);
  for_range(
      ctx, count,
      WriteDetection<A>{chosen.as<int64_t>(), slots.as<int64_t>(), ranking.positions.as<int64_t>(),
                        ranking.scores.as<A>(), ranking.shapes.as<A>(), slots.shape[1],
                        ranking.slots(), ranking.ranks(), coordinates, numbering, result.as<A>(),
                        out.indices ? out.indices->allocate({count, 1}).as<int32_t>() : nullptr});
  copy(ctx, result, rows);
}

void suppress_each_class(Context& ctx, const Candidates& candidates, const Suppression& how,
                         Numbering numbering, bool keeps_order, const Detections& out) {
  dispatch<BoxTypes>(compute_dtype(candidates.scores.dtype), [&](auto zero) {
    using A = decltype(zero);
    const Ranking ranking = rank<A>(ctx, candidates);
    const Dims& shape = ranking.shapes.shape;
    suppress(ctx, ranking.shapes.reshape({shape[0] * shape[1], shape[2], shape[3]}), how,
             ranking.kept);

    const View slots = best_slots<A>(ctx, ranking, candidates.most_per_image);
    const View keys =
        keeps_order ? gathered(ctx, ranking.by_image(ranking.positions), slots) : slots;
    if (keeps_order) {
      for_range(ctx, keys.numel(),
                ClassThenPosition{slots.as<int64_t>(), keys.as<int64_t>(), ranking.ranks(),
                                  candidates.scores.shape[2], keys.as<int64_t>()});
    }
    write_detections<A>(ctx, ranking, ordered_by(ctx, keys, slots), numbering, out);
  });
}

// Each class's shapes in order of rank, for matrix NMS.
template <class A>
struct Ranked {
  Shapes<A> shapes;
  const bool* candidates;
  int64_t ranks;

  // Calls visit(j, overlap) for each candidate j of the same class that is better than i.
  template <class Visit>
  __device__ void for_better(int64_t i, Visit visit) const {
    for (int64_t j = i - i % ranks; candidates[i] && j < i; ++j) {
      if (candidates[j]) visit(j, shapes.overlap(i, j));
    }
  }
};

template <class A>
struct FindWorstOverlap {
  Ranked<A> ranked;
  A* worst;

  __device__ void operator()(int64_t i) const {
    A most = 0;
    ranked.for_better(i, [&](int64_t, A overlap) { most = fmax(most, overlap); });
    worst[i] = most;
  }
};

// A better shape lowers the score less if it is itself overlapped, and so likely to be dropped.
template <class A>
struct LowerScore {
  Ranked<A> ranked;
  ScoreDecay how;
  const A* worst;
  A* scores;
  bool* kept;

  __device__ void operator()(int64_t i) const {
    A factor = 1;
    ranked.for_better(i, [&](int64_t j, A overlap) {
      factor =
          fmin(factor, how.gaussian ? exp((worst[j] * worst[j] - overlap * overlap) * how.sharpness)
                                    : (1 - overlap) / (1 - worst[j]));
    });
    scores[i] *= factor;
    kept[i] = ranked.candidates[i] && scores[i] > how.least_score;
  }
};

}  // namespace

void ops::nms(Context& ctx, const View& boxes, float threshold, const LateOutput& out) {
  const View kept = ctx.scratch(DType::kBool, {boxes.shape[0]});
  fill(ctx, true, kept);
  Suppression how{threshold};
  how.drops_flat_twins = false;
  suppress(ctx, boxes.unsqueeze(0), how, kept);
  const View positions = nonzero_positions(ctx, kept);
  copy(ctx, positions, out.allocate(positions.shape));
}

void ops::multiclass_nms(Context& ctx, const Candidates& candidates, const Suppression& how,
                         const Detections& out) {
  suppress_each_class(ctx, candidates, how, {candidates.scores.shape[2]}, false, out);
}

void ops::multiclass_nms(Context& ctx, const Candidates& candidates, const View& counts,
                         const Suppression& how, const Detections& out) {
  const int64_t images = counts.numel(), classes = candidates.scores.shape[1];
  std::vector<int64_t> lengths(images), firsts(images);
  if (images > 0) {
    ctx.download(lengths.data(), elements_as<int64_t>(ctx, counts), images * sizeof(int64_t));
  }
  int64_t longest = 0, total = 0;
  for (int64_t i = 0; i < images; ++i) {
    firsts[i] = total, total += lengths[i], longest = std::max(longest, lengths[i]);
    require(lengths[i] >= 0 && total <= candidates.scores.shape[2], "rois_num gives image ", i, " ",
            lengths[i], " boxes from box ", firsts[i], " on, of ", candidates.scores.shape[2]);
  }
  const auto by_image = [&](const View& joined, double padding) {
    const View padded = ctx.scratch(joined.dtype, joined.shape.with(0, images).with(2, longest));
    fill(ctx, padding, padded);
    for (int64_t i = 0; i < images; ++i) {
      copy(ctx, joined.slice(2, firsts[i], lengths[i]),
           padded.slice(0, i, 1).slice(2, 0, lengths[i]));
    }
    return padded;
  };
  Candidates apart = candidates;
  apart.shapes = by_image(candidates.shapes, 0);
  apart.scores = by_image(candidates.scores, lowest<double>());
  suppress_each_class(ctx, apart, how, {0, classes, 1, uploaded(ctx, firsts)}, true, out);
}

void ops::matrix_nms(Context& ctx, const Candidates& candidates, const ScoreDecay& how,
                     const Detections& out) {
  dispatch<BoxTypes>(compute_dtype(candidates.scores.dtype), [&](auto zero) {
    using A = decltype(zero);
    Ranking ranking = rank<A>(ctx, candidates);
    const int64_t count = ranking.scores.numel();
    const Ranked<A> ranked{
        {ctx, ranking.shapes, how.in_pixels}, ranking.kept.as<bool>(), ranking.ranks()};
    A* const worst = ctx.scratch_array<A>(count);
    for_range(ctx, count, FindWorstOverlap<A>{ranked, worst});
    ranking.kept = ctx.scratch(DType::kBool, ranking.kept.shape);
    for_range(ctx, count,
              LowerScore<A>{ranked, how, worst, ranking.scores.as<A>(), ranking.kept.as<bool>()});
    write_detections<A>(ctx, ranking, best_slots<A>(ctx, ranking, candidates.most_per_image),
                        {candidates.scores.shape[2]}, out);
  });
}

}  // namespace nvgpu
