// A block serves up to eight readers of the same keys, each one query of one head. Its warps take
// turns at 16 keys, which go from device memory straight into the operands of the tensor cores.

#include "kernels/nn/attention/decoding.cuh"
#include "kernels/nn/attention/tiles.cuh"

namespace nvgpu::attending {
namespace {

using mma::Words;

constexpr int kWarps = 4, kReaders = mma::kColumns, kKeysPerWarp = 16, kWidest = 128;
constexpr int N = kLanesOf<float16>;
// Below this, a second launch costs more than cutting the cache saves.
constexpr int64_t kLongSharedCache = 512;

template <class Address>
__device__ Words<4> load_if(bool exists, Address address) {
  return exists ? bit_cast<Words<4>>(load_words<N>(address())) : Words<4>{};
}

__device__ uint32_t first_halves(uint32_t a, uint32_t b) { return (a & 0xffff) | b << 16; }
__device__ uint32_t second_halves(uint32_t a, uint32_t b) { return a >> 16 | (b & 0xffff0000); }

// Scores come as [reader, key], which is the layout of `b` in sums[column, reader] += v' weights.
template <class T, int kWidth>
__global__ void __launch_bounds__(kWarps* kWarpSize)
    together_kernel(const __grid_constant__ Decoding<T> job, int teams) {
  // A quad reads a key's row, and the eight quads read a value's.
  constexpr int kKeySpan = mma::kQuadSize * N, kKeyPacks = kWidth / kKeySpan;
  constexpr int kValueSpan = kReaders * N, kValuePacks = kWidth / kValueSpan;
  const int part = blockIdx.x % job.parts, team = blockIdx.x / job.parts % teams;
  const int key_heads = job.heads / job.group_size, warp = threadIdx.x / kWarpSize;
  const int key_head = blockIdx.x / job.parts / teams % key_heads;
  const int batch = blockIdx.x / job.parts / teams / key_heads;
  const int readers = min(kReaders, job.q.length * job.group_size - team * kReaders);
  const auto query_of = [&](int reader) { return (team * kReaders + reader) / job.group_size; };
  const auto head_of = [&](int reader) {
    return key_head * job.group_size + (team * kReaders + reader) % job.group_size;
  };
  // Quads past the last reader repeat it.
  const int query = query_of(min(quad(), readers - 1)), head = head_of(min(quad(), readers - 1));
  const int visible = job.keys_for(batch, job.q.length - 1), per_part = job.keys_per_part(visible);
  const int start = part * per_part, end = min(visible, start + per_part);
  const int own_end = min(end, job.keys_for(batch, query));

  Words<4> q[kKeyPacks];
#pragma unroll
  for (int p = 0; p < kKeyPacks; ++p) {
    const int column = p * kKeySpan + member() * N;
    q[p] = load_if(column < job.q.width, [&] { return job.q.at(batch, query, head) + column; });
  }
  float peak = kLowestPeak, total = 0;
  Sums sums[kValuePacks][4] = {};
  for (int first = start + warp * kKeysPerWarp; first < end; first += kWarps * kKeysPerWarp) {
    const auto own_key = [&](int i) { return first + i / 2 * 8 + 2 * member() + i % 2; };
    Words<4> k[2][kKeyPacks], v[4][kValuePacks];
#pragma unroll
    for (int i = 0; i < 2 * kKeyPacks; ++i) {
      const int eight = i / kKeyPacks, p = i % kKeyPacks;
      const int key = first + 8 * eight + quad(), column = p * kKeySpan + member() * N;
      k[eight][p] = load_if(key < end && column < job.k.width,
                            [&] { return job.key_at(batch, key, key_head, column); });
    }
    float scores[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
#pragma unroll
      for (int p = 0; p < kValuePacks; ++p) {
        const int key = own_key(i), column = p * kValueSpan + quad() * N;
        v[i][p] = load_if(key < end && column < job.v.width,
                          [&] { return job.value_at(batch, key, key_head, column); });
      }
      scores[i] =
          own_key(i) < own_end ? job.mask.term(batch, head, query, own_key(i)) : -infinity<float>();
    }

    Sums products[2] = {};
#pragma unroll
    for (int i = 0; i < 4 * kKeyPacks; ++i) {
      const int eight = i % 2, word = i / 2 % 2 * 2, p = i / 4;
      mma::multiply_add<T>(products[eight], {{q[p][word], 0, q[p][word + 1], 0}},
                           {{k[eight][p][word], k[eight][p][word + 1]}});
    }
    const float old_peak = peak;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      scores[i] += job.scale * products[i / 2][i % 2];
      peak = maximum(peak, scores[i]);
    }
    peak = warp_reduce(peak, mma::kQuadSize, Larger{});
    const float decay = fast_exp(old_peak - peak);
    total *= decay;
#pragma unroll
    for (float& score : scores) total += score = fast_exp(score - peak);

    const Words<2> weights{{paired<T>(scores[0], scores[1]), paired<T>(scores[2], scores[3])}};
    const float decays[] = {__shfl_sync(kWholeWarp, decay, 2 * member() * mma::kQuadSize),
                            __shfl_sync(kWholeWarp, decay, (2 * member() + 1) * mma::kQuadSize)};
#pragma unroll
    for (int at = 0; at < 4 * kValuePacks; ++at) {
      const int p = at / 4, word = at % 4;
#pragma unroll
      for (int i = 0; i < 4; ++i) sums[p][word][i] *= decays[i % 2];
      const uint32_t a = v[0][p][word], b = v[1][p][word], c = v[2][p][word], d = v[3][p][word];
      mma::multiply_add<T>(
          sums[p][word],
          {{first_halves(a, b), second_halves(a, b), first_halves(c, d), second_halves(c, d)}},
          weights);
    }
  }

  __shared__ float peaks[kWarps][kReaders], totals[kWarps][kReaders];
  __shared__ float shares[kWarps][kReaders][kWidth + 1];  // the gap spreads readers over banks
  total = warp_reduce(total, mma::kQuadSize, Plus{});
  if (member() == 0) peaks[warp][quad()] = peak, totals[warp][quad()] = total;
#pragma unroll
  for (int at = 0; at < 16 * kValuePacks; ++at) {
    const int p = at / 16, word = at / 4 % 4, i = at % 4;
    shares[warp][2 * member() + i % 2][p * kValueSpan + quad() * N + 2 * word + i / 2] =
        sums[p][word][i];
  }
  __syncthreads();
  for (int at = threadIdx.x; at < readers * job.v.width; at += blockDim.x) {
    const int reader = at / job.v.width, column = at % job.v.width;
    Partial all{kLowestPeak, 0, 0};
#pragma unroll
    for (int w = 0; w < kWarps; ++w) {
      all = MergePartials{}(all, {peaks[w][reader], totals[w][reader], shares[w][reader][column]});
    }
    const int64_t row =
        (int64_t{batch} * job.q.length + query_of(reader)) * job.heads + head_of(reader);
    job.deliver(row * job.v.width + column, part, all);
  }
}

}  // namespace

bool try_decoding_together(Context& ctx, const Attention& problem, const View& out,
                           const LateOutput& stats) {
  const int64_t readers = problem.queries() * problem.group_size(), width = problem.q.shape[3];
  if (!is_half(out.dtype) || readers == 1 || width > kWidest ||
      !mma::can_run<together_kernel<float16, kWidest>>(ctx, out.dtype)) {
    return false;
  }
  dispatch<Halves>(out.dtype, [&](auto zero) {
    using T = decltype(zero);
    Decoding<T> job(ctx, problem, out, stats);
    const int64_t teams = ceil_div(readers, kReaders);
    const int64_t blocks = problem.batch() * problem.k.shape[2] * teams;
    if (problem.keys() > kLongSharedCache) job.cut_cache(ctx, blocks);
    launch(ctx, width > kWidest / 2 ? together_kernel<T, kWidest> : together_kernel<T, kWidest / 2>,
           {blocks * job.parts, kWarps * kWarpSize}, job, teams);
    merge_parts(ctx, job);
  });
  return true;
}

}  // namespace nvgpu::attending
