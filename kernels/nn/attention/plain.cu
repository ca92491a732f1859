// The gradient computes the weights again, so that nothing of size queries x keys is kept.

#include <algorithm>

#include "headers/nn/dropout_kernel.h"
#include "headers/nn/softmax_kernel.h"
#include "kernels/libraries/gemm.h"
#include "kernels/nn/attention/paths.h"
#include "kernels/primitives/base/architecture.h"
#include "kernels/primitives/for_each.cuh"
#include "kernels/primitives/rows.cuh"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace {

// 256 MB of float32: enough that the matrix products fill a GPU.
constexpr int64_t kMostScores = 1 << 26;
// A causal run skips the keys after its last query, so shorter runs do less work in all.
constexpr int64_t kMostCausalScores = 1 << 24, kLeastCausalRun = 128;

// For scores [..., query, head of the group, key], and perhaps a mask of that shape.
struct VisibleSoftmax {
  bool causal;
  int64_t first_query, queries, group_size;
  // [batch and key head, head of the group, query], or null. They are read if `are_given`.
  float* log_sums;
  bool are_given;
  int64_t all_queries;

  template <class Row>
  __device__ void operator()(Row& row) const {
    using A = typename Row::Value;
    const int64_t query = first_query + row.index() / group_size % queries;
    const int64_t head = row.index() / group_size / queries * group_size + row.index() % group_size;
    const int64_t last = causal ? query : row.length(), own = head * all_queries + query;
    const auto seen = [=](int64_t key, A score, auto... mask) {
      return key <= last ? (score + ... + mask) : -infinity<A>();
    };
    const A peak = maximum(row.reduce(Larger{}, seen), std::numeric_limits<A>::lowest());
    const auto weight = [=](int64_t key, auto... terms) {
      return fast_exp(seen(key, terms...) - peak);
    };
    const A total = row.reduce(Plus{}, weight);
    const bool is_scaled = are_given && total != 0;
    const A share = total == 0 ? 0 : is_scaled ? exp(peak - log_sums[own]) : 1 / total;
    if (log_sums && !are_given && row.is_leader()) log_sums[own] = peak + log(total);
    row.write([=](int64_t key, auto... terms) { return weight(key, terms...) * share; });
  }
};

struct HideSpans {
  template <class A>
  __device__ void operator()(A& score, int64_t query, const int32_t* spans) const {
    if ((query + first_query >= spans[0] && query + first_query < spans[1]) ||
        (query + first_query >= spans[2] && query + first_query < spans[3])) {
      score = -infinity<A>();
    }
  }
  int64_t first_query;
};

struct ZeroIfAbsent {
  template <class A>
  __device__ void operator()(A& value, int64_t position, int32_t count) const {
    if (position >= count) value = 0;
  }
};

struct SlopeOfScore {
  template <class A>
  __device__ void operator()(A& slope, A weight, A mean_slope) const {
    slope = weight * (slope - mean_slope);
  }
};

View transposed(const View& matrices) { return matrices.transpose(1, 2); }

// There is one matrix for each batch entry and key head. The query heads that share a key head
// are neighbouring rows of it, so keys are never repeated.
class Matrices {
 public:
  Matrices(Context& ctx, const Attention& problem)
      : ctx_(ctx),
        problem_(problem),
        dtype_(is_foreign_to_gpu(ctx, problem.q.dtype) ? DType::kFloat32 : problem.q.dtype),
        count_(problem.batch() * problem.k.shape[2]) {}

  // For sums, where `from` gives factors, which may have a half type.
  View like(const View& tensor) const {
    return ctx_.scratch(compute_dtype(dtype_), shape_of(tensor));
  }
  View from(const View& tensor, const OptionalView& counts) const {
    const View source = grouped(tensor);
    if (tensor.dtype == dtype_ && source.is_dense() && !counts)
      return source.reshape(shape_of(tensor));
    const View values = ctx_.scratch(dtype_, source.shape);
    copy(ctx_, source, values);
    if (counts) {
      dispatch<Floats>(dtype_, [&](auto zero) {
        for_each(ctx_, ZeroIfAbsent{}, update<decltype(zero)>(values), coordinate(values.shape, 2),
                 read<int32_t>(counts->reshape({values.shape[0], 1, 1, 1, 1})));
      });
    }
    return values.reshape(shape_of(tensor));
  }
  void store(const View& matrices, const View& tensor) const {
    const View target = grouped(tensor);
    copy(ctx_, matrices.reshape(target.shape), target);
  }

 private:
  Dims shape_of(const View& tensor) const {
    return {count_, tensor.shape[1] * tensor.shape[2] / problem_.k.shape[2], tensor.shape[3]};
  }

  // [batch, key head, position, head of the group, width]
  View grouped(const View& tensor) const {
    const Dims& shape = tensor.shape;
    const int64_t key_heads = problem_.k.shape[2];
    return tensor.reshape({shape[0], shape[1], key_heads, shape[2] / key_heads, shape[3]})
        .transpose(1, 2);
  }

  Context& ctx_;
  const Attention& problem_;
  DType dtype_;
  int64_t count_;
};

// A run of queries, and the keys that they may see.
struct Run {
  int64_t first, queries, keys, group_size;

  View rows_of(const View& matrices) const {
    return matrices.slice(1, first * group_size, queries * group_size);
  }
  View keys_of(const View& matrices) const { return matrices.slice(1, 0, keys); }
};

class Weights {
 public:
  Weights(Context& ctx, const Attention& problem, const Matrices& matrices, float* log_sums,
          bool are_given)
      : q(matrices.from(problem.q, problem.query_counts)),
        k(matrices.from(problem.k, problem.key_counts)),
        ctx_(ctx),
        problem_(problem),
        log_sums_(log_sums),
        are_given_(are_given) {
    const DType wide = compute_dtype(q.dtype);
    const int64_t per_query = problem.batch() * problem.heads() * problem.keys();
    run_length_ = std::clamp<int64_t>(std::min(kMostScores, narrow_index_limit()) / per_query, 1,
                                      problem.queries());
    if (problem.causal) {
      run_length_ =
          std::min(run_length_, round_up(ceil_div(kMostCausalScores, per_query), kLeastCausalRun));
    }
    capacity_ = run_length_ * per_query;
    weights_ = buffer(wide);
    if (wide != q.dtype) narrowed_ = buffer(q.dtype);
    if (problem.dropout > 0 && !problem.kept) kept_ = buffer(DType::kUInt8);
    if (problem.mask) {
      const View stored = problem.mask->without_broadcast();
      mask_ = stored.dtype == wide ? stored : ctx.scratch(wide, stored.shape);
      if (stored.dtype != wide) write_mask_terms(ctx, stored, *mask_);
    }
  }

  template <class Visit>
  void for_each_run(Visit visit) const {
    for (int64_t first = 0; first < problem_.queries(); first += run_length_) {
      const int64_t queries = std::min(run_length_, problem_.queries() - first);
      const int64_t keys =
          problem_.causal ? std::min(first + queries, problem_.keys()) : problem_.keys();
      visit(Run{first, queries, keys, problem_.group_size()});
    }
  }

  // Room for the scores of any run. Scratch memory lasts for the whole op, so runs share it.
  View buffer(DType dtype) const { return ctx_.scratch(dtype, {capacity_}); }
  View scores_in(const View& buffer, const Run& run) const {
    const Dims shape{q.shape[0], run.queries * run.group_size, run.keys};
    return View::dense(buffer.data, buffer.dtype, shape);
  }

  View before_dropout(const Run& run) const {
    const View scores = scores_in(weights_, run);
    gemm(ctx_, run.rows_of(q), transposed(run.keys_of(k)), scores,
         {std::nullopt, false, problem_.scale()});
    if (problem_.spans) hide_spans(run, scores);
    const OptionalView terms = mask_ ? OptionalView(part_of(*mask_, run)) : std::nullopt;
    const VisibleSoftmax softmax{problem_.causal, run.first,  run.queries,       run.group_size,
                                 log_sums_,       are_given_, problem_.queries()};
    dispatch<WideFloats>(scores.dtype, [&](auto zero) {
      using A = decltype(zero);
      if (!terms) return for_each_row<A>(ctx_, softmax, 2, scores, scores);
      const View split = scores.reshape(terms->shape);
      for_each_row<A>(ctx_, softmax, 4, split, split, *terms);
    });
    return scores;
  }

  // Drops the same elements whenever it is called for a run.
  View drop(const Run& run, const View& values, const View& out) const {
    if (problem_.kept) {
      const View kept = part_of(*problem_.kept, run);
      ops::scale_kept(ctx_, values.reshape(kept.shape), kept, 1 / (1 - problem_.dropout),
                      out.reshape(kept.shape));
      return out;
    }
    if (!kept_) return values;
    const RandomStream random{0, static_cast<uint64_t>(run.first),
                              problem_.dropout_seed->as<uint64_t>()};
    ops::dropout(ctx_, random, values, problem_.dropout, 1 / (1 - problem_.dropout), out,
                 scores_in(*kept_, run));
    return out;
  }

  // As a factor of a product, until the next call.
  View narrowed(const Run& run, const View& scores) const {
    if (!narrowed_) return scores;
    const View narrow = scores_in(*narrowed_, run);
    return copy(ctx_, scores, narrow), narrow;
  }

  // Of a tensor that broadcasts to all scores: [batch, key head, query, head of the group, key].
  View part_of(const View& tensor, const Run& run) const {
    return tensor.broadcast_to(problem_.scores_shape())
        .reshape({problem_.batch(), problem_.k.shape[2], run.group_size, problem_.queries(),
                  problem_.keys()})
        .transpose(2, 3)
        .slice(2, run.first, run.queries)
        .slice(4, 0, run.keys);
  }

  const View q, k;

 private:
  void hide_spans(const Run& run, const View& scores) const {
    const View starts = problem_.spans->select(3, 0).slice(2, 0, run.keys);
    const int64_t key_heads = problem_.k.shape[2], planes = starts.shape[1];
    const View spans = starts.reshape(
        {problem_.batch(), std::min(planes, key_heads), 1, ceil_div(planes, key_heads), run.keys});
    const View split =
        scores.reshape({problem_.batch(), key_heads, run.queries, run.group_size, run.keys});
    dispatch<WideFloats>(scores.dtype, [&](auto zero) {
      for_each(ctx_, HideSpans{run.first}, update<decltype(zero)>(split),
               coordinate(split.shape, 2), address<int32_t>(spans));
    });
  }

  Context& ctx_;
  const Attention& problem_;
  float* log_sums_;
  bool are_given_;
  int64_t run_length_, capacity_;
  View weights_;
  OptionalView narrowed_, kept_, mask_;
};

}  // namespace

void plain_attention(Context& ctx, const Attention& problem, const View& out,
                     const LateOutput& stats) {
  const Matrices matrices(ctx, problem);
  float* const log_sums =
      problem.mask ? nullptr : stats.allocate(problem.log_sums_shape()).as<float>();
  const Weights weights(ctx, problem, matrices, log_sums, false);
  const View v = matrices.from(problem.v, problem.key_counts), result = matrices.like(out);
  weights.for_each_run([&](const Run& run) {
    const View all = weights.before_dropout(run);
    gemm(ctx, weights.narrowed(run, weights.drop(run, all, all)), run.keys_of(v),
         run.rows_of(result));
  });
  matrices.store(result, out);
}

void plain_attention_grad(Context& ctx, const Attention& problem, const View& out,
                          const View& stats, const View& dout,
                          const AttentionGradients& gradients) {
  const Matrices matrices(ctx, problem);
  // In the wider types, what is found anew is more exact than what was kept.
  const bool trusts_stats = !problem.mask && is_half(out.dtype);
  const Weights weights(ctx, problem, matrices, trusts_stats ? stats.as<float>() : nullptr,
                        trusts_stats);
  const View v = matrices.from(problem.v, problem.key_counts),
             incoming = matrices.from(dout, problem.query_counts);
  const View dq = matrices.like(problem.q), dk = matrices.like(problem.k);
  const View dv = matrices.like(problem.v), spare = weights.buffer(dv.dtype);
  OptionalView mean_slopes, dmask;
  if (trusts_stats) {
    mean_slopes = ctx.scratch(dv.dtype, incoming.shape.with(2, 1));
    sum_products_to(ctx, converted(ctx, incoming, dv.dtype),
                    converted(ctx, matrices.from(out, {}), dv.dtype), *mean_slopes);
  }
  if (gradients.dmask) fill(ctx, 0, *(dmask = ctx.scratch(dv.dtype, problem.scores_shape())));
  // A causal run leaves out some keys, so there the first cannot stand for the zeros.
  if (problem.causal) fill(ctx, 0, dk), fill(ctx, 0, dv);
  weights.for_each_run([&](const Run& run) {
    const bool accumulate = problem.causal || run.first > 0;
    const View all = weights.before_dropout(run), slopes = weights.scores_in(spare, run);
    gemm(ctx, transposed(weights.narrowed(run, weights.drop(run, all, slopes))),
         run.rows_of(incoming), run.keys_of(dv), {std::nullopt, accumulate});
    gemm(ctx, run.rows_of(incoming), transposed(run.keys_of(v)), slopes);
    weights.drop(run, slopes, slopes);
    if (mean_slopes) {
      for_each(ctx, SlopeOfScore{}, update<float>(slopes), read<float>(all),
               read<float>(run.rows_of(*mean_slopes)));
    } else {
      ops::softmax_grad(ctx, all, slopes, -1, slopes);
    }
    if (dmask) {
      const View part = weights.part_of(*dmask, run);
      copy(ctx, slopes.reshape(part.shape), part);
    }
    const View factor = weights.narrowed(run, slopes);
    gemm(ctx, factor, run.keys_of(weights.k), run.rows_of(dq),
         {std::nullopt, false, problem.scale()});
    gemm(ctx, transposed(factor), run.rows_of(weights.q), run.keys_of(dk),
         {std::nullopt, accumulate, problem.scale()});
  });
  matrices.store(dq, gradients.dq);
  matrices.store(dk, gradients.dk);
  matrices.store(dv, gradients.dv);
  if (dmask) sum_to(ctx, *dmask, *gradients.dmask);
}

}  // namespace nvgpu
