#include "headers/math/arithmetic_kernel.h"
#include "headers/nn/experts_kernel.h"
#include "kernels/device/binary_search.cuh"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/faults.cuh"
#include "kernels/primitives/for_range.cuh"
#include "kernels/primitives/indexing.h"
#include "kernels/primitives/map.cuh"
#include "kernels/primitives/running_sum.h"
#include "kernels/primitives/sort.h"
#include "kernels/primitives/sparse_rows.h"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace {

View as_int64(Context& ctx, const View& x) {
  return densified(ctx, converted(ctx, x, DType::kInt64));
}

// A thread takes one choice, in the order of the queues.
struct Place {
  Queueing how;
  const int64_t *ids, *order, *starts;
  int64_t* places;
  FaultRecorder faults;

  __device__ void operator()(int64_t i) const {
    const int64_t choice = order[i], id = ids[choice];
    if (id < -1 || id >= how.experts) faults.index(id, -1, how.experts);
    places[choice] = -1;
    if (id < how.first_expert || id >= how.end_expert) return;
    const int64_t surplus =
        how.keeps_last ? max(starts[id + 1] - starts[id] - how.capacity, int64_t{0}) : 0;
    const int64_t place = i - starts[id] - surplus;
    if (place >= 0 && place < how.capacity) places[choice] = place;
  }
};

struct RowOfChoice {
  static constexpr int kLanes = 1;
  const int64_t *first_rows, *end_rows;
  ValueCheck has_room;

  __device__ int64_t operator()(int64_t id, int64_t place) const {
    return place >= 0 && has_room(first_rows[id] + place < end_rows[id], id)
               ? first_rows[id] + place
               : -1;
  }
};

struct ChoiceOfRow {
  const int64_t* rows;
  int64_t* choices;
  __device__ void operator()(int64_t i) const {
    if (rows[i] >= 0) choices[rows[i]] = i;
  }
};

struct QuotientOr {
  static constexpr int kLanes = 1;
  int64_t divisor, otherwise;
  __device__ int64_t operator()(int64_t x) const { return x < 0 ? otherwise : x / divisor; }
};

struct WherePlaced {
  static constexpr int kLanes = 1;
  double otherwise;
  __device__ double operator()(int64_t row, double value) const {
    return row < 0 ? otherwise : value;
  }
};

struct RowWithWeight {
  static constexpr int kLanes = 1;
  double least;
  int64_t count;
  FaultRecorder faults;

  __device__ int64_t operator()(int64_t row, double weight) const {
    if (fabs(weight) <= least) return -1;
    if (row >= 0 && row < count) return row;
    return faults.index(row, 0, count), -1;
  }
};

struct FinishBalance {
  const double *probabilities, *counts, *masked, *dispatched;
  int64_t experts;
  double factor, least, unmasked;
  bool is_rescaled;
  double *loss, *tokens, *shares;

  __device__ void operator()(int64_t) const {
    const double counted = dispatched ? *dispatched : masked ? *masked : unmasked;
    *tokens = fmax(counted, least), *loss = 0;
    for (int64_t i = 0; i < experts; ++i) {
      shares[i] = counts[i] / *tokens;
      *loss += factor * shares[i] * probabilities[i] / *tokens;
    }
    if (is_rescaled) *loss *= counted / fmax(*masked, least);
  }
};

struct BalanceSlope {
  static constexpr int kLanes = 1;
  double factor;
  __device__ double operator()(double share, double tokens, double dloss) const {
    return factor * share * dloss / tokens;
  }
};

struct BinOf {
  static constexpr int kLanes = 1;
  int64_t low, bins;
  __device__ int64_t operator()(int64_t x) const {
    return x >= low && x - low < bins ? x - low : bins;
  }
};

struct Interleave {
  static constexpr int kLanes = 1;
  int64_t per_modality, group_size, modality;
  __device__ void operator()(int64_t& id, int64_t rank) const {
    id += rank * group_size;
    if (per_modality > 0) id += (id / per_modality + modality) * per_modality;
  }
};

struct Label {
  const int64_t* ends;
  int64_t experts, per_rank;
  int32_t *ranks, *local_ids;
  __device__ void operator()(int64_t token) const {
    const int64_t expert = count_leading(experts - 1, [&](int64_t i) { return ends[i] <= token; });
    ranks[token] = expert / per_rank, local_ids[token] = expert % per_rank;
  }
};

// These tensors are small, so one kernel in the widest type serves every dtype.
template <class Out, class... In, class Op, class... Views>
void map_widely(Context& ctx, const Op& op, const View& out, const Views&... inputs) {
  const View wide = out.dtype == kDType<Out> ? out : ctx.scratch(kDType<Out>, out.shape);
  map_as<Out, In...>(ctx, op, wide, converted(ctx, inputs, kDType<In>)...);
  if (wide.data != out.data) copy(ctx, wide, out);
}

View taken(Context& ctx, const View& values, const View& order) {
  const View result = ctx.scratch(values.dtype, order.shape);
  gather(ctx, reshaped(ctx, values, {values.numel()}), 0, order, result);
  return result;
}

}  // namespace

void ops::choose_experts(Context& ctx, const View& probabilities, const OptionalView& bias,
                         const View& weights, const View& ids) {
  const View scores = bias ? ctx.scratch(probabilities.dtype, probabilities.shape) : probabilities;
  if (bias) add(ctx, probabilities, converted(ctx, *bias, scores.dtype), scores);
  const View positions = ctx.scratch(DType::kInt64, ids.shape);
  sort(ctx, scores, 1, Order::kDescending, weights, positions);
  if (bias) gather(ctx, probabilities, 1, positions, weights);
  copy(ctx, positions, ids);
}

Queues ops::queue_up(Context& ctx, const View& ids, const Queueing& how) {
  const View in_order = as_int64(ctx, how.by_rank ? ids.transpose(0, 1) : ids);
  const auto [starts, order] = by_column(ctx, in_order, how.experts);
  const View places = ctx.scratch(DType::kInt64, in_order.shape);
  for_range(ctx, places.numel(),
            Place{how, in_order.as<int64_t>(), order.as<int64_t>(), starts.as<int64_t>(),
                  places.as<int64_t>(), FaultRecorder(ctx)});
  return {how.by_rank ? places.transpose(0, 1) : places, starts};
}

View ops::rows_of_choices(Context& ctx, const View& ids, const View& places, const View& first_rows,
                          const View& end_rows) {
  const View rows = ctx.scratch(DType::kInt64, ids.shape);
  const RowOfChoice op{first_rows.as<int64_t>(),
                       end_rows.as<int64_t>(),
                       {ctx, "tokens_per_expert leaves too few rows for expert"}};
  map_widely<int64_t, int64_t, int64_t>(ctx, op, rows, ids, places);
  return rows;
}

View ops::choices_of_rows(Context& ctx, const View& rows, int64_t count) {
  const View choices = ctx.scratch(DType::kInt64, {count});
  fill(ctx, -1, choices);
  for_range(ctx, rows.numel(),
            ChoiceOfRow{as_int64(ctx, rows).as<int64_t>(), choices.as<int64_t>()});
  return choices;
}

void ops::quotients_or(Context& ctx, const View& x, int64_t divisor, int64_t otherwise,
                       const View& out) {
  map_widely<int64_t, int64_t>(ctx, QuotientOr{divisor, otherwise}, out, x);
}

void ops::where_placed(Context& ctx, const View& rows, const View& values, double otherwise,
                       const View& out) {
  map_widely<double, int64_t, double>(ctx, WherePlaced{otherwise}, out, rows, values);
}

View ops::rows_with_weight(Context& ctx, const View& rows, const View& weights, double least,
                           int64_t count) {
  require(rows.rank() == 2 && rows.shape == weights.shape, "the indices of shape ", rows.shape,
          " do not fit the weights of shape ", weights.shape);
  const View kept = ctx.scratch(DType::kInt64, rows.shape);
  map_widely<int64_t, int64_t, double>(ctx, RowWithWeight{least, count, FaultRecorder(ctx)}, kept,
                                       rows, weights);
  return kept;
}

void ops::combine(Context& ctx, const View& x, const View& rows, const OptionalView& weights,
                  const View& out) {
  sum_rows(ctx, {std::nullopt, rows.shape[1], rows}, weights, x, out);
}

void ops::combine_grad(Context& ctx, const View& dout, const View& rows,
                       const OptionalView& weights, const View& dx) {
  const auto [starts, order] = by_column(ctx, rows, dx.shape[0]);
  const View tokens = ctx.scratch(DType::kInt64, order.shape);
  quotients_or(ctx, order, rows.shape[1], -1, tokens);
  sum_rows(ctx, {starts, 0, tokens},
           weights ? OptionalView(taken(ctx, *weights, order)) : std::nullopt, dout, dx);
}

void ops::combine_weights_grad(Context& ctx, const View& x, const View& rows, const View& dout,
                               const View& dweights) {
  const View sums = dweights.dtype == x.dtype ? dweights : ctx.scratch(x.dtype, dweights.shape);
  dot_rows(ctx, dout, rows_of_entries(ctx, {std::nullopt, rows.shape[1], rows}), x, rows, sums);
  if (sums.data != dweights.data) copy(ctx, sums, dweights);
}

void ops::balance_loss(Context& ctx, const View& probabilities, const View& counts,
                       const Balance& how, const View& loss, const View& tokens,
                       const View& shares) {
  const auto summed = [&](const OptionalView& x, const Dims& shape) -> double* {
    if (!x) return nullptr;
    const View total = ctx.scratch(DType::kFloat64, shape);
    return sum_to(ctx, converted(ctx, *x, total.dtype), total), total.as<double>();
  };
  const int64_t experts = shares.numel();
  const View found = ctx.scratch(DType::kFloat64, {experts + 2});
  const bool is_rescaled = how.token_mask && how.dispatched_mask &&
                           how.dispatched_mask->numel() != probabilities.shape[0];
  for_range(ctx, 1,
            FinishBalance{summed(probabilities, {experts}), summed(counts, {experts}),
                          summed(how.token_mask, {}), summed(how.dispatched_mask, {}), experts,
                          how.factor, how.least_tokens, how.tokens, is_rescaled, found.as<double>(),
                          found.as<double>() + 1, found.as<double>() + 2});
  copy(ctx, found.select(0, 0), loss), copy(ctx, found.select(0, 1), tokens),
      copy(ctx, found.slice(0, 2, experts), shares);
}

void ops::balance_loss_grad(Context& ctx, const View& tokens, const View& shares, const View& dloss,
                            double factor, const View& dprobabilities) {
  const View slopes = ctx.scratch(dprobabilities.dtype, shares.shape);
  map_widely<double, double, double, double>(ctx, BalanceSlope{factor}, slopes, shares, tokens,
                                             dloss);
  copy(ctx, slopes, dprobabilities);
}

void ops::count_values(Context& ctx, const View& x, int64_t low, const View& out) {
  const View bins = ctx.scratch(DType::kInt64, {x.numel()}),
             counts = ctx.scratch(DType::kInt64, {out.numel() + 1});
  map_widely<int64_t, int64_t>(ctx, BinOf{low, out.numel()}, bins, x.flatten());
  fill(ctx, 0, counts);
  scatter(ctx, counts, 0, bins, constant(ctx, 1, DType::kInt64).broadcast_to(bins.shape),
          ScatterMode::kAdd, counts);
  copy(ctx, counts.slice(0, 0, out.numel()), out);
}

void ops::interleave_experts(Context& ctx, const View& ids, int64_t per_modality,
                             int64_t group_size, int64_t modality, const View& out) {
  const View wide = ctx.scratch(DType::kInt64, ids.shape);
  copy(ctx, ids, wide);
  for_each(ctx, Interleave{per_modality, group_size, modality}, update<int64_t>(wide),
           coordinate(wide.shape, 1));
  copy(ctx, wide, out);
}

void ops::label_tokens(Context& ctx, const View& counts, int64_t experts_per_rank,
                       const View& ranks, const View& local_ids) {
  const View ends = running_sums(ctx, as_int64(ctx, counts), 0);
  for_range(ctx, ranks.numel(),
            Label{ends.as<int64_t>(), ends.numel(), experts_per_rank, ranks.as<int32_t>(),
                  local_ids.as<int32_t>()});
}

}  // namespace nvgpu
