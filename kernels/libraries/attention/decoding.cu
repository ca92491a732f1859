// A block serves one query, for heads that share their keys, on one part of the keys. Its threads
// form groups, each of which takes a share of those keys and keeps a running softmax of them; a
// thread holds one pack of a key's width.

#include <algorithm>

#include "kernels/libraries/attention.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/for_range.cuh"
#include "kernels/primitives/group.cuh"
#include "kernels/primitives/launch.cuh"
#include "kernels/primitives/numbers/math.cuh"

namespace nvgpu {
namespace {

// Each query reads all keys by itself, so with more of them matrix products win.
constexpr int64_t kMostQueries = 4;
// The time goes into waiting for memory, so many loads must be in flight.
constexpr int kKeysPerStep = 4;
constexpr int kBlocksPerSm = 4;
// With a long cache, this many heads share each load. They need twice the registers.
constexpr int kSharingHeads = 4;
template <int kHeads>
constexpr int kMostThreads = kHeads == 1 ? 512 : 256;
// Below this, a second launch costs more than splitting the keys saves.
constexpr int64_t kLongCache = 1024;
constexpr int64_t kLeastKeysPerPart = 128;

// Strides of [batch, position, head].
template <class T>
struct Rows {
  const T* data;
  int64_t batch_stride, position_stride, head_stride;

  explicit Rows(const View& view)
      : data(view.as<T>()),
        batch_stride(view.strides[0]),
        position_stride(view.strides[1]),
        head_stride(view.strides[2]) {}
  __device__ const T* at(int64_t batch, int64_t position, int64_t head) const {
    return data + batch * batch_stride + position * position_stride + head * head_stride;
  }
};

template <class T>
struct Mask {
  const void* data = nullptr;
  bool is_bool = false;
  int64_t strides[4] = {};  // of [batch, head, query, key]

  __device__ float term(int64_t batch, int64_t head, int64_t query, int64_t key) const {
    if (!data) return 0;
    const int64_t i =
        batch * strides[0] + head * strides[1] + query * strides[2] + key * strides[3];
    if (is_bool) return static_cast<const bool*>(data)[i] ? 0 : -infinity<float>();
    return widen(static_cast<const T*>(data)[i]);
  }
};

// Of one part of the keys: the largest score, and the sum of the weights relative to it.
struct PartWeight {
  float peak, total;
};

template <class T>
struct Job {
  Rows<T> q, k, v;
  Mask<T> mask;
  T* out;
  int64_t keys;
  int queries, heads, group_size, width, lanes;
  bool causal;
  float scale;
  // With several parts, results go to these, as [row of out, part] and [row of out, part, width].
  int parts = 1;
  int64_t keys_per_part = keys;
  PartWeight* part_weights = nullptr;
  float* part_sums = nullptr;
};

template <class T, int kHeads>
__global__ void __launch_bounds__(kMostThreads<kHeads>)
    decode_kernel(const __grid_constant__ Job<T> job) {
  constexpr int N = kLanesOf<T>;
  const int part = blockIdx.x % job.parts;
  const int64_t first_row = int64_t{blockIdx.x / job.parts} * kHeads;
  const int first_head = first_row % job.heads, query = first_row / job.heads % job.queries;
  const int batch = first_row / job.heads / job.queries, key_head = first_head / job.group_size;
  const int lane = threadIdx.x % job.lanes, group = threadIdx.x / job.lanes;
  const int groups = blockDim.x / job.lanes;
  const int64_t visible = job.causal ? min(job.keys, int64_t{query} + 1) : job.keys;
  const int64_t start = part * job.keys_per_part, end = min(visible, start + job.keys_per_part);
  // Lanes past the width repeat the first pack, and add nothing.
  const bool is_idle = lane * N >= job.width;
  const int column = is_idle ? 0 : lane * N;

  Pack<T, N> q[kHeads];
  float peaks[kHeads], totals[kHeads] = {}, sums[kHeads][N] = {};
#pragma unroll
  for (int h = 0; h < kHeads; ++h) {
    q[h] = load_pack<N>(job.q.at(batch, query, first_head + h) + column);
    peaks[h] = std::numeric_limits<float>::lowest();
  }

  for (int64_t first = start; first < end; first += groups * kKeysPerStep) {
    Pack<T, N> k[kKeysPerStep], v[kKeysPerStep];
    float scores[kHeads][kKeysPerStep];
#pragma unroll
    for (int step = 0; step < kKeysPerStep; ++step) {
      const int64_t wanted = first + step * groups + group, key = min(wanted, end - 1);
      k[step] = load_pack<N>(job.k.at(batch, key, key_head) + column);
      v[step] = load_pack<N>(job.v.at(batch, key, key_head) + column);
#pragma unroll
      for (int h = 0; h < kHeads; ++h) {
        scores[h][step] = job.mask.term(batch, first_head + h, query, key);
      }
      if (wanted < end) continue;
      v[step] = {};
#pragma unroll
      for (int h = 0; h < kHeads; ++h) scores[h][step] = -infinity<float>();
    }

    // The shuffles of all products take turns, so that none waits for its own last one.
    float products[kHeads][kKeysPerStep] = {};
#pragma unroll
    for (int at = 0; at < kHeads * kKeysPerStep; ++at) {
      const int h = at / kKeysPerStep, step = at % kKeysPerStep;
#pragma unroll
      for (int i = 0; i < N; ++i) products[h][step] += widen(q[h][i]) * widen(k[step][i]);
      if (is_idle) products[h][step] = 0;
    }
    for (int distance = job.lanes / 2; distance > 0; distance /= 2) {
#pragma unroll
      for (int at = 0; at < kHeads * kKeysPerStep; ++at) {
        float& product = products[at / kKeysPerStep][at % kKeysPerStep];
        product += shuffle_xor(product, distance);
      }
    }

#pragma unroll
    for (int h = 0; h < kHeads; ++h) {
      float peak = peaks[h];
#pragma unroll
      for (int step = 0; step < kKeysPerStep; ++step) {
        scores[h][step] += job.scale * products[h][step];
        peak = maximum(peak, scores[h][step]);
      }
      const float decay = fast_exp(peaks[h] - peak);
      peaks[h] = peak;
      totals[h] *= decay;
#pragma unroll
      for (int i = 0; i < N; ++i) sums[h][i] *= decay;
#pragma unroll
      for (int step = 0; step < kKeysPerStep; ++step) {
        const float weight = fast_exp(scores[h][step] - peak);
        totals[h] += weight;
#pragma unroll
        for (int i = 0; i < N; ++i) sums[h][i] += weight * widen(v[step][i]);
      }
    }
  }

  __shared__ float shares[kMostThreads<kHeads> * N];
#pragma unroll
  for (int h = 0; h < kHeads; ++h) {
    const float peak = group_reduce(peaks[h], blockDim.x, Larger{});
    const float decay = fast_exp(peaks[h] - peak);
    const float total = group_reduce(lane == 0 ? totals[h] * decay : 0, blockDim.x, Plus{});
#pragma unroll
    for (int i = 0; i < N; ++i) shares[threadIdx.x * N + i] = sums[h][i] * decay;
    __syncthreads();
    const int64_t slot = (first_row + h) * job.parts + part;
    for (int i = threadIdx.x; i < job.width; i += blockDim.x) {
      float sum = 0;
      for (int other = 0; other < groups; ++other) sum += shares[other * job.lanes * N + i];
      if (job.parts == 1) {
        job.out[slot * job.width + i] = convert<T>(total == 0 ? 0 : sum / total);
      } else {
        job.part_sums[slot * job.width + i] = sum;
        if (i == 0) job.part_weights[slot] = {peak, total};
      }
    }
    __syncthreads();
  }
}

template <class T>
struct MergeParts {
  Job<T> job;

  __device__ void operator()(int64_t element) const {
    const int64_t first = element / job.width * job.parts;
    const PartWeight* const weights = job.part_weights + first;
    const float* const sums = job.part_sums + first * job.width + element % job.width;
    float peak = weights[0].peak, total = 0, sum = 0;
#pragma unroll 8
    for (int part = 1; part < job.parts; ++part) peak = maximum(peak, weights[part].peak);
#pragma unroll 8
    for (int part = 0; part < job.parts; ++part) {
      const float decay = fast_exp(weights[part].peak - peak);
      total += decay * weights[part].total;
      sum += decay * sums[part * job.width];
    }
    job.out[element] = convert<T>(total == 0 ? 0 : sum / total);
  }
};

template <class T, int kHeads>
void run(Context& ctx, Job<T> job, int64_t rows) {
  const int64_t blocks = rows / kHeads;
  if (job.keys > kLongCache) {
    const int64_t wanted = ceil_div(int64_t{kBlocksPerSm} * ctx.sm_count, blocks);
    job.keys_per_part = round_up(ceil_div(job.keys, wanted), kLeastKeysPerPart);
    job.parts = ceil_div(job.keys, job.keys_per_part);
  }
  if (job.parts > 1) {
    job.part_weights = ctx.scratch_array<PartWeight>(rows * job.parts);
    job.part_sums = ctx.scratch_array<float>(rows * job.parts * job.width);
  }
  const int threads = power_of_two_covering(ceil_div(job.keys_per_part, kKeysPerStep) * job.lanes,
                                            kMostThreads<kHeads>);
  launch(ctx, decode_kernel<T, kHeads>, {blocks * job.parts, std::max(threads, kWarpSize)}, job);
  if (job.parts > 1) for_range(ctx, rows * job.width, MergeParts<T>{job});
}

template <class T>
bool try_decoding(Context& ctx, const Attention& problem, const View& out) {
  const int64_t width = problem.q.shape[3], packs = width / kLanesOf<T>;
  if (width % kLanesOf<T> != 0 || width != problem.v.shape[3] || packs > kWarpSize) return false;

  Job<T> job{Rows<T>(with_aligned_rows(ctx, problem.q)),
             Rows<T>(with_aligned_rows(ctx, problem.k)),
             Rows<T>(with_aligned_rows(ctx, problem.v)),
             {},
             out.as<T>(),
             problem.keys(),
             static_cast<int>(problem.queries()),
             static_cast<int>(problem.heads()),
             static_cast<int>(problem.group_size()),
             static_cast<int>(width),
             power_of_two_covering(packs, kWarpSize),
             problem.causal,
             static_cast<float>(problem.scale())};
  if (problem.mask) {
    job.mask.is_bool = problem.mask->dtype == DType::kBool;
    const View stored = job.mask.is_bool ? *problem.mask : converted(ctx, *problem.mask, out.dtype);
    const View mask = stored.broadcast_to(problem.scores_shape());
    job.mask.data = mask.data;
    std::copy(mask.strides.begin(), mask.strides.end(), job.mask.strides);
  }
  const bool shares_loads = job.group_size % kSharingHeads == 0 && job.keys > kLongCache;
  (shares_loads ? run<T, kSharingHeads> : run<T, 1>)(ctx, job, out.numel() / width);
  return true;
}

}  // namespace

bool try_decoding_attention(Context& ctx, const Attention& problem, const View& out) {
  if (problem.queries() > kMostQueries || problem.dropout > 0 || out.dtype == DType::kFloat64) {
    return false;
  }
  bool done = false;
  dispatch<Types<float, bfloat16, float16>>(
      out.dtype, [&](auto zero) { done = try_decoding<decltype(zero)>(ctx, problem, out); });
  return done;
}

}  // namespace nvgpu
