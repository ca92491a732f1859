// Attention with a running softmax, after Dao, "FlashAttention-2" (2023).

#include "kernels/nn/attention/tiled.cuh"

namespace nvgpu {
namespace attending {
namespace {

// Wide rows need the registers and the shared memory that more keys would take.
template <class T, int kWidth>
constexpr int kKeysPerStep = kWidth * sizeof(T) > 256 ? 32 : 64;
// One more block would leave too few registers, and spill.
template <class T, int kWidth>
constexpr int kResidentBlocks = !kIsHalf<T>   ? 2
                                : kWidth > 64 ? 3
                                              : 4;

template <class T, int kWidth>
__global__ void __launch_bounds__(kTileThreads, (kResidentBlocks<T, kWidth>))
    forward_kernel(const __grid_constant__ Tiled<T> job, const __grid_constant__ Rows<T> out) {
  constexpr int kKeys = kKeysPerStep<T, kWidth>, kSums = kKeys / mma::kColumns;
  const int tiles = ceil_div(job.q.length, kOwnRows);
  // Under a causal mask the last queries have the most work, so they start first.
  const int first = (tiles - 1 - blockIdx.x % tiles) * kOwnRows;
  const int head = blockIdx.x / tiles % job.heads, batch = blockIdx.x / tiles / job.heads;
  const int key_head = head / job.group_size, warp_row = threadIdx.x / kWarpSize * mma::kRows;
  const SpanPlane plane = job.spans.of(batch, head);
  const Span own{first, min(first + kOwnRows, job.q.length)};
  const Span seen = plane ? plane.keys_for(own) : Span{0, job.k.length};
  const int end = min(seen.end, job.keys_seen_by(own.end - 1));
  const bool is_busy = first + warp_row < job.q.length;

  const Tile<T, kWidth> q(dynamic_shared<T>(), 0), k = q.from_row(kOwnRows), v = k.from_row(kKeys);
  q.template fetch<kOwnRows>(job.q, batch, first, head);
  k.template fetch<kKeys>(job.k, batch, seen.start, key_head);

  const RandomStream random = job.dropout.stream();
  float peaks[2] = {kLowestPeak, kLowestPeak}, totals[2] = {};
  typename Tile<T, kWidth>::Wide sums = {};
  for (int first_key = seen.start, next; first_key < end; first_key = next) {
    next = plane.next_key(first_key + kKeys, kKeys, end, own);
    await_tiles();
    v.template fetch<kKeys>(job.v, batch, first_key, key_head);
    Sums weights[kSums] = {};
    if (is_busy) {
      const Patch<false> patch{batch, head, first + warp_row, first_key};
      q.from_row(warp_row).add_row_products(k, weights);
      job.score(patch, weights);
#pragma unroll
      for (int row = 0; row < 2; ++row) {
        // A NaN that this passes over still reaches the total.
        float peak = peaks[row];
#pragma unroll
        for (const Sums& each : weights)
          peak = fmaxf(peak, fmaxf(each[2 * row], each[2 * row + 1]));
        peak = warp_reduce(peak, mma::kQuadSize, Larger{});
        const float decay = fast_exp(peaks[row] - peak);
        float total = 0;
#pragma unroll
        for (int i = 2 * row; i < 2 * row + 2; ++i) {
#pragma unroll
          for (Sums& each : weights) total += each[i] = fast_exp(each[i] - peak);
#pragma unroll
          for (Sums& each : sums) each[i] *= decay;
        }
        peaks[row] = peak;
        totals[row] = totals[row] * decay + total;
      }
      if (job.dropout.is_on()) {
        job.dropout.drop(job.dropout.template kept_bits<kSums>(random, patch), weights);
      }
    }
    await_tiles();
    if (next < end) k.template fetch<kKeys>(job.k, batch, next, key_head);
    if (is_busy) v.add_weighted_rows(weights, sums);
  }

  if (seen.start >= end) await_tiles();  // no copy may outlive the block
  float shares[2];
#pragma unroll
  for (int row = 0; row < 2; ++row) {
    const float total = warp_reduce(totals[row], mma::kQuadSize, Plus{});
    shares[row] = total == 0 ? 0 : 1 / total;
    const int query = first + warp_row + row_of(2 * row);
    if (member() == 0 && query < job.q.length) {
      job.keep(job.row_number(batch, query, head), peaks[row], total);
    }
  }
  Tile<T, kWidth>::store(sums, shares, out, batch, first + warp_row, head);
}

}  // namespace
}  // namespace attending

bool suits_tiled_attention(const Context& ctx, const Attention& problem) {
  using namespace attending;
  const DType dtype = problem.q.dtype;
  // Three TF32 products for one are then slower than cuBLAS's float32, and wide rows spill too.
  const bool is_narrowed = dtype == DType::kFloat32 && !is_data_centre_chip(ctx) && !problem.spans;
  return compute_dtype(dtype) == DType::kFloat32 &&
         suits_kernels(problem, is_narrowed ? kWidestTile / 2 : kWidestTile) &&
         mma::can_run<forward_kernel<float, kWidestTile>>(ctx, dtype);
}

void tiled_attention(Context& ctx, const Attention& problem, const View& out,
                     const LateOutput& stats) {
  using namespace attending;
  const View saved = stats.allocate(tiled_stats_shape(problem));
  const int64_t blocks = problem.batch() * problem.heads() * ceil_div(problem.queries(), kOwnRows);
  dispatch_tile(problem, [&](auto zero, auto width) {
    using T = decltype(zero);
    const size_t bytes = (kOwnRows + 2 * kKeysPerStep<T, width>)*Tile<T, width>::kPitch * sizeof(T);
    launch(ctx, forward_kernel<T, width>, {blocks, kTileThreads, bytes},
           Tiled<T>(ctx, problem, saved), Rows<T>(out));
  });
}

}  // namespace nvgpu
