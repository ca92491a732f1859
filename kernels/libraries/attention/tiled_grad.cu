// One launch gives each block queries, and finds dq; another gives it keys, and finds dk and dv.
// Both compute the weights again. That costs two more matrix products than a single pass would,
// but needs no atomics, so the result is the same in every run.

#include "kernels/libraries/attention/tiles.cuh"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace attending {
namespace {

// At the widest, the four tiles then fill the 99 KiB that the smallest GPUs give a block.
constexpr int kStreamedRows = 32;

// As many as leave each thread the registers for its sums.
template <int kWidth, bool kForKeys>
constexpr int kResidentBlocks = kWidth * (kForKeys ? 2 : 1) > 64 ? 2 : 3;

struct TiledGrad : Tiled {
  Rows<float> dout, dq, dk, dv;
  const float* mean_slopes;  // [batch, query, head]: out . dout
};

template <int kWidth, bool kForKeys>
__global__ void __launch_bounds__(kTileThreads, (kResidentBlocks<kWidth, kForKeys>))
    backward_kernel(const __grid_constant__ TiledGrad job) {
  constexpr int kSums = kStreamedRows / mma::kColumns;
  // Scores are products of the first of each pair, and slopes of the second.
  const Rows<float>&own = kForKeys ? job.k : job.q, &own_second = kForKeys ? job.v : job.dout;
  const Rows<float>&other = kForKeys ? job.q : job.k, &other_second = kForKeys ? job.dout : job.v;
  const int tiles = ceil_div(own.length, kOwnRows);
  const int own_heads = kForKeys ? job.heads / job.group_size : job.heads;
  // Under a causal mask the first keys and the last queries have the most work, so they start.
  const int first = (kForKeys ? blockIdx.x % tiles : tiles - 1 - blockIdx.x % tiles) * kOwnRows;
  const int own_head = blockIdx.x / tiles % own_heads, batch = blockIdx.x / tiles / own_heads;
  const int warp_row = threadIdx.x / kWarpSize * mma::kRows;
  const int start = job.causal && kForKeys ? first : 0;
  const int end = kForKeys ? job.q.length : job.keys_seen_by(first + kOwnRows - 1);

  const Tile<kWidth> kept(dynamic_shared<float>()), kept_second = kept.from_row(kOwnRows);
  const Tile<kWidth> passing = kept_second.from_row(kOwnRows);
  const Tile<kWidth> passing_second = passing.from_row(kStreamedRows);
  kept.template fetch<kOwnRows>(own, batch, first, own_head);
  kept_second.template fetch<kOwnRows>(own_second, batch, first, own_head);

  typename Tile<kWidth>::Wide gradient = {}, dv = {};
  for (int reader = 0; reader < (kForKeys ? job.group_size : 1); ++reader) {
    const int head = kForKeys ? own_head * job.group_size + reader : own_head;
    const int other_head = kForKeys ? head : head / job.group_size;
    for (int position = start; position < end; position += kStreamedRows) {
      __syncthreads();
      passing.template fetch<kStreamedRows>(other, batch, position, other_head);
      passing_second.template fetch<kStreamedRows>(other_second, batch, position, other_head);
      await_tiles();
      if (first + warp_row >= own.length) continue;

      const Patch<kForKeys> patch{batch, head, first + warp_row, position};
      Sums weights[kSums] = {}, slopes[kSums] = {};
      kept.from_row(warp_row).add_row_products(passing, weights);
      kept_second.from_row(warp_row).add_row_products(passing_second, slopes);
      job.score(patch, weights);
      const uint32_t kept_bits = job.random.base ? job.kept_bits<kSums>(patch) : 0;
      if (job.random.base) job.drop(kept_bits, slopes);
#pragma unroll
      for (int at = 0; at < 4 * kSums; ++at) {
        const int n = at / 4, i = at % 4;
        const int64_t row = job.row_number(batch, min(patch.query(n, i), job.q.length - 1), head);
        const auto [peak, share] = job.normalizers[row];
        // Transposed, a score may round otherwise than it did in the forward pass.
        weights[n][i] = fast_exp(fminf(weights[n][i] - peak, 0)) * share;
        slopes[n][i] = weights[n][i] * (slopes[n][i] - job.mean_slopes[row]);
      }
      passing.add_weighted_rows(slopes, gradient);
      if constexpr (kForKeys) {
        if (job.random.base) job.drop(kept_bits, weights);
        passing_second.add_weighted_rows(weights, dv);
      }
    }
  }

  await_tiles();  // no copy may outlive the block, even if its keys were never seen
  Tile<kWidth>::store(gradient, {job.scale, job.scale}, kForKeys ? job.dk : job.dq, batch,
                      first + warp_row, own_head);
  if (kForKeys) Tile<kWidth>::store(dv, {1, 1}, job.dv, batch, first + warp_row, own_head);
}

}  // namespace
}  // namespace attending

void tiled_attention_grad(Context& ctx, const Attention& problem, const View& out,
                          const View& stats, const View& dout,
                          const AttentionGradients& gradients) {
  using namespace attending;
  require(stats.shape == tiled_stats_shape(problem) && stats.dtype == DType::kFloat32,
          "softmax_lse is not the one that the forward pass gave");
  const View incoming = densified(ctx, dout);
  const Dims rows{out.numel() / out.shape[3], out.shape[3]};
  const View mean_slopes = ctx.scratch(DType::kFloat32, {rows[0]});
  sum_products_to(ctx, reshaped(ctx, out, rows), incoming.reshape(rows), mean_slopes.unsqueeze(1));

  const TiledGrad job{Tiled(ctx, problem, stats), Rows<float>(ctx, incoming),
                      Rows<float>(gradients.dq),  Rows<float>(gradients.dk),
                      Rows<float>(gradients.dv),  mean_slopes.as<float>()};
  dispatch_width(problem, [&](auto width) {
    const auto shape_for = [&](const View& own) {
      return LaunchShape{own.shape[0] * own.shape[2] * ceil_div(own.shape[1], kOwnRows),
                         kTileThreads,
                         2 * (kOwnRows + kStreamedRows) * Tile<width>::kPitch * sizeof(float)};
    };
    launch(ctx, backward_kernel<width, true>, shape_for(problem.k), job);
    launch(ctx, backward_kernel<width, false>, shape_for(problem.q), job);
  });
}

}  // namespace nvgpu
