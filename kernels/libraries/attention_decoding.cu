// A block serves one query of one head. Its threads form groups, each of which takes a share of
// the keys and keeps a running softmax of them; a thread holds one pack of a key's width.

#include <algorithm>

#include "kernels/libraries/attention.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/group.cuh"
#include "kernels/primitives/launch.cuh"
#include "kernels/primitives/math.cuh"

namespace nvgpu {
namespace {

// Each query reads all keys by itself, so with more of them matrix products win.
constexpr int64_t kMostQueries = 4;
// The time goes into waiting for memory, so many loads must be in flight.
constexpr int kMostThreads = 512;
constexpr int kKeysPerStep = 4;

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

template <class T>
struct Job {
  Rows<T> q, k, v;
  Mask<T> mask;
  T* out;
  int64_t keys;
  int queries, heads, group_size, width, lanes;
  bool causal;
  float scale;
};

template <class T>
__global__ void __launch_bounds__(kMostThreads) decode_kernel(const __grid_constant__ Job<T> job) {
  constexpr int N = kLanesOf<T>;
  const int head = blockIdx.x % job.heads, query = blockIdx.x / job.heads % job.queries;
  const int batch = blockIdx.x / job.heads / job.queries, key_head = head / job.group_size;
  const int lane = threadIdx.x % job.lanes, group = threadIdx.x / job.lanes;
  const int groups = blockDim.x / job.lanes;
  const int64_t keys = job.causal ? min(job.keys, int64_t{query} + 1) : job.keys;
  // Lanes past the width repeat the first pack, and add nothing.
  const bool is_idle = lane * N >= job.width;
  const int column = is_idle ? 0 : lane * N;
  const Pack<T, N> q = load_pack<N>(job.q.at(batch, query, head) + column);

  float peak = std::numeric_limits<float>::lowest(), total = 0, sums[N] = {};
  for (int64_t first = 0; first < keys; first += groups * kKeysPerStep) {
    Pack<T, N> k[kKeysPerStep], v[kKeysPerStep];
    float scores[kKeysPerStep];
#pragma unroll
    for (int step = 0; step < kKeysPerStep; ++step) {
      const int64_t wanted = first + step * groups + group, key = min(wanted, keys - 1);
      k[step] = load_pack<N>(job.k.at(batch, key, key_head) + column);
      v[step] = load_pack<N>(job.v.at(batch, key, key_head) + column);
      scores[step] = job.mask.term(batch, head, query, key);
    }
#pragma unroll
    for (int step = 0; step < kKeysPerStep; ++step) {
      float product = 0;
#pragma unroll
      for (int i = 0; i < N; ++i) product += widen(q[i]) * widen(k[step][i]);
      const float score =
          scores[step] + job.scale * warp_reduce(is_idle ? 0 : product, job.lanes, Plus{});
      if (first + step * groups + group >= keys) continue;
      const float higher = maximum(peak, score);
      const float decay = fast_exp(peak - higher), weight = fast_exp(score - higher);
      peak = higher;
      total = total * decay + weight;
#pragma unroll
      for (int i = 0; i < N; ++i) sums[i] = sums[i] * decay + weight * widen(v[step][i]);
    }
  }

  const float decay = fast_exp(peak - group_reduce(peak, blockDim.x, Larger{}));
  total = group_reduce(lane == 0 ? total * decay : 0, blockDim.x, Plus{});
  __shared__ float parts[kMostThreads * N];
#pragma unroll
  for (int i = 0; i < N; ++i) parts[threadIdx.x * N + i] = sums[i] * decay;
  __syncthreads();
  for (int i = threadIdx.x; i < job.width; i += blockDim.x) {
    float sum = 0;
    for (int other = 0; other < groups; ++other) sum += parts[other * job.lanes * N + i];
    job.out[int64_t{blockIdx.x} * job.width + i] = convert<T>(total == 0 ? 0 : sum / total);
  }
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
  const int threads =
      power_of_two_covering(ceil_div(job.keys, kKeysPerStep) * job.lanes, kMostThreads);
  launch(ctx, decode_kernel<T>, {out.numel() / width, std::max(threads, kWarpSize)}, job);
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
