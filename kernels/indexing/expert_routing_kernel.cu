#include "headers/indexing/expert_routing_kernel.h"
#include "kernels/device/binary_search.cuh"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/for_each.cuh"
#include "kernels/primitives/for_range.cuh"
#include "kernels/primitives/index_range.cuh"
#include "kernels/primitives/sort.h"

namespace nvgpu {
namespace {

struct KeepIfThereIsRoom {
  const int64_t *experts, *tokens, *room;  // the first two in the order of the experts
  IndexRange range;
  int64_t* out;

  __device__ void operator()(int64_t i) const {
    int64_t expert = experts[i];
    const int64_t earlier = i - count_leading(i, [&](int64_t j) { return experts[j] < expert; });
    const bool was_dropped = expert == -1;
    out[tokens[i]] = !was_dropped && range.resolve(expert) && earlier < room[expert] ? expert : -1;
  }
};

struct DropIfLight {
  __device__ void operator()(int64_t& out, int64_t gate, double weight, double draw) const {
    out = 2 * weight < draw ? -1 : gate;
  }
};

}  // namespace

void ops::drop_light_gates(Context& ctx, const View& gates, const View& weights, const View& draws,
                           const View& out) {
  for_each(ctx, DropIfLight{}, write<int64_t>(out), read<int64_t>(gates),
           read<double>(converted(ctx, weights, DType::kFloat64)),
           read<double>(converted(ctx, draws, DType::kFloat64)));
}

void ops::prune_gates(Context& ctx, const View& gates, const View& room, const View& out) {
  const auto [experts, tokens] = sorted(ctx, converted(ctx, gates, DType::kInt64), 0);
  const View kept = ctx.scratch(DType::kInt64, gates.shape);
  for_range(ctx, gates.numel(),
            KeepIfThereIsRoom{experts.as<int64_t>(), tokens.as<int64_t>(),
                              converted(ctx, room, DType::kInt64).as<int64_t>(),
                              IndexRange::from_zero(ctx, room.numel()), kept.as<int64_t>()});
  copy(ctx, kept, out);
}

}  // namespace nvgpu
