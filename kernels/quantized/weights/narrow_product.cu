// A few rows times interleaved codes, at the speed of reading the codes. A block takes 16 outputs
// and 8 rows, and its warps share out the inputs. Codes go from device memory through registers
// into the left factor of the tensor cores: a lane takes 16 bytes of each of two outputs at a time.

#include "kernels/primitives/copy.h"
#include "kernels/primitives/tensor_cores.cuh"
#include "kernels/quantized/weight_words.cuh"

namespace nvgpu {
namespace {

using namespace weight_words;
using mma::member, mma::quad, mma::Sums, mma::Words;

// With more, expanding the weights once for cuBLAS is quicker.
constexpr int64_t kMostRows = 32;
constexpr int kMostWarps = 8, kBlocksPerSm = 4;

// a * b + c, on two halves at once.
template <class T>
__device__ uint32_t fused_pairs(uint32_t a, uint32_t b, uint32_t c) {
#if __CUDA_ARCH__ >= 800
  if constexpr (std::is_same_v<T, float16>) {
    asm("fma.rn.f16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
  } else {
    asm("fma.rn.bf16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
  }
  return a;
#else
  const auto x = bit_cast<Pack<T, 2>>(a), y = bit_cast<Pack<T, 2>>(b), z = bit_cast<Pack<T, 2>>(c);
  const auto one = [&](int i) { return convert<T>(widen(x[i]) * widen(y[i]) + widen(z[i])); };
  return bit_cast<uint32_t>(Pack<T, 2>{{one(0), one(1)}});
#endif
}

// Each hexadecimal digit of `choice` names one of the eight bytes.
__device__ inline uint32_t chosen_bytes(uint32_t low, uint32_t high, uint32_t choice) {
#ifdef __CUDA_ARCH__
  return __byte_perm(low, high, choice);
#else
  uint32_t word = 0;
  for (int i = 0; i < 4; ++i)
    word |= ((uint64_t{high} << 32 | low) >> 8 * (choice >> 4 * i & 7) & 0xff) << 8 * i;
  return word;
#endif
}

// Exactly. A code is put into the last bits of a power of two, which is then subtracted.
template <class T, int kBits>
__device__ uint32_t signed_pair(uint32_t word, int pair) {
  constexpr uint32_t kTwice = 0x10001, kSign = 0x8000;
  constexpr bool kIsFloat16 = std::is_same_v<T, float16>;
  if constexpr (kIsFloat16 || kBits == 4) {
    constexpr uint32_t kPower = kIsFloat16 ? 0x6400 : 0x4300, kOne = kIsFloat16 ? 0x3c00 : 0x3f80;
    return fused_pairs<T>(pair_in<kBits>(word, pair) | kPower * kTwice, kOne * kTwice,
                          (kSign | kPower | kZeroCode<kBits>)*kTwice);
  } else {  // bfloat16 has only 7 such bits
    constexpr uint32_t kPower = 0x4b000000;
    const auto widened = [&](int byte) {
      return bit_cast<uint32_t>(bit_cast<float>(chosen_bytes(word, kPower, 0x7650 + byte)) -
                                (0x1p23f + kZeroCode<kBits>));
    };
    return chosen_bytes(widened(pair), widened(pair + 2), 0x7632);
  }
}

template <class T>
struct Product {
  const T *x, *scales, *bias;
  const uint4* codes;
  T* out;
  int rows, inputs, outputs;
  int group_bits;  // 0 unless the inputs have groups
};

template <class T, int kBits, bool kIsGrouped>
__global__ void __launch_bounds__(kMostWarps* kWarpSize, kBlocksPerSm)
    product_kernel(const __grid_constant__ Product<T> job) {
  constexpr int kPerPack = 8 * kPackBytes / kBits, kPerStep = mma::kQuadSize * kPerPack,
                kPacksPerRun = kRun / kPerPack;
  const int teams = ceil_div(job.rows, mma::kColumns), warp = threadIdx.x / kWarpSize,
            warps = blockDim.x / kWarpSize;
  const int first_row = blockIdx.x % teams * mma::kColumns,
            first_output = blockIdx.x / teams * mma::kRows;
  const int row = first_row + quad(), output = first_output + quad();
  const int64_t packs_per_turn = int64_t{job.inputs} / kPerPack * kInterleave<kBits>;
  const uint4* const upper = job.codes + output / kInterleave<kBits> * packs_per_turn +
                             output % kInterleave<kBits> * kPacksPerRun;
  const uint4* const lower = upper + 8 / kInterleave<kBits> * packs_per_turn;

  // Each turn fetches the next one's codes, or the compiler would put loads off until their use.
  Words<4> coming[2];
  const auto fetch = [&](int first) {
    const unsigned pack =
        min(first + member() * kPerPack, job.inputs - kPerPack) / unsigned{kPerPack};
    const unsigned at =
        pack / kPacksPerRun * kPacksPerRun * kInterleave<kBits> + pack % kPacksPerRun;
#pragma unroll
    for (int side = 0; side < 2; ++side) {
      const uint4 words = (side ? lower : upper)[at];
      coming[side] = {{words.x, words.y, words.z, words.w}};
    }
  };
  const int stride = warps * kPerStep;
  fetch(warp * kPerStep);
  Sums sums[2] = {};
#pragma unroll 1
  for (int first = warp * kPerStep; first < job.inputs; first += stride) {
    const Words<4> codes[2] = {coming[0], coming[1]};
    if (first + stride < job.inputs) fetch(first + stride);
    const int input = first + member() * kPerPack;
    // Pair p of word w meets word w of the p-th pack of x.
    Words<4> x[kPairs<kBits>] = {};
    if (row < job.rows && input < job.inputs) {
#pragma unroll
      for (int p = 0; p < kPairs<kBits>; ++p) {
        x[p] = bit_cast<Words<4>>(
            load_words<kLanesOf<T>>(job.x + int64_t{row} * job.inputs + input + p * kLanesOf<T>));
      }
    }
    uint32_t scales[2] = {};
    if (kIsGrouped) {
      const T* const own =
          job.scales + int64_t{min(input, job.inputs - 1) >> job.group_bits} * job.outputs + output;
      for (int side = 0; side < 2; ++side)
        scales[side] = reinterpret_cast<const uint16_t*>(own)[8 * side] * 0x10001u;
    }
#pragma unroll
    for (int at = 0; at < 2 * kPairs<kBits>; ++at) {
      const int word = at % 4, pair = at / 4 * 2;
      Words<4> a;
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        a[i] = signed_pair<T, kBits>(codes[i % 2][word], pair + i / 2);
        if (kIsGrouped) a[i] = fused_pairs<T>(a[i], scales[i % 2], 0);
      }
      mma::multiply_add<T>(sums[at % 2], a, {{x[pair][word], x[pair + 1][word]}});
    }
  }

  __shared__ float shares[kMostWarps][mma::kColumns][mma::kRows];
#pragma unroll
  for (int i = 0; i < 4; ++i)
    shares[warp][2 * member() + i % 2][quad() + i / 2 * 8] = sums[0][i] + sums[1][i];
  __syncthreads();
  const int own_row = threadIdx.x / mma::kRows,
            own_output = first_output + threadIdx.x % mma::kRows;
  if (own_row >= min(mma::kColumns, job.rows - first_row)) return;
  float total = 0;
  for (int other = 0; other < warps; ++other)
    total += shares[other][own_row][threadIdx.x % mma::kRows];
  if (!kIsGrouped) total *= widen(job.scales[own_output]);
  if (job.bias) total += widen(job.bias[own_output]);
  job.out[int64_t{first_row + own_row} * job.outputs + own_output] = convert<T>(total);
}

}  // namespace

bool try_narrow_product(Context& ctx, const View& x, const QuantizedWeights& weights,
                        const OptionalView& bias, const View& out) {
  const bool is_grouped = weights.group_size < weights.inputs;
  if (x.shape[0] > kMostRows || !is_half(x.dtype) || weights.order != WeightOrder::kInterleaved ||
      weights.inputs % kRun != 0 || weights.inputs == 0 || weights.outputs % mma::kRows != 0 ||
      std::max(weights.inputs, weights.outputs) > INT32_MAX / 2 || !x.is_aligned_to(kPackBytes) ||
      !weights.codes.is_aligned_to(kPackBytes) || weights.scales.dtype != x.dtype ||
      !mma::can_run<product_kernel<float16, 8, false>>(ctx, x.dtype)) {
    return false;
  }
  const int64_t blocks = weights.outputs / mma::kRows * ceil_div(x.shape[0], mma::kColumns);
  const int warps = blocks >= kBlocksPerSm * ctx.sm_count ? kMostWarps / 2 : kMostWarps;
  dispatch<Halves>(x.dtype, [&](auto zero) {
    using T = decltype(zero);
    const auto wide = is_grouped ? product_kernel<T, 8, true> : product_kernel<T, 8, false>;
    const auto narrow = is_grouped ? product_kernel<T, 4, true> : product_kernel<T, 4, false>;
    launch(ctx, weights.bits == 8 ? wide : narrow, {blocks, warps * kWarpSize},
           {x.as<T>(), weights.scales.as<T>(), bias ? densified(ctx, *bias).as<T>() : nullptr,
            weights.codes.as<uint4>(), out.as<T>(), static_cast<int>(x.shape[0]),
            static_cast<int>(weights.inputs), static_cast<int>(weights.outputs),
            is_grouped ? __builtin_ctzll(weights.group_size) : 0});
  });
  return true;
}

}  // namespace nvgpu
