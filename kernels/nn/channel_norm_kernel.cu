#include "headers/nn/channel_norm_kernel.h"
#include "kernels/nn/channel_passes.cuh"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/faults.cuh"

namespace nvgpu {
namespace {

using namespace channel_passes;

// What the steps between the two passes share. A "set" is one group of one sample: the values
// that have one mean.
template <class A>
struct Sets {
  int64_t samples, groups, group_size, parts;
  A epsilon;
  NormVector scale, bias;
  A* mean;
  A* spread;
  bool spread_is_variance;
  A* table;

  __host__ __device__ int64_t count() const { return samples * groups; }
  __host__ __device__ int64_t channels() const { return groups * group_size; }

  __device__ A inverse_deviation(A variance) const { return 1 / sqrt(variance + epsilon); }
  __device__ A saved_inverse_deviation(int64_t set) const {
    return spread_is_variance ? inverse_deviation(spread[set]) : spread[set];
  }
  __device__ int64_t channel(int64_t set, int64_t member) const {
    return set % groups * group_size + member;
  }
  __device__ A& coefficient(Coefficient row, int64_t set, int64_t member) const {
    return table[(row * count() + set) * group_size + member];
  }
};

template <class A>
struct Running {
  NormVector mean, variance;
  A momentum;
  bool frozen, is_tracked;
  AllClear all_clear;

  __device__ void move_towards(const NormVector& statistic, int64_t channel, A value) const {
    statistic.set(channel, statistic.get(channel, A(0)) * momentum + value * (1 - momentum));
  }
};

// A group of threads per set finds its statistics, and from them the forward coefficients.
template <class A>
__global__ void __launch_bounds__(kBlockSize)
    forward_kernel(int width, Sets<A> sets, Running<A> running, const Moments<A>* partials) {
  const auto [set, lane] = group_place(width);
  const int64_t length = set < sets.count() ? sets.group_size * sets.parts : 0;
  Moments<A> moments;
  for (int64_t i = lane; i < length; i += width) moments = moments + partials[set * length + i];
  moments = group_reduce(moments, width, Plus{});
  // Merging rounds differently in each order, so all the set's channels take the leader's result.
  const auto leaders = [&, lane = lane](A value) {
    return group_reduce(lane == 0 ? value : 0, width, Plus{});
  };
  A mean = leaders(moments.mean), variance = leaders(moments.variance());
  if (set >= sets.count()) return;

  if (running.frozen)
    mean = running.mean.get(set, A(0)), variance = running.variance.get(set, A(1));
  const A inverse_deviation = sets.inverse_deviation(variance);
  if (lane == 0) {
    sets.mean[set] = mean;
    sets.spread[set] = sets.spread_is_variance ? variance : inverse_deviation;
  }
  if (lane == 0 && running.is_tracked && running.all_clear) {
    running.move_towards(running.mean, set, mean);
    running.move_towards(running.variance, set, variance);
  }
  for (int64_t member = lane; member < sets.group_size; member += width) {
    const int64_t channel = sets.channel(set, member);
    sets.coefficient(kCentre, set, member) = mean;
    sets.coefficient(kSlope, set, member) = inverse_deviation * sets.scale.get(channel, A(1));
    sets.coefficient(kOffset, set, member) = sets.bias.get(channel, A(0));
  }
}

// The first groups of threads each find one set's backward coefficients, and the rest each find
// one channel's parameter gradients.
template <class A>
__global__ void __launch_bounds__(kBlockSize)
    backward_kernel(int width, Sets<A> sets, A set_size, bool frozen, NormVector dscale,
                    NormVector dbias, const GradientSums<A>* partials) {
  const auto [set, lane] = group_place(width);
  const int64_t channel = set - sets.count();
  GradientSums<A> sums;
  if (channel < 0) {
    const int64_t length = sets.group_size * sets.parts;
    for (int64_t i = lane; i < length; i += width) {
      const A scale = sets.scale.get(sets.channel(set, i / sets.parts), A(1));
      const GradientSums<A> part = partials[set * length + i];
      sums = sums + GradientSums<A>{part.plain * scale, part.weighted * scale};
    }
  } else if (channel < sets.channels()) {
    for (int64_t i = lane; i < sets.samples * sets.parts; i += width) {
      const int64_t slot = i / sets.parts * sets.channels() + channel;
      const GradientSums<A> part = partials[slot * sets.parts + i % sets.parts];
      const A inverse_deviation = sets.saved_inverse_deviation(slot / sets.group_size);
      sums = sums + GradientSums<A>{part.plain, part.weighted * inverse_deviation};
    }
  }
  sums = group_reduce(sums, width, Plus{});

  if (channel >= 0) {
    if (channel >= sets.channels() || lane != 0) return;
    dscale.set(channel, sums.weighted);
    dbias.set(channel, sums.plain);
    return;
  }
  // dx = r * (scale * dy - mean(scale * dy) - z * mean(scale * dy * z)), for z = r * (x - mean).
  const A r = sets.saved_inverse_deviation(set);
  for (int64_t member = lane; member < sets.group_size; member += width) {
    const A gain = r * sets.scale.get(sets.channel(set, member), A(1));
    // With frozen statistics dx is linear in dy alone, which then takes the place of x.
    sets.coefficient(kCentre, set, member) = frozen ? 0 : sets.mean[set];
    sets.coefficient(kSlope, set, member) = frozen ? gain : -sums.weighted * r / set_size * r * r;
    sets.coefficient(kOffset, set, member) = frozen ? 0 : -sums.plain * r / set_size;
    sets.coefficient(kGradientSlope, set, member) = gain;
  }
}

// The shapes and scratch memory of one call.
struct Plan {
  Plan(Context& ctx, const View& x, const ChannelNorm& norm, const SavedStatistics& saved)
      : norm(norm),
        saved(saved),
        order(channel_order(x)),
        layout(ChannelLayout::of(x.shape, order, norm.per_sample)),
        table(ctx.scratch(compute_dtype(x.dtype), {kCoefficients, layout.samples * x.shape[1]})) {
    require(norm.groups > 0 && layout.channels % norm.groups == 0, layout.channels,
            " channels do not divide into ", norm.groups, " groups");
    for (const View& statistic : {saved.mean, saved.spread}) {
      require(statistic.dtype == table.dtype && statistic.is_dense() &&
                  statistic.numel() == layout.samples * norm.groups,
              "saved statistics of shape ", statistic.shape, " do not fit shape ", x.shape);
    }
  }

  int64_t group_size() const { return layout.channels / norm.groups; }

  template <class A>
  Sets<A> sets(int64_t parts) const {
    return {layout.samples,
            norm.groups,
            group_size(),
            parts,
            static_cast<A>(norm.epsilon),
            NormVector(norm.scale, layout.channels, "scale"),
            NormVector(norm.bias, layout.channels, "bias"),
            saved.mean.as<A>(),
            saved.spread.as<A>(),
            saved.kind == Spread::kVariance,
            table.as<A>()};
  }

  template <class T, bool kGradient>
  void write(Context& ctx, const Inputs<T, kGradient>& inputs, const View& out) const {
    const View staging = staging_for(ctx, out, order, kDType<T>);
    apply(ctx, layout, table, inputs, staging.as<T>());
    copy(ctx, staging, out);
  }

  const ChannelNorm& norm;
  const SavedStatistics& saved;
  ChannelOrder order;
  ChannelLayout layout;
  View table;
};

// Each thread merges about two partial sums before the shuffles.
int threads_to_merge(int64_t count) { return power_of_two_covering(count / 2, kBlockSize); }

}  // namespace

void ops::channel_norm(Context& ctx, const View& x, const ChannelNorm& norm,
                       const std::optional<RunningStatistics>& running,
                       const SavedStatistics& saved, const OptionalView& out) {
  if (x.empty()) {
    fill(ctx, 0, saved.mean);
    fill(ctx, 0, saved.spread);
    return;
  }
  const Plan plan(ctx, x, norm, saved);
  const View input = arranged(ctx, x, plan.order);
  const bool frozen = running && running->frozen;
  dispatch<Floats>(x.dtype, [&](auto zero) {
    using T = decltype(zero);
    using A = Compute<T>;
    const Inputs<T, false> inputs{input.as<T>()};
    const auto partials = frozen ? PartialSums<Moments<A>>{} : sum(ctx, plan.layout, inputs);
    const Sets<A> sets = plan.sets<A>(partials.parts);
    Running<A> tracked{};
    if (running) {
      tracked = {NormVector(running->mean, sets.count(), "running mean"),
                 NormVector(running->variance, sets.count(), "running variance"),
                 static_cast<A>(running->momentum),
                 frozen,
                 !frozen,
                 AllClear(ctx)};
    }
    const int width = threads_to_merge(sets.group_size * sets.parts);
    launch(ctx, forward_kernel<A>, {ceil_div(sets.count(), kBlockSize / width)}, width, sets,
           tracked, partials.data);
    if (out) plan.write(ctx, inputs, *out);
  });
}

void ops::channel_norm_grad(Context& ctx, const View& x, const View& dout, const ChannelNorm& norm,
                            const SavedStatistics& saved, bool frozen, const OptionalView& dx,
                            const OptionalView& dscale, const OptionalView& dbias) {
  if (x.empty()) {
    if (dscale) fill(ctx, 0, *dscale);
    if (dbias) fill(ctx, 0, *dbias);
    return;
  }
  require(dout.shape == x.shape, "a gradient of shape ", dout.shape, " does not fit ", x.shape);
  const Plan plan(ctx, x, norm, saved);
  const ChannelLayout& layout = plan.layout;
  const View input = arranged(ctx, x, plan.order), dy = arranged(ctx, dout, plan.order, x.dtype);
  dispatch<Floats>(x.dtype, [&](auto zero) {
    using T = decltype(zero);
    using A = Compute<T>;
    const Inputs<T, true> inputs{input.as<T>(), dy.as<T>(), saved.mean.as<A>(), plan.group_size()};
    const bool needs_sums = !frozen || dscale || dbias;
    const auto partials = needs_sums ? sum(ctx, layout, inputs) : PartialSums<GradientSums<A>>{};
    const Sets<A> sets = plan.sets<A>(partials.parts);
    const int width = threads_to_merge(std::max(sets.group_size, sets.samples) * sets.parts);
    launch(ctx, backward_kernel<A>, {ceil_div(sets.count() + layout.channels, kBlockSize / width)},
           width, sets, x.numel() / sets.count(), frozen,
           NormVector(dscale, layout.channels, "scale's gradient"),
           NormVector(dbias, layout.channels, "bias's gradient"), partials.data);
    if (!dx) return;
    frozen ? plan.write(ctx, Inputs<T, false>{inputs.dy}, *dx) : plan.write(ctx, inputs, *dx);
  });
}

}  // namespace nvgpu
