#pragma once

// Attention that is too small to fill the GPU in tiles, or whose heads have an odd width. A block
// takes 16 queries, and its warps share out the keys. All of it has float's accuracy.

#include "kernels/device/early_start.cuh"
#include "kernels/device/fusion/epilogue.cuh"
#include "kernels/device/numbers/math.cuh"
#include "kernels/device/tensor_cores.cuh"

namespace nvgpu::fusion {

// A Form is generated, and has the elements Q, K, V, Mask (void for none) and Out, the kKeyWidth
// of q and k, and the kValueWidth of v.
template <class Form>
class SmallAttention {
  static constexpr int kKeyTiles = 4, kKeys = kKeyTiles * mma::kColumns;
  static constexpr int kSteps = ceil_div(Form::kKeyWidth, 16);
  static constexpr int kValueTiles = ceil_div(Form::kValueWidth, mma::kColumns);

 public:
  // What one warp has found.
  struct Share {
    float peaks[kAttentionQueries], totals[kAttentionQueries];
    float sums[kAttentionQueries][kValueTiles * mma::kColumns + 1];
  };

  __device__ explicit SmallAttention(const AttentionArguments& job) : job_(job) {
    uint32_t block = blockIdx.x;
    first_query_ = job.query_blocks.take_from(block) * kAttentionQueries;
    head_ = job.heads.take_from(block), batch_ = block;
  }

  __device__ void attend(Share& share) {
#pragma unroll 1
    for (int first = threadIdx.x / kWarpSize * kKeys; first < job_.keys;
         first += kAttentionWarps * kKeys) {
      mma::Sums scores[kKeyTiles] = {};
      score(first, scores);
      turn_into_weights(first, scores);
      add_values(first, scores);
    }
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int row = mma::quad() + 8 * half;
      share.peaks[row] = peaks_[half];
      share.totals[row] = warp_reduce(totals_[half], mma::kQuadSize, Plus{});
#pragma unroll
      for (int at = 0; at < 2 * kValueTiles; ++at) {
        share.sums[row][at / 2 * 8 + 2 * mma::member() + at % 2] = sums_[at / 2][2 * half + at % 2];
      }
    }
  }

  __device__ void merge(const Share* shares) const {
    constexpr int kPerRow = kAttentionWarps * kWarpSize / kAttentionQueries;
    const int row = threadIdx.x / kPerRow;
    if (first_query_ + row >= job_.queries) return;
    float peak = shares[0].peaks[row], total = 0, factors[kAttentionWarps];
#pragma unroll
    for (int i = 1; i < kAttentionWarps; ++i) peak = fmaxf(peak, shares[i].peaks[row]);
#pragma unroll
    for (int i = 0; i < kAttentionWarps; ++i) {
      factors[i] = expf(shares[i].peaks[row] - peak);
      total += factors[i] * shares[i].totals[row];
    }
    for (int column = threadIdx.x % kPerRow; column < Form::kValueWidth; column += kPerRow) {
      float sum = 0;
#pragma unroll
      for (int i = 0; i < kAttentionWarps; ++i) sum += factors[i] * shares[i].sums[row][column];
      *address<typename Form::Out>(job_.out, {batch_, head_, first_query_ + row, column}) =
          convert<typename Form::Out>(sum / total);
    }
  }

 private:
  // Positions past the end repeat the last, and columns past it are zero.
  template <class T>
  __device__ float load(const Strided& tensor, int position, int positions, int column,
                        int columns) const {
    if (column >= columns) return 0;
    return convert<float>(
        *address<T>(tensor, {batch_, head_, min(position, positions - 1), column}));
  }

  __device__ void score(int first, mma::Sums* scores) const {
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      const int column = 16 * step + mma::member();
      float q[8];
#pragma unroll
      for (int at = 0; at < 8; ++at) {
        q[at] = load<typename Form::Q>(job_.q, first_query_ + mma::quad() + at % 2 * 8,
                                       job_.queries, column + at / 2 * 4, Form::kKeyWidth);
      }
      mma::Split<2> keys[kKeyTiles];
#pragma unroll
      for (int tile = 0; tile < kKeyTiles; ++tile) {
        float k[4];
#pragma unroll
        for (int at = 0; at < 4; ++at) {
          k[at] = load<typename Form::K>(job_.k, first + 8 * tile + mma::quad(), job_.keys,
                                         column + at * 4, Form::kKeyWidth);
        }
        keys[tile] = mma::split(k);
      }
      mma::multiply_add(scores, mma::split(q), keys);
    }
  }

  __device__ void turn_into_weights(int first, mma::Sums* scores) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      float peak = peaks_[half];
#pragma unroll
      for (int at = 0; at < 2 * kKeyTiles; ++at) {
        const int key = first + at / 2 * 8 + 2 * mma::member() + at % 2;
        float& score = scores[at / 2][2 * half + at % 2];
        score *= job_.scale;
        if constexpr (!std::is_same_v<typename Form::Mask, void>) {
          score += load<typename Form::Mask>(job_.mask, first_query_ + mma::quad() + 8 * half,
                                             job_.queries, key, job_.keys);
        }
        if (key >= job_.keys) score = -infinity<float>();
        peak = fmaxf(peak, score);
      }
      peak = warp_reduce(peak, mma::kQuadSize, Larger{});
      const float shrink = expf(peaks_[half] - peak);
      peaks_[half] = peak;
      totals_[half] *= shrink;
#pragma unroll
      for (int at = 0; at < 2 * kValueTiles; ++at) sums_[at / 2][2 * half + at % 2] *= shrink;
#pragma unroll
      for (int at = 0; at < 2 * kKeyTiles; ++at) {
        float& score = scores[at / 2][2 * half + at % 2];
        totals_[half] += score = expf(score - peak);
      }
    }
  }

  // The weights are multiplied where they lie, so the values' keys are taken in their order.
  __device__ void add_values(int first, const mma::Sums* weights) {
#pragma unroll
    for (int tile = 0; tile < kKeyTiles; tile += 2) {
      float own[8];
#pragma unroll
      for (int at = 0; at < 8; ++at) own[at] = weights[tile + at / 4][at % 2 * 2 + at / 2 % 2];
      mma::Split<2> values[kValueTiles];
#pragma unroll
      for (int i = 0; i < kValueTiles; ++i) {
        float v[4];
#pragma unroll
        for (int at = 0; at < 4; ++at) {
          const int key = first + 8 * (tile + at / 2) + 2 * mma::member() + at % 2;
          v[at] = load<typename Form::V>(job_.v, key, job_.keys, 8 * i + mma::quad(),
                                         Form::kValueWidth);
        }
        values[i] = mma::split(v);
      }
      mma::multiply_add(sums_, mma::split(own), values);
    }
  }

  const AttentionArguments& job_;
  int batch_, head_, first_query_;
  // Not -infinity, which would give NaN for a run of hidden keys.
  float peaks_[2] = {std::numeric_limits<float>::lowest(), std::numeric_limits<float>::lowest()};
  float totals_[2] = {};
  mma::Sums sums_[kValueTiles] = {};
};

template <class Form>
__global__ void __launch_bounds__(kAttentionWarps* kWarpSize)
    attention_kernel(const __grid_constant__ AttentionArguments job) {
  __shared__ typename SmallAttention<Form>::Share shares[kAttentionWarps];
  SmallAttention<Form> attention(job);
  await_earlier_kernels();
  attention.attend(shares[threadIdx.x / kWarpSize]);
  __syncthreads();
  attention.merge(shares);
}

}  // namespace nvgpu::fusion
