// The tiled kernels again on Hopper's wgmma, for half types with spans, which cuDNN does not take.
// Each group of warps owns 64 rows, and the other side's rows stream through two stages.

#include "kernels/nn/attention/hopper_tiles.cuh"
#include "kernels/nn/attention/tiled.cuh"

namespace nvgpu {
namespace attending::hopper {
namespace {

[[maybe_unused]] constexpr float kLog2E = 1.44269504f;

// A query's weights are 2^(product * factor - offset).
struct alignas(8) Note {
  float offset, mean_slope;
};

template <class T>
struct Job {
  Rows<T> q, k, v, out, dout, dq, dk, dv;
  SpanPlanes spans;
  int heads, group_size;
  float scale;
  float* log_sums;
  Note* notes;  // for whole tiles of queries, which the first launch of the gradient leaves

  __device__ float* log_sums_of(int batch, int head) const {
    return log_sums + (int64_t{batch} * heads + head) * q.length;
  }
  __device__ Note* notes_of(int batch, int head) const {
    return notes + (int64_t{batch} * heads + head) * round_up(q.length, kSide);
  }
};

// Which rows a block owns, and a thread's part in them.
template <int kGroups>
struct Share {
  int batch, head, group, warp_row;
  Span block, own;

  // A few heads go through their tiles together, so that the cache serves them all. The tiles that
  // a causal mask gives the most work come first, and so no long one is left to run alone.
  __device__ Share(int length, int heads, bool last_first) {
    constexpr int kHeadsTogether = 16;
    const int tiles = ceil_div(length, kGroups * kSide),
              place = blockIdx.x % (tiles * kHeadsTogether);
    const int first_head = blockIdx.x / (tiles * kHeadsTogether) * kHeadsTogether;
    const int together = min(kHeadsTogether, static_cast<int>(gridDim.x) / tiles - first_head);
    const int tile = place / together,
              first = (last_first ? tiles - 1 - tile : tile) * kGroups * kSide;
    batch = (first_head + place % together) / heads, head = (first_head + place % together) % heads;
    // The shuffle tells the compiler that a warp agrees on it, which wgmma wants.
    group = __shfl_sync(kWholeWarp, threadIdx.x / kGroupThreads, 0);
    block = {first, min(first + kGroups * kSide, length)};
    own = {first + group * kSide, min(first + (group + 1) * kSide, length)};
    warp_row = first + threadIdx.x / kWarpSize * mma::kRows;
  }
};

[[maybe_unused]] __device__ inline float fast_exp2(float x) {
#ifdef __CUDA_ARCH__
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(x) : "f"(x));
  return x;
#else
  return exp2f(x);
#endif
}

// Bit i is set if query `first + i` lies in the span.
template <class Bits>
__device__ Bits bits_in(const Span& span, int first) {
  const auto below = [&](int query) {
    const int64_t count = int64_t{query} - first;
    return count <= 0                           ? Bits{0}
           : count >= int64_t{8 * sizeof(Bits)} ? ~Bits{0}
                                                : (Bits{1} << count) - 1;
  };
  return below(span.end) & ~below(span.start);
}
template <class Bits>
__device__ Bits bits_in(const Hidden& hidden, int first) {
  return bits_in<Bits>(hidden.early, first) | bits_in<Bits>(hidden.late, first);
}

// For a warp's 16 queries and a tile of keys. Each lane looks up two keys, and passes them round.
[[maybe_unused]] __device__ inline uint32_t hidden_pair(const SpanPlane& plane, int first_query,
                                                        int first_key) {
  const int key = first_key + 2 * (threadIdx.x % kWarpSize);
  return (bits_in<uint32_t>(plane.of(key), first_query) & 0xffff) |
         bits_in<uint32_t>(plane.of(key + 1), first_query) << 16;
}
[[maybe_unused]] __device__ inline void hide_keys(uint32_t pair, Square& scores) {
#pragma unroll
  for (int n = 0; n < kSums; ++n) {
    const uint32_t bits = __shfl_sync(kWholeWarp, pair, n * mma::kQuadSize + member()) >> quad();
#pragma unroll
    for (int i = 0; i < 4; ++i)
      scores[n][i] = bits >> (i % 2 * 16 + i / 2 * 8) & 1 ? -infinity<float>() : scores[n][i];
  }
}

// For a warp's 16 keys and a tile of queries.
[[maybe_unused]] __device__ inline void hide_queries(const SpanPlane& plane, int first_key,
                                                     int first_query, Square& scores) {
#pragma unroll
  for (int row = 0; row < 2; ++row) {
    const uint64_t bits =
        bits_in<uint64_t>(plane.of(first_key + row_of(2 * row)), first_query) >> 2 * member();
#pragma unroll
    for (int at = 0; at < 2 * kSums; ++at) {
      float& score = scores[at / 2][2 * row + at % 2];
      score = bits >> (at / 2 * mma::kColumns + at % 2) & 1 ? -infinity<float>() : score;
    }
  }
}

// Calls visit(k, v, look_ahead, hide_some) for the tiles of keys that a group's queries may see.
// It must call look_ahead() once, best while its first products run.
template <class T, int kWidth, class Visit>
__device__ void stream_keys(const Job<T>& job, const Share<1>& share, int first_tile, Visit visit) {
  using Tile = Swizzled<T, kWidth>;
  const SpanPlane plane = job.spans.of(share.batch, share.head);
  const int key_head = share.head / job.group_size, present = job.k.present(share.batch);
  const Span seen = plane.keys_for(share.block);
  const auto fetch = [&](int key, int stage) {
    if (key >= seen.end) return;
    Tile(first_tile + 2 * stage)
        .template fetch<kGroupThreads>(job.k, share.batch, key, present, key_head);
    Tile(first_tile + 2 * stage + 1)
        .template fetch<kGroupThreads>(job.v, share.batch, key, present, key_head);
  };
  fetch(seen.start, 0);
  Summary summary = plane.around(seen.start);
  for (int key = seen.start, next, stage = 0; key < seen.end; key = next, stage ^= 1) {
    const bool is_partial = summary.perhaps.from_any(share.own);
    uint32_t pair = 0;
    const auto look_ahead = [&] {
      next = plane.next_key(key + kSide, kSide, seen.end, share.block);
      fetch(next, stage ^ 1);
      summary = plane.around(next);
      if (is_partial) pair = hidden_pair(plane, share.warp_row, key);
    };
    await_fetches();
    visit(Tile(first_tile + 2 * stage), Tile(first_tile + 2 * stage + 1), look_ahead,
          [&](Square& scores) {
            if (is_partial) hide_keys(pair, scores);
          });
  }
  if (seen.is_empty()) await_fetches();  // no copy may outlive the block
}

#ifdef NVGPU_HAS_WARP_GROUPS
#define NVGPU_BOUNDS(groups, blocks) __launch_bounds__((groups) * kGroupThreads, (blocks))
#else  // by which the host knows that the kernel is empty
#define NVGPU_BOUNDS(groups, blocks) __launch_bounds__(kWarpSize)
#endif

template <class T, int kWidth>
__global__ void NVGPU_BOUNDS(1, kWidth > 64 ? 2 : 4)
    forward_kernel([[maybe_unused]] const __grid_constant__ Job<T> job) {
#ifdef NVGPU_HAS_WARP_GROUPS
  using Tile = Swizzled<T, kWidth>;
  const Share<1> share(job.q.length, job.heads, true);
  const Tile q(0);
  q.template fetch<kGroupThreads>(job.q, share.batch, share.own.start, job.q.present(share.batch),
                                  share.head);
  const float factor = job.scale * kLog2E;
  float peaks[2] = {kLowestPeak, kLowestPeak}, totals[2] = {};
  typename Tile::Wide sums = {};
  stream_keys<T, kWidth>(
      job, share, 1, [&](const Tile& k, const Tile& v, auto look_ahead, auto hide_some) {
        Square scores;
        begin_products();
        q.row_products(k, scores);
        commit_products();
        look_ahead();
        await_products(scores);
        hide_some(scores);
        float found[2];
#pragma unroll
        for (int row = 0; row < 2; ++row) {
          float largest =
              -infinity<float>();  // a NaN that this passes over still reaches the total
#pragma unroll
          for (const Sums& each : scores)
            largest = fmaxf(largest, fmaxf(each[2 * row], each[2 * row + 1]));
          found[row] = largest * factor;
        }
        // A peak only keeps the weights in range, so it need not follow a small rise.
        constexpr float kMostRise = 6;
        if (__any_sync(kWholeWarp,
                       found[0] > peaks[0] + kMostRise || found[1] > peaks[1] + kMostRise)) {
#pragma unroll
          for (int row = 0; row < 2; ++row) {
            const float peak =
                fmaxf(peaks[row], warp_reduce(found[row], mma::kQuadSize,
                                              [](float a, float b) { return fmaxf(a, b); }));
            const float decay = fast_exp2(peaks[row] - peak);
            peaks[row] = peak, totals[row] *= decay;
#pragma unroll
            for (Sums& each : sums) each[2 * row] *= decay, each[2 * row + 1] *= decay;
          }
        }
#pragma unroll
        for (int at = 0; at < 4 * kSums; ++at) {
          float& score = scores[at / 4][at % 4];
          totals[at % 4 / 2] += score = fast_exp2(score * factor - peaks[at % 4 / 2]);
        }
        Weights<T> weights(scores);
        begin_products(sums, weights.steps);
        v.add_weighted_rows(weights, sums);
        commit_products();
        await_products(sums, weights.steps);
      });

  float shares[2];
#pragma unroll
  for (int row = 0; row < 2; ++row) {
    const float total = warp_reduce(totals[row], mma::kQuadSize, Plus{});
    shares[row] = total == 0 ? 0 : 1 / total;
    const int query = share.warp_row + row_of(2 * row);
    if (member() == 0 && query < job.q.length) {
      job.log_sums_of(share.batch, share.head)[query] = log_sum(peaks[row] / kLog2E, total);
    }
  }
  attending::Tile<T, kWidth>::store(sums, shares, job.out, share.batch, share.warp_row, share.head);
#endif
}

template <class T, int kWidth>
__global__ void NVGPU_BOUNDS(1, kWidth > 64 ? 2 : 4)
    queries_kernel([[maybe_unused]] const __grid_constant__ Job<T> job) {
#ifdef NVGPU_HAS_WARP_GROUPS
  using Tile = Swizzled<T, kWidth>;
  const Share<1> share(job.q.length, job.heads, true);
  const Tile q(0), dout(1);
  const int present = job.q.present(share.batch);
  q.template fetch<kGroupThreads>(job.q, share.batch, share.own.start, present, share.head);
  dout.template fetch<kGroupThreads>(job.dout, share.batch, share.own.start, present, share.head);

  const int query = share.block.start + threadIdx.x / 2;
  const float logarithm =
      query < job.q.length ? job.log_sums_of(share.batch, share.head)[query] : -infinity<float>();
  const Note found{logarithm == -infinity<float>() ? infinity<float>() : logarithm * kLog2E,
                   mean_slope_of(job.out, job.dout, share.batch, query, share.head)};
  if (threadIdx.x % 2 == 0 && !share.own.is_empty())
    job.notes_of(share.batch, share.head)[query] = found;
  Note notes[2];
#pragma unroll
  for (int row = 0; row < 2; ++row) {
    notes[row] = shuffle_words(
        found, [&](uint32_t word) { return __shfl_sync(kWholeWarp, word, 2 * row_of(2 * row)); });
  }

  const float factor = job.scale * kLog2E;
  typename Tile::Wide dq = {};
  stream_keys<T, kWidth>(
      job, share, 2, [&](const Tile& k, const Tile& v, auto look_ahead, auto hide_some) {
        Square scores, slopes;
        begin_products();
        q.row_products(k, scores);
        dout.row_products(v, slopes);
        commit_products();
        look_ahead();
        await_products(scores, slopes);
        hide_some(scores);
#pragma unroll
        for (int at = 0; at < 4 * kSums; ++at) {
          const int n = at / 4, i = at % 4;
          const auto [offset, mean_slope] = notes[i / 2];
          slopes[n][i] =
              fast_exp2(fminf(scores[n][i] * factor - offset, 0)) * (slopes[n][i] - mean_slope);
        }
        Weights<T> weights(slopes);
        begin_products(dq, weights.steps);
        k.add_weighted_rows(weights, dq);
        commit_products();
        await_products(dq, weights.steps);
      });
  attending::Tile<T, kWidth>::store(dq, {job.scale, job.scale}, job.dq, share.batch, share.warp_row,
                                    share.head);
#endif
}

// They share each tile of queries that the block fetches.
constexpr int kKeyGroups = 2;

template <class T, int kWidth>
__global__ void NVGPU_BOUNDS(kKeyGroups, 1)
    keys_kernel([[maybe_unused]] const __grid_constant__ Job<T> job) {
#ifdef NVGPU_HAS_WARP_GROUPS
  using Tile = Swizzled<T, kWidth>;
  constexpr int kThreads = kKeyGroups * kGroupThreads, kFirstStaged = 2 * kKeyGroups;
  const Share<kKeyGroups> share(job.k.length, job.heads / job.group_size, false);
  const Tile k(share.group), v(kKeyGroups + share.group);
  k.template fetch<kGroupThreads>(job.k, share.batch, share.own.start, job.k.present(share.batch),
                                  share.head);
  v.template fetch<kGroupThreads>(job.v, share.batch, share.own.start, job.k.present(share.batch),
                                  share.head);
  const auto notes_in = [](int stage) {
    return reinterpret_cast<Note*>(Tile(kFirstStaged + 4).data()) + stage * kSide;
  };
  const int present = job.q.present(share.batch), last_head = (share.head + 1) * job.group_size;

  // The tiles of queries that may see the block's keys, one head after another.
  struct Step {
    int head, query;
  };
  const auto from = [&](Step step) {
    for (; step.head < last_head; step = {step.head + 1, 0}) {
      const SpanPlane plane = job.spans.of(share.batch, step.head);
      const Hidden hidden = plane.around(share.block.start)
                                .surely.shared_with(plane.around(share.block.end - 1).surely);
      step.query = hidden.next_tile(step.query, kSide, job.q.length);
      if (step.query < job.q.length) break;
    }
    return step;
  };
  const auto fetch = [&](const Step& step, int stage) {
    if (step.head == last_head) return;
    Tile(kFirstStaged + 2 * stage)
        .template fetch<kThreads>(job.q, share.batch, step.query, present, step.head);
    Tile(kFirstStaged + 2 * stage + 1)
        .template fetch<kThreads>(job.dout, share.batch, step.query, present, step.head);
    if (const int at = 2 * threadIdx.x; at < kSide) {
      fetch_pack(&notes_in(stage)[at].offset,
                 &job.notes_of(share.batch, step.head)[step.query + at].offset, true);
    }
  };

  const float factor = job.scale * kLog2E;
  typename Tile::Wide dk = {}, dv = {};
  Step step = from({share.head * job.group_size, 0}), next;
  fetch(step, 0);
  for (int stage = 0; step.head < last_head; step = next, stage ^= 1) {
    const SpanPlane plane = job.spans.of(share.batch, step.head);
    const Span queries{step.query, min(step.query + kSide, job.q.length)};
    const Summary summary = plane.around(share.own.start);
    const bool is_hidden = summary.surely.from_all(queries),
               is_partial = summary.perhaps.from_any(queries);
    const auto look_ahead = [&] { fetch(next = from({step.head, step.query + kSide}), stage ^ 1); };
    await_fetches();
    if (is_hidden) {
      look_ahead();
      continue;
    }

    const Tile q(kFirstStaged + 2 * stage), dout(kFirstStaged + 2 * stage + 1);
    Square scores, slopes;
    begin_products();
    k.row_products(q, scores);
    v.row_products(dout, slopes);
    commit_products();
    look_ahead();
    await_products(scores, slopes);
    if (is_partial) hide_queries(plane, share.warp_row, step.query, scores);
#pragma unroll
    for (int at = 0; at < 4 * kSums; ++at) {
      const int n = at / 4, i = at % 4;
      const auto pair = load_pack<4>(&notes_in(stage)[column_of(n, 0)].offset);
      scores[n][i] = fast_exp2(fminf(scores[n][i] * factor - pair[i % 2 * 2], 0));
      slopes[n][i] = scores[n][i] * (slopes[n][i] - pair[i % 2 * 2 + 1]);
    }
    Weights<T> weights(scores), slope_weights(slopes);
    begin_products(dk, dv, weights.steps, slope_weights.steps);
    dout.add_weighted_rows(weights, dv);
    q.add_weighted_rows(slope_weights, dk);
    commit_products();
    await_products(dk, dv, weights.steps, slope_weights.steps);
  }
  await_fetches();  // no copy may outlive the block
  attending::Tile<T, kWidth>::store(dk, {job.scale, job.scale}, job.dk, share.batch, share.warp_row,
                                    share.head);
  attending::Tile<T, kWidth>::store(dv, {1, 1}, job.dv, share.batch, share.warp_row, share.head);
#endif
}

#undef NVGPU_BOUNDS

template <class T>
Job<T> job_of(Context& ctx, const Attention& problem, const View& out, const View& stats) {
  const Rows<T> result(ctx, out);
  return {{ctx, problem.q, problem.query_counts},
          {ctx, problem.k, problem.key_counts},
          {ctx, problem.v, problem.key_counts},
          result,
          result,
          result,
          result,
          result,
          {ctx, problem},
          static_cast<int>(problem.heads()),
          static_cast<int>(problem.group_size()),
          static_cast<float>(problem.scale()),
          stats.as<float>(),
          nullptr};
}

// Each group keeps `own_tiles`, and a stage has two.
template <class T, int kWidth, int kGroups>
LaunchShape shape_for(const View& own, int own_tiles) {
  return {own.shape[0] * own.shape[2] * ceil_div(own.shape[1], kGroups * kSide),
          kGroups * kGroupThreads,
          (own_tiles * kGroups + 4) * Swizzled<T, kWidth>::kBytes + 2 * kSide * sizeof(Note) +
              kTileAlignment};
}

template <class Visitor>
void dispatch_width(const Attention& problem, Visitor visitor) {
  dispatch<Halves>(problem.q.dtype, [&](auto zero) {
    if (std::max(problem.q.shape[3], problem.v.shape[3]) <= kSide)
      return visitor(zero, std::integral_constant<int, kSide>{});
    visitor(zero, std::integral_constant<int, kWidestTile>{});
  });
}

bool is_compiled() {
#ifdef NVGPU_EMULATOR
  return true;
#else
  static const bool has_code = [] {
    cudaFuncAttributes attributes;
    check_cuda(cudaFuncGetAttributes(&attributes,
                                     reinterpret_cast<const void*>(forward_kernel<float16, kSide>)),
               "describe a kernel");
    return attributes.maxThreadsPerBlock > kWarpSize;
  }();
  return has_code;
#endif
}

}  // namespace
}  // namespace attending::hopper

using namespace attending::hopper;

bool suits_hopper_attention(const Context& ctx, const Attention& problem) {
  return problem.spans && !problem.mask && !problem.causal && problem.dropout == 0 &&
         problem.scale() > 0 && is_half(problem.q.dtype) &&
         attending::suits_kernels(problem, attending::kWidestTile) &&
         architecture_of(ctx.device) == kHopper && is_compiled();
}

void hopper_attention(Context& ctx, const Attention& problem, const View& out,
                      const LateOutput& stats) {
  dispatch_width(problem, [&](auto zero, auto width) {
    using T = decltype(zero);
    const Job<T> job = job_of<T>(ctx, problem, out, stats.allocate(problem.log_sums_shape()));
    launch(ctx, forward_kernel<T, width>, shape_for<T, width, 1>(problem.q, 1), job);
  });
}

void hopper_attention_grad(Context& ctx, const Attention& problem, const View& out,
                           const View& stats, const View& dout,
                           const AttentionGradients& gradients) {
  using attending::Rows;
  dispatch_width(problem, [&](auto zero, auto width) {
    using T = decltype(zero);
    Job<T> job = job_of<T>(ctx, problem, out, stats);
    job.dout = Rows<T>(ctx, dout, problem.query_counts);
    job.dq = Rows<T>(gradients.dq), job.dk = Rows<T>(gradients.dk), job.dv = Rows<T>(gradients.dv);
    job.notes = ctx.scratch_array<Note>(problem.batch() * problem.heads() *
                                        round_up(problem.queries(), kSide));
    launch(ctx, queries_kernel<T, width>, shape_for<T, width, 1>(problem.q, 2), job);
    launch(ctx, keys_kernel<T, width>, shape_for<T, width, kKeyGroups>(problem.k, 2), job);
  });
}

}  // namespace nvgpu
