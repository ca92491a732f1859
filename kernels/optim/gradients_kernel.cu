#include "headers/optim/gradients_kernel.h"
#include "kernels/device/group.cuh"
#include "kernels/optim/update.cuh"
#include "kernels/primitives/for_range.cuh"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace {

template <class A>
struct Unscale {
  using Value = A;
  static constexpr Use kUses[] = {Use::kWrite, Use::kRead};
  const A* scale;
  bool* found;
  A inverse;

  __device__ bool prepare() {
    inverse = 1 / *scale;
    return true;
  }
  __device__ void operator()(A& out, A x) const {
    out = x * inverse;
    if (!(fabs(out) < infinity<A>())) *found = true;
  }
};

template <class A>
struct Zero {
  using Value = A;
  static constexpr Use kUses[] = {Use::kWrite};
  const bool* condition;

  __device__ bool prepare() const { return !condition || *condition; }
  __device__ void operator()(A& out) const { out = 0; }
};

struct AddDecay {
  using Value = float;
  static constexpr Use kUses[] = {Use::kWrite, Use::kRead, Use::kRead};
  float coefficient;

  __device__ bool prepare() const { return true; }
  __device__ void operator()(float& out, float grad, float weight) const {
    out = grad + coefficient * weight;
  }
};

template <class A>
struct UpdateScale {
  AllClear all_clear;
  const bool* found;
  ops::LossScalingPolicy policy;
  A* scale;
  int32_t *good_steps, *bad_steps;

  __device__ void operator()(int64_t) const {
    if (!all_clear) return;
    *good_steps = *found ? 0 : *good_steps + 1;
    *bad_steps = *found ? *bad_steps + 1 : 0;
    if (*found && *bad_steps == policy.bad_steps_to_shrink) {
      *scale = maximum(*scale * A(policy.shrinkage), A(1));
      *bad_steps = 0;
    }
    if (!*found && *good_steps == policy.good_steps_to_grow) {
      const A grown = *scale * A(policy.growth);
      if (grown < infinity<A>()) *scale = grown;
      *good_steps = 0;
    }
  }
};

struct Clip {
  using Value = float;
  static constexpr Use kUses[] = {Use::kUpdate};
  const float* norm;
  float limit, epsilon;
  float factor;

  // Most steps clip nothing, and then the gradients are not even read.
  __device__ bool prepare() {
    if (*norm + epsilon <= limit) return false;
    factor = limit / (*norm + epsilon);
    return true;
  }
  __device__ void operator()(float& x) const { x *= factor; }
};

struct SumSquares {
  using Value = float;
  static constexpr Use kUses[] = {Use::kRead};
  float* block_sums;
  float sum = 0;

  __device__ bool prepare() const { return true; }
  __device__ void operator()(float x) { sum += x * x; }
  __device__ void finish(int block) const {
    const float total = group_reduce(sum, kBlockSize, Plus{});
    if (threadIdx.x == 0) block_sums[block] = total;
  }
};

// The sum of all squares in parts, one from each block. Atomics would add them in any order.
View partial_squares(Context& ctx, const std::vector<View>& tensors) {
  TensorBatch<SumSquares> batch(ctx);
  int64_t blocks = 0;
  for (const View& x : tensors) blocks += batch.blocks_for(x.numel());
  const View sums = ctx.scratch(DType::kFloat32, {blocks});

  float* next_sum = sums.as<float>();
  for (const View& x : tensors) {
    batch.add({next_sum}, {&x});
    next_sum += batch.blocks_for(x.numel());
  }
  batch.flush();
  return sums;
}

struct TakeRoot {
  float* value;
  __device__ void operator()(int64_t) const { *value = sqrt(*value); }
};

DType own_dtype(const View& x) { return x.dtype; }

}  // namespace

void ops::check_finite_and_unscale(Context& ctx, const std::vector<View>& xs, const View& scale,
                                   const std::vector<View>& outs, const View& found) {
  fill(ctx, 0, found);
  for_each_compute_type(xs, own_dtype, [&](auto zero, const auto& chosen) {
    using A = decltype(zero);
    const Unscale<A> op{device_number<A>(ctx, scale, "the scale"), found.as<bool>(), 0};
    TensorBatch<Unscale<A>> batch(ctx);
    for (const View* x : chosen) batch.add(op, {&outs[x - xs.data()], x});
    batch.flush();
  });
}

void ops::zero_each(Context& ctx, const std::vector<View>& tensors, const OptionalView& condition) {
  const bool* const flag = condition ? device_number<bool>(ctx, *condition, "the flag") : nullptr;
  for_each_compute_type(tensors, own_dtype, [&](auto zero, const auto& chosen) {
    TensorBatch<Zero<decltype(zero)>> batch(ctx);
    for (const View* x : chosen) batch.add({flag}, {x});
    batch.flush();
  });
}

void ops::add_weight_decay(Context& ctx, const std::vector<DecayedGradient>& gradients) {
  TensorBatch<AddDecay> batch(ctx);
  for (const DecayedGradient& each : gradients) {
    batch.add({float(each.coefficient)}, {&each.out, &each.grad, &each.weight});
  }
  batch.flush();
}

void ops::update_loss_scaling(Context& ctx, const View& found, const LossScalingPolicy& policy,
                              const View& scale, const View& good_steps, const View& bad_steps) {
  dispatch<WideFloats>(scale.dtype, [&](auto zero) {
    using A = decltype(zero);
    for_range(ctx, 1,
              UpdateScale<A>{AllClear(ctx), device_number<bool>(ctx, found, "found_infinite"),
                             policy, scalar_state<A>(scale, "the scale"),
                             scalar_state<int32_t>(good_steps, "the count of good steps"),
                             scalar_state<int32_t>(bad_steps, "the count of bad steps")});
  });
}

void ops::clip_by_global_norm(Context& ctx, const std::vector<View>& tensors, double limit,
                              double epsilon, const View& norm) {
  float* const value = scalar_state<float>(norm, "the norm");
  sum_to(ctx, partial_squares(ctx, tensors), norm);
  for_range(ctx, 1, TakeRoot{value});
  TensorBatch<Clip> batch(ctx);
  for (const View& x : tensors) batch.add({value, float(limit), float(epsilon), 1}, {&x});
  batch.flush();
}

}  // namespace nvgpu
