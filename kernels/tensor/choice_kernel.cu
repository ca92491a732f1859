#include <algorithm>

#include "headers/math/min_max_kernel.h"
#include "headers/math/searchsorted_kernel.h"
#include "headers/nn/softmax_kernel.h"
#include "headers/tensor/choice_kernel.h"
#include "headers/tensor/random_kernel.h"
#include "kernels/device/binary_search.cuh"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/faults.cuh"
#include "kernels/primitives/indexing.h"
#include "kernels/primitives/map.cuh"
#include "kernels/primitives/reduce.cuh"
#include "kernels/primitives/running_sum.h"
#include "kernels/primitives/sort.h"

namespace nvgpu {
namespace {

struct CountChoices : Fold<double, Plus> {
  ValueCheck check_weight, check_count;
  int64_t needed;

  __device__ double load(double weight, int64_t) const {
    return check_weight(weight >= 0 && weight < infinity<double>(), weight) && weight > 0;
  }
  __device__ double finish(double count, int64_t) const {
    check_count(count >= needed, count);
    return count;
  }
};

void require_choices(Context& ctx, const View& weights, int64_t needed) {
  const CountChoices count{
      {},
      {ctx, "a probability must be finite and 0 or more, but is"},
      {ctx, "a distribution has too few probabilities above zero for the samples: it has"},
      needed};
  const View counts = ctx.scratch(DType::kFloat64, weights.shape.with(weights.rank() - 1, 1));
  reduce_as<double, double>(ctx, count, counts, weights);
}

// The first position at which the running sum passes a share of its total.
struct FindShare {
  static constexpr int kLanes = 1;
  int64_t last;

  __device__ void operator()(int64_t& out, double share, const double* running_sum) const {
    const double target = share * running_sum[last];
    out = count_leading(last, [&](int64_t i) { return running_sum[i] <= target; });
  }
};

// The first of several exponential waits to end is the one with the largest rate / wait. In
// logarithms, tiny weights stay apart from zero.
struct LogRatio {
  static constexpr int kLanes = 1;
  __device__ double operator()(double weight, double wait) const { return log(weight) - log(wait); }
};

struct AddGumbelNoise {
  Scalar temperature;
  template <class A>
  __device__ A operator()(A x, A wait) const {
    return (x - log(wait)) / scalar_as<A>(temperature);
  }
};

View exponential_waits(Context& ctx, RandomStream random, DType dtype, const Dims& shape) {
  const View waits = ctx.scratch(dtype, shape);
  ops::exponential(ctx, random, 1, waits);
  return waits;
}

// Keys in float64 whose descending order is a draw without replacement, in proportion to `weights`.
View priorities(Context& ctx, RandomStream random, const View& weights) {
  const View keys = exponential_waits(ctx, random, DType::kFloat64, weights.shape);
  map<Types<double>>(ctx, LogRatio{}, keys, converted(ctx, weights, DType::kFloat64), keys);
  return keys;
}

// Keys from `lowest` up, of so many bits that two are hardly ever equal.
View random_keys(Context& ctx, RandomStream random, int64_t count, int64_t lowest) {
  const View keys = ctx.scratch(DType::kInt64, {count});
  ops::randint(ctx, random, lowest, INT64_MAX, keys);
  return keys;
}

}  // namespace

void ops::randperm(Context& ctx, RandomStream random, const View& out) {
  copy(ctx, sorted(ctx, random_keys(ctx, random, out.numel(), 0), 0).positions, out);
}

void ops::multinomial(Context& ctx, RandomStream random, const View& weights, bool replacement,
                      const View& out) {
  if (out.empty()) return;
  const int axis = weights.rank() - 1;
  const View wide = converted(ctx, weights, DType::kFloat64);
  const View drawn = ctx.scratch(DType::kFloat64, out.shape);
  require_choices(ctx, wide, replacement ? 1 : out.shape[axis]);
  if (!replacement && out.shape[axis] > 1) {
    return sort(ctx, priorities(ctx, random, wide), axis, Order::kDescending, drawn, out);
  }
  uniform(ctx, random, 0, 1, drawn);
  const View cumulative = running_sums(ctx, wide, axis);
  for_each(ctx, FindShare{weights.shape[axis] - 1}, write<int64_t>(out), read<double>(drawn),
           address<double>(cumulative.slice(axis, 0, 1)));
}

void ops::gumbel_softmax(Context& ctx, RandomStream random, const View& x, double temperature,
                         bool hard, int axis, const View& out) {
  require(temperature > 0, "the temperature must be positive, and is ", temperature);
  if (out.empty()) return;
  const View scores = exponential_waits(ctx, random, compute_dtype(x.dtype), x.shape);
  map<WideFloats>(ctx, AddGumbelNoise{temperature}, scores, converted(ctx, x, scores.dtype),
                  scores);
  if (!hard) {
    softmax(ctx, scores, axis, scores);
    return copy(ctx, scores, out);
  }
  const View winners = ctx.scratch(DType::kInt64, x.shape.with(axis, 1));
  argmax(ctx, scores, winners);
  scatter(ctx, constant(ctx, 0, out.dtype), axis, winners, constant(ctx, 1, out.dtype),
          ScatterMode::kAssign, out);
}

void ops::class_center_sample(Context& ctx, RandomStream random, const View& labels,
                              int64_t classes, int64_t count, const View& remapped,
                              const LateOutput& sampled) {
  // A class that is named is its own key, and so sorts ahead of all the random ones.
  const View named = converted(ctx, labels, DType::kInt64);
  const View keys = random_keys(ctx, random, classes, /*lowest=*/classes);
  scatter(ctx, keys, 0, named, named, ScatterMode::kAssign, keys, Negatives::kRefuse);
  const Sorted order = sorted(ctx, keys, 0);
  searchsorted(ctx, order.values, named, /*right=*/false, remapped);

  count = std::max(count, integer_range(ctx, remapped).greatest + 1);
  copy(ctx, order.positions.slice(0, 0, std::min(count, classes)),
       sampled.allocate({std::min(count, classes)}));
}

}  // namespace nvgpu
