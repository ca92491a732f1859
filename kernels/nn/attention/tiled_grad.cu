// One launch gives each block queries, and finds dq; another gives it keys, and finds dk and dv.
// Both compute the weights again. That costs two more matrix products than a single pass would,
// but needs no atomics, so the result is the same in every run.

#include "kernels/nn/attention/tiled.cuh"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace attending {
namespace {

// At the widest, the four tiles then fill the 99 KiB that the smallest GPUs give a block.
template <class T, int kWidth>
constexpr int kStreamedRows = kIsHalf<T> && kWidth <= 64 ? 64 : 32;

// As many as leave each thread the registers for its sums.
template <class T, int kWidth, bool kForKeys>
constexpr int kResidentGradBlocks = kWidth * (kForKeys ? 2 : 1) > (kIsHalf<T> ? 128 : 64) ? 2 : 3;

// What the gradient needs of a query, beside its rows.
struct alignas(kPackBytes) QueryNote {
  Normalizer normalizer;
  float mean_slope;  // out . dout
};

template <class T>
struct TiledGrad : Tiled<T> {
  Rows<T> out, dout, dq, dk, dv;
  float* mean_slopes;  // [batch, head, query], which the first launch leaves for the second
  float* dscores;      // dense, or null unless the mask's gradient is wanted

  template <int kSums>
  __device__ void keep_slopes(const Patch<false>& patch, const Sums (&slopes)[kSums]) const {
#pragma unroll
    for (int at = 0; at < 4 * kSums; ++at) {
      const int n = at / 4, i = at % 4, query = patch.query(n, i), key = patch.key(n, i);
      if (query >= this->q.length || key >= this->k.length) continue;
      dscores[this->row_number(patch.batch, query, patch.head) * this->k.length + key] =
          slopes[n][i];
    }
  }
};

template <class T, int kWidth, bool kForKeys>
__global__ void __launch_bounds__(kTileThreads, (kResidentGradBlocks<T, kWidth, kForKeys>))
    backward_kernel(const __grid_constant__ TiledGrad<T> job) {
  constexpr int kStreamed = kStreamedRows<T, kWidth>, kSums = kStreamed / mma::kColumns;
  // Scores are products of the first of each pair, and slopes of the second.
  const Rows<T>&own = kForKeys ? job.k : job.q, &own_second = kForKeys ? job.v : job.dout;
  const Rows<T>&other = kForKeys ? job.q : job.k, &other_second = kForKeys ? job.dout : job.v;
  const int tiles = ceil_div(own.length, kOwnRows);
  const int own_heads = kForKeys ? job.heads / job.group_size : job.heads;
  // Under a causal mask the first keys and the last queries have the most work, so they start.
  const int first = (kForKeys ? blockIdx.x % tiles : tiles - 1 - blockIdx.x % tiles) * kOwnRows;
  const int own_head = blockIdx.x / tiles % own_heads, batch = blockIdx.x / tiles / own_heads;
  const int warp_row = threadIdx.x / kWarpSize * mma::kRows;
  const Span own_rows{first, min(first + kOwnRows, own.length)};
  Span others{job.causal && kForKeys ? first : 0,
              kForKeys ? job.q.length : job.keys_seen_by(own_rows.end - 1)};
  if (const SpanPlane plane = kForKeys ? SpanPlane{} : job.spans.of(batch, own_head)) {
    const Span seen = plane.keys_for(own_rows);
    others = {seen.start, min(seen.end, others.end)};
  }

  const Tile<T, kWidth> kept(dynamic_shared<T>(), 0), kept_second = kept.from_row(kOwnRows);
  const Tile<T, kWidth> passing = kept_second.from_row(kOwnRows);
  const Tile<T, kWidth> passing_second = passing.from_row(kStreamed);
  kept.template fetch<kOwnRows>(own, batch, first, own_head);
  kept_second.template fetch<kOwnRows>(own_second, batch, first, own_head);
  const Tile<T, kWidth>& queries = kForKeys ? passing : kept;
  if constexpr (!kForKeys) {
    const int at = threadIdx.x / 2, query = min(first + at, job.q.length - 1);
    const int64_t row = job.row_number(batch, query, own_head);
    const QueryNote note{job.normalizer(row),
                         mean_slope_of(job.out, job.dout, batch, query, own_head)};
    if (threadIdx.x % 2 == 0) queries.template margin<QueryNote>(at) = note;
    if (threadIdx.x == 2u * (query - first)) job.mean_slopes[row] = note.mean_slope;
  }
  const RandomStream random = job.dropout.stream();

  typename Tile<T, kWidth>::Wide gradient = {}, dv = {};
  for (int reader = 0; reader < (kForKeys ? job.group_size : 1); ++reader) {
    const int head = kForKeys ? own_head * job.group_size + reader : own_head;
    const int other_head = kForKeys ? head : head / job.group_size;
    const SpanPlane plane = job.spans.of(batch, head);
    const auto from = [&](int position) {
      if (!kForKeys || !plane) return plane.next_key(position, kStreamed, others.end, own_rows);
      return plane.around(first).surely.next_tile(position, kStreamed, others.end);
    };
    for (int position = from(others.start); position < others.end;
         position = from(position + kStreamed)) {
      __syncthreads();
      passing.template fetch<kStreamed>(other, batch, position, other_head);
      passing_second.template fetch<kStreamed>(other_second, batch, position, other_head);
      if (kForKeys && threadIdx.x < kStreamed) {
        const int at = threadIdx.x;
        const int64_t row = job.row_number(batch, min(position + at, job.q.length - 1), head);
        queries.template margin<QueryNote>(at) = {job.normalizer(row), job.mean_slopes[row]};
      }
      await_tiles();
      if (first + warp_row >= own.length) continue;

      const Patch<kForKeys> patch{batch, head, first + warp_row, position};
      Sums weights[kSums] = {}, slopes[kSums] = {};
      kept.from_row(warp_row).add_row_products(passing, weights);
      kept_second.from_row(warp_row).add_row_products(passing_second, slopes);
      job.score(patch, weights);
      const bool drops = job.dropout.is_on();
      const uint32_t kept_bits = drops ? job.dropout.template kept_bits<kSums>(random, patch) : 0;
      if (drops) job.dropout.drop(kept_bits, slopes);
#pragma unroll
      for (int at = 0; at < 4 * kSums; ++at) {
        const int n = at / 4, i = at % 4;
        const auto [normalizer, mean_slope] =
            queries.template margin<QueryNote>(kForKeys ? column_of(n, i) : warp_row + row_of(i));
        // Transposed, a score may round otherwise than it did in the forward pass.
        weights[n][i] = fast_exp(fminf(weights[n][i] - normalizer.peak, 0)) * normalizer.share;
        slopes[n][i] = weights[n][i] * (slopes[n][i] - mean_slope);
      }
      passing.add_weighted_rows(slopes, gradient);
      if constexpr (kForKeys) {
        if (drops) job.dropout.drop(kept_bits, weights);
        passing_second.add_weighted_rows(weights, dv);
      } else if (job.dscores) {
        job.keep_slopes(patch, slopes);
      }
    }
  }

  await_tiles();  // no copy may outlive the block, even if its keys were never seen
  Tile<T, kWidth>::store(gradient, {job.scale, job.scale}, kForKeys ? job.dk : job.dq, batch,
                         first + warp_row, own_head);
  if (kForKeys) Tile<T, kWidth>::store(dv, {1, 1}, job.dv, batch, first + warp_row, own_head);
}

}  // namespace
}  // namespace attending

void tiled_attention_grad(Context& ctx, const Attention& problem, const View& out,
                          const View& stats, const View& dout,
                          const AttentionGradients& gradients) {
  using namespace attending;
  OptionalView dscores = gradients.dmask;
  const bool needs_summing =
      dscores && (dscores->shape != problem.scores_shape() || dscores->dtype != DType::kFloat32);
  if (needs_summing) dscores = ctx.scratch(DType::kFloat32, problem.scores_shape());
  if (dscores && (problem.causal || problem.spans)) fill(ctx, 0, *dscores);  // tiles are skipped
  dispatch_tile(problem, [&](auto zero, auto width) {
    using T = decltype(zero);
    const TiledGrad<T> job{Tiled<T>(ctx, problem, stats),
                           Rows<T>(ctx, out),
                           Rows<T>(ctx, dout, problem.query_counts),
                           Rows<T>(gradients.dq),
                           Rows<T>(gradients.dk),
                           Rows<T>(gradients.dv),
                           ctx.scratch_array<float>(out.numel() / out.shape[3]),
                           dscores ? dscores->as<float>() : nullptr};
    const auto shape_for = [&](const View& own) {
      return LaunchShape{
          own.shape[0] * own.shape[2] * ceil_div(own.shape[1], kOwnRows), kTileThreads,
          2 * (kOwnRows + kStreamedRows<T, width>)*Tile<T, width>::kPitch * sizeof(T)};
    };
    launch(ctx, backward_kernel<T, width, false>, shape_for(problem.q), job);
    launch(ctx, backward_kernel<T, width, true>, shape_for(problem.k), job);
  });
  if (needs_summing) sum_to(ctx, *dscores, *gradients.dmask);
}

bool has_tiled_stats(const Attention& problem, const View& stats) {
  return stats.shape == attending::tiled_stats_shape(problem);
}

}  // namespace nvgpu
