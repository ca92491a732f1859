#pragma once

// Attention that is too small to fill the GPU in tiles, or whose heads have an odd width. A block
// takes 16 queries, and its warps share out the keys. All of it has float's accuracy.

#include "kernels/device/early_start.cuh"
#include "kernels/device/fusion/epilogue.cuh"
#include "kernels/device/numbers/math.cuh"
#include "kernels/device/tensor_cores.cuh"

namespace nvgpu::fusion {

// A Form is generated, and has:
//   Q, K, V                   the Access to each
//   Mask, Out                 their elements. Mask is void if there is none
//   kKeyWidth, kValueWidth, kWarps
template <class Form>
class SmallAttention {
  static constexpr int kKeyTiles = 2, kKeys = kKeyTiles * mma::kColumns;
  // A quad loads 16 columns of q or k at once, and the eight quads 32 columns of v.
  static constexpr int kSteps = ceil_div(Form::kKeyWidth, 16);
  static constexpr int kValuePacks = ceil_div(Form::kValueWidth, 32),
                       kValueTiles = kLanes * kValuePacks;

 public:
  // What one warp has found.
  struct Share {
    float peaks[kAttentionQueries], totals[kAttentionQueries];
    float sums[kAttentionQueries][32 * kValuePacks + 1];
  };

  __device__ explicit SmallAttention(const AttentionArguments& job) : job_(job) {
    uint32_t block = blockIdx.x;
    first_query_ = job.query_blocks.take_from(block) * kAttentionQueries;
    head_ = job.heads.take_from(block), batch_ = block;
  }

  __device__ void attend(Share& share) {
#pragma unroll 1
    for (int first = threadIdx.x / kWarpSize * kKeys; first < job_.keys;
         first += Form::kWarps * kKeys) {
      Loaded loaded;
      load(first, loaded);
      __syncwarp();  // or the compiler would put each load off until it is needed
      mma::Sums scores[kKeyTiles] = {};
      score(loaded, scores);
      turn_into_weights(first, loaded, scores);
      add_values(loaded, scores);
    }
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int row = mma::quad() + 8 * half;
      share.peaks[row] = peaks_[half];
      share.totals[row] = warp_reduce(totals_[half], mma::kQuadSize, Plus{});
#pragma unroll
      for (int at = 0; at < 2 * kValueTiles; ++at) {
        const int tile = at / 2, quad = 2 * mma::member() + at % 2;
        share.sums[row][tile / kLanes * 32 + quad * kLanes + tile % kLanes] =
            sums_[tile][2 * half + at % 2];
      }
    }
  }

  __device__ void merge(const Share* shares) const {
    constexpr int kPerRow = Form::kWarps * kWarpSize / kAttentionQueries;
    const int row = threadIdx.x / kPerRow;
    if (first_query_ + row >= job_.queries) return;
    float peak = shares[0].peaks[row], total = 0, factors[Form::kWarps];
#pragma unroll
    for (int i = 1; i < Form::kWarps; ++i) peak = fmaxf(peak, shares[i].peaks[row]);
#pragma unroll
    for (int i = 0; i < Form::kWarps; ++i) {
      factors[i] = expf(shares[i].peaks[row] - peak);
      total += factors[i] * shares[i].totals[row];
    }
    const float inverse = 1 / total;
#pragma unroll
    for (int first = 0; first < Form::kValueWidth; first += kPerRow) {
      const int column = first + threadIdx.x % kPerRow;
      if (column >= Form::kValueWidth) break;
      float sum = 0;
#pragma unroll
      for (int i = 0; i < Form::kWarps; ++i) sum += factors[i] * shares[i].sums[row][column];
      *address<typename Form::Out>(job_.out, {batch_, head_, first_query_ + row, column}) =
          convert<typename Form::Out>(sum * inverse);
    }
  }

 private:
  // One lane's part of the operands, for one run of keys.
  struct Loaded {
    Lanes q[kSteps][2], k[kSteps][kKeyTiles], v[kValuePacks][2 * kKeyTiles];
    float mask[2][2 * kKeyTiles];
  };

  // The keys whose scores a lane holds.
  __device__ static int own_key(int first, int which) {
    return first + which / 2 * mma::kColumns + 2 * mma::member() + which % 2;
  }

  // Positions past the end repeat the last, and columns past it are zero.
  template <class Access>
  __device__ Lanes load(const Strided& tensor, int position, int positions, int column,
                        int columns) const {
    Lanes values{};
    if (column < columns) {
      values = Access::load(
          tensor, {{batch_, head_, min(position, positions - 1), column}, columns - column});
    }
#pragma unroll
    for (int lane = 1; lane < kLanes; ++lane) {
      if (columns % kLanes != 0 && column + lane >= columns) values[lane] = 0;
    }
    return values;
  }

  __device__ void load(int first, Loaded& loaded) const {
#pragma unroll
    for (int at = 0; at < 2 * kSteps; ++at) {
      const int step = at / 2, row = at % 2 * 8 + mma::quad(),
                column = 16 * step + kLanes * mma::member();
      loaded.q[step][at % 2] =
          load<typename Form::Q>(job_.q, first_query_ + row, job_.queries, column, Form::kKeyWidth);
      loaded.k[step][at % 2] =
          load<typename Form::K>(job_.k, first + row, job_.keys, column, Form::kKeyWidth);
    }
#pragma unroll
    for (int which = 0; which < 2 * kKeyTiles; ++which) {
      const int key = own_key(first, which);
#pragma unroll
      for (int pack = 0; pack < kValuePacks; ++pack) {
        loaded.v[pack][which] = load<typename Form::V>(
            job_.v, key, job_.keys, 32 * pack + kLanes * mma::quad(), Form::kValueWidth);
      }
#pragma unroll
      for (int half = 0; half < 2; ++half)
        loaded.mask[half][which] = mask_at(mma::quad() + 8 * half, key);
    }
  }

  __device__ float mask_at(int row, int key) const {
    if constexpr (std::is_same_v<typename Form::Mask, void>) {
      return 0;
    } else {
      const int query = min(first_query_ + row, job_.queries - 1);
      return convert<float>(*address<typename Form::Mask>(
          job_.mask, {batch_, head_, query, min(key, job_.keys - 1)}));
    }
  }

  __device__ static void score(const Loaded& loaded, mma::Sums* scores) {
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      float q[8];
#pragma unroll
      for (int at = 0; at < 8; ++at) q[at] = loaded.q[step][at % 2][at / 2];
      const mma::Split<2> keys[] = {mma::split(loaded.k[step][0].values),
                                    mma::split(loaded.k[step][1].values)};
      mma::multiply_add(scores, mma::split(q), keys);
    }
  }

  __device__ void turn_into_weights(int first, const Loaded& loaded, mma::Sums* scores) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      float peak = peaks_[half];
#pragma unroll
      for (int which = 0; which < 2 * kKeyTiles; ++which) {
        float& score = scores[which / 2][2 * half + which % 2];
        score = score * job_.scale + loaded.mask[half][which];
        if (own_key(first, which) >= job_.keys) score = -infinity<float>();
        peak = fmaxf(peak, score);
      }
      peak = warp_reduce(peak, mma::kQuadSize, Larger{});
      const float shrink = expf(peaks_[half] - peak);
      peaks_[half] = peak;
      totals_[half] *= shrink;
#pragma unroll
      for (int at = 0; at < 2 * kValueTiles; ++at) sums_[at / 2][2 * half + at % 2] *= shrink;
#pragma unroll
      for (int which = 0; which < 2 * kKeyTiles; ++which) {
        float& score = scores[which / 2][2 * half + which % 2];
        totals_[half] += score = expf(score - peak);
      }
    }
  }

  // The weights are multiplied where they lie, which is why a lane loads the values of its own
  // keys.
  __device__ void add_values(const Loaded& loaded, const mma::Sums* weights) {
    float own[8];
#pragma unroll
    for (int at = 0; at < 8; ++at) own[at] = weights[at / 4][at % 2 * 2 + at / 2 % 2];
    const mma::Split<4> parts = mma::split(own);
#pragma unroll
    for (int pack = 0; pack < kValuePacks; ++pack) {
      mma::Split<2> values[kLanes];
#pragma unroll
      for (int lane = 0; lane < kLanes; ++lane) {
        const auto& v = loaded.v[pack];
        const float column[] = {v[0][lane], v[1][lane], v[2][lane], v[3][lane]};
        values[lane] = mma::split(column);
      }
      mma::multiply_add(sums_ + kLanes * pack, parts, values);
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
__global__ void __launch_bounds__(Form::kWarps* kWarpSize, 1)
    attention_kernel(const __grid_constant__ AttentionArguments job) {
  __shared__ typename SmallAttention<Form>::Share shares[Form::kWarps];
  SmallAttention<Form> attention(job);
  await_earlier_kernels();
  attention.attend(shares[threadIdx.x / kWarpSize]);
  __syncthreads();
  attention.merge(shares);
}

}  // namespace nvgpu::fusion
