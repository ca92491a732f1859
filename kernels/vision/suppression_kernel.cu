// sources: ignore, since this is a step of the detection ops and no op of Paddle's.

// Whether a shape is kept depends on all the better ones, so one block decides each list. If the
// lists are few, the whole GPU first compares every pair for them.

#include <algorithm>

#include "kernels/device/group.cuh"
#include "kernels/vision/overlap.cuh"
#include "kernels/vision/suppression.h"

namespace nvgpu {
namespace {

// More lists than this keep the GPU busy by themselves, and most of their shapes take no part.
constexpr int64_t kMostListsInTable = 32;
// One list of 46,000 shapes.
constexpr int64_t kMostTableBytes = 256 << 20;
// Without a table each kept shape costs its whole block a barrier, so only longer lists than this
// get a large block.
constexpr int64_t kLongestListForSmallBlock = 4 * kBlockSize;

// A bit for each pair in a list. The shapes are taken in runs of 32, one word or one warp to a run.
struct Table {
  uint32_t* words;
  int length, runs;

  // The better shapes in `run` that, if kept, would drop `shape`. Later runs are not filled in.
  __device__ uint32_t& rivals(int64_t list, int run, int shape) const {
    return words[(list * runs + run) * length + shape];
  }
};

template <class A>
struct FindRivals {
  Shapes<A> shapes;
  Suppression how;
  const bool* taking_part;
  Table table;

  // kMostTableBytes keeps `i` small.
  __device__ void operator()(uint32_t i) const {
    const int shape = i % table.length, run = i / table.length % table.runs;
    const int list = i / table.length / table.runs, first = list * table.length;
    if (run * kWarpSize > shape) return;
    const int count = taking_part[first + shape] ? min(shape - run * kWarpSize, kWarpSize) : 0;
    uint32_t rivals = 0;
    for (int k = 0; k < count; ++k) {
      const A overlap = shapes.overlap(first + shape, first + run * kWarpSize + k);
      const bool drops = is_nan(overlap) ? how.drops_flat_twins : overlap > how.threshold;
      rivals |= uint32_t{drops} << k;
    }
    table.rivals(list, run, shape) = rivals;
  }
};

// The lanes that are kept, of a warp whose shapes have rivals among each other. Each round settles
// at least one more lane, and chains of rivals are rarely longer than two or three.
__device__ uint32_t settle_run(bool standing, uint32_t rivals) {
  uint32_t winners = __ballot_sync(kWholeWarp, standing);
  while (true) {
    const uint32_t next = __ballot_sync(kWholeWarp, standing && !(rivals & winners));
    if (next == winners) return winners;
    winners = next;
  }
}

// A block works through a list one tile of shapes at a time, a thread to each. All look for a rival
// among the winners of earlier tiles, and then the warps settle their runs in turn.
__global__ void __launch_bounds__(kMaxBlockSize)
    read_table_kernel(Table table, int64_t most_kept, bool* kept) {
  uint32_t* const winners = dynamic_shared<uint32_t>();  // of each run
  kept += int64_t{blockIdx.x} * table.length;
  const int lane = threadIdx.x % kWarpSize;
  int count = 0;

  for (int tile = 0; tile < table.length; tile += blockDim.x) {
    const int own = tile + threadIdx.x, own_run = own / kWarpSize, first_run = tile / kWarpSize;
    const bool exists = own < table.length, takes_part = exists && kept[own];
    const auto rivals_in = [&](int run) {
      return exists && run <= own_run ? table.rivals(blockIdx.x, run, own) : 0;
    };
    uint32_t beaten_by = 0;
#pragma unroll 8
    for (int run = 0; run < first_run; ++run) beaten_by |= rivals_in(run) & winners[run];

    const int end_run = min(first_run + static_cast<int>(blockDim.x) / kWarpSize, table.runs);
#pragma unroll 4
    for (int run = first_run; run < end_run; ++run) {
      const uint32_t rivals = rivals_in(run);
      if (run == own_run) {
        const uint32_t found = settle_run(takes_part && !beaten_by, rivals);
        const int rank = count + __popc(found & ((1u << lane) - 1));
        if (exists) kept[own] = (found >> lane & 1) && rank < most_kept;
        if (lane == 0) winners[run] = found;
      }
      __syncthreads();
      beaten_by |= rivals & winners[run];
      count += __popc(winners[run]);
    }
  }
}

// The same without a table, so it needs little memory, and the threshold may change as it goes. All
// threads compare their shapes with those kept so far, and the survivors are then kept one by one.
template <class A>
__global__ void __launch_bounds__(kMaxBlockSize)
    compare_kernel(Shapes<A> shapes, int64_t length, Suppression how, bool* kept,
                   int64_t* winners) {
  const int width = blockDim.x, lane = threadIdx.x;
  const int64_t first = blockIdx.x * length, end = first + length;
  winners += first;
  int64_t count = 0;
  A threshold = how.threshold;

  for (int64_t tile = first; tile < end; tile += width) {
    const int64_t own = tile + lane;
    bool waiting = own < end && count < how.most_kept && kept[own], won = false;
    // The threshold may yet fall, so it is the worst overlap that must be remembered.
    A worst = 0;
    const auto meet = [&](int64_t winner) {
      const A overlap = shapes.overlap(own, winner);
      worst = how.drops_flat_twins ? maximum(worst, overlap) : fmax(worst, overlap);
    };
    for (int64_t i = 0; waiting && i < count && worst <= threshold; ++i) meet(winners[i]);

    while (count < how.most_kept) {
      waiting &= count == 0 || worst <= threshold;
      const int next = group_reduce(waiting ? lane : width, width, Smaller{});
      if (next == width) break;
      if (lane == next) winners[count] = own, won = true, waiting = false;
      if (waiting) meet(tile + next);
      if (how.decay < 1 && threshold > A(0.5)) threshold *= how.decay;
      ++count;
    }
    if (own < end) kept[own] = won;
  }
}

}  // namespace

void suppress(Context& ctx, const View& shapes, const Suppression& how, const View& kept) {
  if (shapes.empty()) return;
  const int64_t lists = shapes.shape[0], length = shapes.shape[1];
  const int64_t runs = ceil_div(length, kWarpSize), words = lists * runs * length;
  const bool suits_a_table = how.decay >= 1 && lists <= kMostListsInTable &&
                             words <= kMostTableBytes / static_cast<int>(sizeof(uint32_t));
  dispatch<BoxTypes>(compute_dtype(shapes.dtype), [&](auto zero) {
    using A = decltype(zero);
    const Shapes<A> dense(ctx, shapes, how.in_pixels);
    if (!suits_a_table) {
      const int threads = length > kLongestListForSmallBlock ? kMaxBlockSize : kBlockSize;
      return launch(ctx, compare_kernel<A>, {lists, threads}, dense, length, how, kept.as<bool>(),
                    ctx.scratch_array<int64_t>(kept.numel()));
    }
    const Table table{ctx.scratch_array<uint32_t>(words), static_cast<int>(length),
                      static_cast<int>(runs)};
    for_range(ctx, words, FindRivals<A>{dense, how, kept.as<bool>(), table});
    const int threads = std::min<int64_t>(runs * kWarpSize, kMaxBlockSize);
    launch(ctx, read_table_kernel, {lists, threads, runs * sizeof(uint32_t)}, table, how.most_kept,
           kept.as<bool>());
  });
}

}  // namespace nvgpu
