#include "headers/optim/gradients_kernel.h"
#include "kernels/optim/update.cuh"
#include "kernels/primitives/for_range.cuh"
#include "kernels/primitives/group.cuh"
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
  const bool* found;
  ops::LossScalingPolicy policy;
  A* scale;
  int32_t *good_steps, *bad_steps;

  __device__ void operator()(int64_t) const {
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

// TensorBatch's table, for a kernel that reduces: each block sums the squares of its part.
struct Squares {
  using Value = float;
  static constexpr Use kUses[] = {Use::kRead};
};

template <int N>
__device__ float squares_at(const batched::Entry<Squares>& entry, int64_t first) {
  Pack<float, N> values = {};
  batched::load<Use::kRead>(entry.data[0], entry.dtypes[0], first, values);
  float sum = 0;
#pragma unroll
  for (int lane = 0; lane < N; ++lane) sum += values[lane] * values[lane];
  return sum;
}

__global__ void __launch_bounds__(kBlockSize)
    squares_kernel(const __grid_constant__ batched::Table<Squares> table, float* sums) {
  constexpr int N = kLanesOf<float>, kPerBlock = batched::kPerBlock<Squares>;
  int tensor = 0;
  for (int end = table.count; end - tensor > 1;) {
    const int middle = (tensor + end) / 2;
    (table.first_blocks[middle] <= blockIdx.x ? tensor : end) = middle;
  }
  const batched::Entry<Squares>& entry = table.entries[tensor];
  const int64_t start = int64_t{blockIdx.x - table.first_blocks[tensor]} * kPerBlock;
  const int count = min(entry.size - start, int64_t{kPerBlock});
  const int in_packs = entry.aligned ? count / N * N : 0;
  float sum = 0;
  for (int i = threadIdx.x * N; i < in_packs; i += kBlockSize * N) {
    sum += squares_at<N>(entry, start + i);
  }
  for (int i = in_packs + threadIdx.x; i < count; i += kBlockSize) {
    sum += squares_at<1>(entry, start + i);
  }
  sum = group_reduce(sum, kBlockSize, Plus{});
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

// Parts of the sum of all squares, in scratch memory.
View partial_squares(Context& ctx, const std::vector<View>& tensors) {
  const auto blocks_of = [](const View& x) {
    return ceil_div(x.numel(), batched::kPerBlock<Squares>);
  };
  int64_t all_blocks = 0;
  for (const View& x : tensors) all_blocks += blocks_of(x);
  const View sums = ctx.scratch(DType::kFloat32, {all_blocks});

  float* next_sum = sums.as<float>();
  for (auto x = tensors.begin(); x != tensors.end();) {
    batched::Table<Squares> table{};
    int64_t blocks = 0;
    for (; x != tensors.end() && table.count < table.kCapacity; ++x) {
      require(x->is_dense() && compute_dtype(x->dtype) == DType::kFloat32,
              "cannot clip a tensor of dtype ", x->dtype, " and strides ", x->strides);
      if (x->empty()) continue;
      const size_t pack_bytes = kLanesOf<float> * size_of(x->dtype);
      const bool aligned = reinterpret_cast<uintptr_t>(x->data) % pack_bytes == 0;
      table.first_blocks[table.count] = blocks;
      table.entries[table.count++] = {{}, x->numel(), {x->data}, {x->dtype}, aligned};
      blocks += blocks_of(*x);
    }
    launch(ctx, squares_kernel, {blocks}, table, next_sum);
    next_sum += blocks;
  }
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
  dispatch<ComputeTypes>(scale.dtype, [&](auto zero) {
    using A = decltype(zero);
    for_range(ctx, 1,
              UpdateScale<A>{device_number<bool>(ctx, found, "found_infinite"), policy,
                             scalar_state<A>(scale, "the scale"),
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
