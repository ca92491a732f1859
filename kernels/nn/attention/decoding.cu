// A block serves one query of one head, on one part of the keys. Its threads form groups, each of
// which takes a share of those keys and keeps a running softmax of them; a thread holds one pack of
// a key's width.

#include "kernels/nn/attention/decoding.cuh"

namespace nvgpu {
namespace attending {
namespace {

// Each query reads all keys by itself, so with more of them matrix products win.
constexpr int64_t kMostQueries = 4;
// The time goes into waiting for memory, so many loads must be in flight.
constexpr int kKeysPerGroup = 4;
constexpr int kMostThreads = 512;
// Below this, a second launch costs more than cutting the cache saves.
constexpr int64_t kLongCache = 1024;

template <class T>
__global__ void __launch_bounds__(kMostThreads)
    decode_kernel(const __grid_constant__ Decoding<T> job, int lanes) {
  constexpr int N = kLanesOf<T>;
  const int part = blockIdx.x % job.parts, row = blockIdx.x / job.parts;
  const int head = row % job.heads, query = row / job.heads % job.q.length;
  const int batch = row / job.heads / job.q.length, key_head = head / job.group_size;
  const int lane = threadIdx.x % lanes, group = threadIdx.x / lanes, groups = blockDim.x / lanes;
  const int visible = job.keys_for(batch, query), per_part = job.keys_per_part(visible);
  const int start = part * per_part, end = min(visible, start + per_part);
  // Lanes past the width repeat the first pack, and add nothing.
  const bool is_idle = lane * N >= job.q.width;
  const int column = is_idle ? 0 : lane * N;

  const Pack<T, N> q = load_pack<N>(job.q.at(batch, query, head) + column);
  float peak = kLowestPeak, total = 0, sums[N] = {};
  for (int first = start; first < end; first += groups * kKeysPerGroup) {
    Pack<T, N> k[kKeysPerGroup], v[kKeysPerGroup];
    float scores[kKeysPerGroup];
#pragma unroll
    for (int step = 0; step < kKeysPerGroup; ++step) {
      const int wanted = first + step * groups + group, key = min(wanted, end - 1);
      k[step] = load_pack<N>(job.key_at(batch, key, key_head, column));
      v[step] = load_pack<N>(job.value_at(batch, key, key_head, column));
      scores[step] = job.mask.term(batch, head, query, key);
      if (wanted >= end) v[step] = {}, scores[step] = -infinity<float>();
    }

    Pack<float, kKeysPerGroup> products{};
#pragma unroll
    for (int step = 0; step < kKeysPerGroup; ++step) {
#pragma unroll
      for (int i = 0; i < N; ++i) products[step] += widen(q[i]) * widen(k[step][i]);
    }
    // All products go through each shuffle together, so that none waits for its own last one.
    if (is_idle) products = {};
    products = warp_reduce(products, lanes, [](auto a, const auto& b) {
#pragma unroll
      for (int step = 0; step < kKeysPerGroup; ++step) a[step] += b[step];
      return a;
    });

    const float old_peak = peak;
#pragma unroll
    for (int step = 0; step < kKeysPerGroup; ++step) {
      scores[step] += job.scale * products[step];
      peak = maximum(peak, scores[step]);
    }
    const float decay = fast_exp(old_peak - peak);
    total *= decay;
#pragma unroll
    for (float& sum : sums) sum *= decay;
#pragma unroll
    for (int step = 0; step < kKeysPerGroup; ++step) {
      const float weight = fast_exp(scores[step] - peak);
      total += weight;
#pragma unroll
      for (int i = 0; i < N; ++i) sums[i] += weight * widen(v[step][i]);
    }
  }

  __shared__ float shares[kMostThreads * N];
  const float block_peak = group_reduce(peak, blockDim.x, Larger{});
  const float decay = fast_exp(peak - block_peak);
  const float block_total = group_reduce(lane == 0 ? total * decay : 0, blockDim.x, Plus{});
#pragma unroll
  for (int i = 0; i < N; ++i) shares[threadIdx.x * N + i] = sums[i] * decay;
  __syncthreads();
  for (int i = threadIdx.x; i < job.q.width; i += blockDim.x) {
    float sum = 0;
    for (int other = 0; other < groups; ++other) sum += shares[other * lanes * N + i];
    job.deliver(int64_t{row} * job.q.width + i, part, {block_peak, block_total, sum});
  }
}

template <class T>
__global__ void __launch_bounds__(kBlockSize)
    merge_kernel(const __grid_constant__ Decoding<T> job, int width) {
  const auto [element, lane] = group_place(width);
  Partial all{kLowestPeak, 0, 0};
  for (int part = lane; element < job.elements && part < job.parts; part += width) {
    all = MergePartials{}(all, job.partials[element * job.parts + part]);
  }
  all = warp_reduce(all, width, MergePartials{});
  if (element < job.elements && lane == 0) job.finish(element, all);
}

template <class T>
void decode(Context& ctx, const Attention& problem, const View& out, const LateOutput& stats) {
  Decoding<T> job(ctx, problem, out, stats);
  const int64_t rows = job.elements / job.q.width;
  if (problem.keys() > kLongCache) job.cut_cache(ctx, rows);
  const int lanes = power_of_two_covering(job.q.width / kLanesOf<T>, kWarpSize);
  const int threads = power_of_two_covering(
      ceil_div(job.keys_per_part(job.most_keys), kKeysPerGroup) * lanes, kMostThreads);
  launch(ctx, decode_kernel<T>, {rows * job.parts, std::max(threads, kWarpSize)}, job, lanes);
  merge_parts(ctx, job);
}

}  // namespace

template <class T>
void merge_parts(Context& ctx, const Decoding<T>& job) {
  if (job.parts == 1) return;
  const int width = power_of_two_covering(job.parts / 2, kWarpSize);
  launch(ctx, merge_kernel<T>, {ceil_div(job.elements, kBlockSize / width)}, job, width);
}
template void merge_parts(Context&, const Decoding<float16>&);
template void merge_parts(Context&, const Decoding<bfloat16>&);

}  // namespace attending

bool try_decoding_attention(Context& ctx, const Attention& problem, const View& out,
                            const LateOutput& stats) {
  const int widest = kWarpSize * kPackBytes / size_of(out.dtype);
  if (problem.queries() > attending::kMostQueries || problem.dropout > 0 || problem.spans ||
      out.dtype == DType::kFloat64 || problem.q.shape[3] != problem.v.shape[3] ||
      !attending::suits_kernels(problem, widest)) {
    return false;
  }
  if (attending::try_decoding_together(ctx, problem, out, stats)) return true;
  dispatch<Types<float, bfloat16, float16>>(
      out.dtype, [&](auto zero) { attending::decode<decltype(zero)>(ctx, problem, out, stats); });
  return true;
}

}  // namespace nvgpu
