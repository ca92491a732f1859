#include "kernels/device/group.cuh"
#include "kernels/primitives/compact.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/map.cuh"
#include "kernels/primitives/running_sum.h"

namespace nvgpu {
namespace {

// A warp takes a chunk of flags, with this many loads under way in each lane.
constexpr int kFlagsPerLane = 16;
constexpr int kChunkSize = kWarpSize * kFlagsPerLane;

// Without `positions`, sets ends[chunk] to the chunk's count. With them, expects the running sum.
__global__ void __launch_bounds__(kBlockSize)
    chunks_kernel(const bool* flags, int64_t size, int64_t* ends, int64_t* positions,
                  int64_t capacity) {
  const auto [chunk, lane] = group_place(kWarpSize);
  if (chunk * kChunkSize >= size) return;
  const int64_t first = chunk * kChunkSize + lane;
  bool own[kFlagsPerLane];
#pragma unroll
  for (int i = 0; i < kFlagsPerLane; ++i) {
    own[i] = first + i * kWarpSize < size && flags[first + i * kWarpSize];
  }
  int64_t found = positions && chunk > 0 ? ends[chunk - 1] : 0;
#pragma unroll
  for (int i = 0; i < kFlagsPerLane; ++i) {
    const unsigned votes = __ballot_sync(kWholeWarp, own[i]);
    const int64_t rank = found + __popc(votes & ((1u << lane) - 1));
    if (own[i] && rank < capacity) positions[rank] = first + i * kWarpSize;
    found += __popc(votes);
  }
  if (!positions && lane == 0) ends[chunk] = found;
}

struct Differs {
  static constexpr int kLanes = 1;
  template <class A>
  __device__ bool operator()(A a, A b) const {
    return a != b;
  }
};

}  // namespace

View nonzero_positions(Context& ctx, const View& x, std::optional<int64_t> count) {
  if (x.empty()) return ctx.scratch(DType::kInt64, {0});
  const View flags = densified(ctx, converted(ctx, x, DType::kBool));
  const int64_t size = flags.numel(), chunks = ceil_div(size, kChunkSize);
  const LaunchShape shape{ceil_div(chunks, kBlockSize / kWarpSize)};
  const View ends = ctx.scratch(DType::kInt64, {chunks});
  launch(ctx, chunks_kernel, shape, flags.as<bool>(), size, ends.as<int64_t>(), nullptr, 0);
  running_sum(ctx, ends, 0, ends);

  if (!count) count = ctx.download(ends.as<int64_t>() + chunks - 1);
  const View positions = ctx.scratch(DType::kInt64, {*count});
  if (positions.empty()) return positions;
  launch(ctx, chunks_kernel, shape, flags.as<bool>(), size, ends.as<int64_t>(),
         positions.as<int64_t>(), *count);
  return positions;
}

View run_starts(Context& ctx, const View& x, int axis) {
  const View starts = ctx.scratch(DType::kBool, x.shape);
  if (x.empty()) return starts;
  const int64_t rest = x.shape[axis] - 1;
  fill(ctx, true, starts.slice(axis, 0, 1));
  map_to<bool, Reals>(ctx, Differs{}, starts.slice(axis, 1, rest), x.slice(axis, 1, rest),
                      x.slice(axis, 0, rest));
  return starts;
}

}  // namespace nvgpu
