#include "headers/optim/averaging_kernel.h"
#include "kernels/optim/update.cuh"
#include "kernels/primitives/for_range.cuh"

namespace nvgpu {
namespace {

template <class A>
struct Asgd : Rule<A, 2> {
  const A* count;

  __device__ bool prepare() {
    this->rate /= *count;
    return true;
  }
  __device__ void operator()(A& weight, A grad, A& total, A& oldest) const {
    total = total - oldest + grad;
    oldest = grad;
    weight -= this->rate * total;
  }
};

// Paddle's value, which its checkpoints depend on.
constexpr int64_t kMostRecentTerms = 16384;

struct CountStep {
  AllClear all_clear;
  ops::AveragingWindow window;
  int64_t *in_window, *in_last_window, *steps;

  __device__ void operator()(int64_t) const {
    if (!all_clear) return;
    ++*steps;
    ++*in_window;
    const int64_t wanted = min(window.longest, int64_t(*steps * window.share_of_steps));
    if (*in_window < max(wanted, window.shortest)) return;
    *in_last_window = *in_window;
    *in_window = 0;
  }
};

template <class A>
struct AddWeight {
  using Value = A;
  static constexpr Use kUses[] = {Use::kRead, Use::kUpdate, Use::kUpdate, Use::kUpdate};
  const int64_t *in_window, *steps;

  __device__ bool prepare() const { return true; }
  __device__ void operator()(A weight, A& recent, A& earlier, A& last_window) const {
    recent += weight;
    if (*in_window == 0) {
      last_window = earlier + recent;
      earlier = recent = 0;
    } else if (*steps % kMostRecentTerms == 0) {
      earlier += recent;
      recent = 0;
    }
  }
};

}  // namespace

void ops::asgd(Context& ctx, const std::vector<AsgdSlot>& slots) {
  update_each<Asgd>(ctx, slots, [](auto& updates, const AsgdSlot& slot) {
    updates.add(updates.rule(slot.count), slot.parameter, {&slot.total, &slot.oldest});
  });
}

void ops::average_accumulates(Context& ctx, const View& weight, const WeightSums& sums,
                              const AveragingWindow& window) {
  require(window.shortest <= window.longest, "min_average_window is ", window.shortest,
          ", which is above max_average_window, ", window.longest);
  const CountStep count{AllClear(ctx), window,
                        scalar_state<int64_t>(sums.in_window, "num_accumulates"),
                        scalar_state<int64_t>(sums.in_last_window, "old_num_accumulates"),
                        scalar_state<int64_t>(sums.steps, "num_updates")};
  for_range(ctx, 1, count);
  dispatch<WideFloats>(compute_dtype(weight.dtype), [&](auto zero) {
    StateBatch<AddWeight<decltype(zero)>> batch(ctx);
    batch.add({count.in_window, count.steps},
              {&weight, &sums.recent, &sums.earlier, &sums.last_window});
    batch.flush();
  });
}

}  // namespace nvgpu
