#pragma once

// What the forward and backward passes of our own fused attention share. A block keeps 64 rows of
// its own in shared memory, 16 for each warp, and the other side's rows stream past them. Scores
// never leave the registers.

#include <cmath>

#include "kernels/nn/attention/spans.cuh"
#include "kernels/nn/attention/tiles.cuh"
#include "kernels/primitives/random.cuh"

namespace nvgpu::attending {

// Where a warp's scores lie. Its own rows are keys if kTransposed, and queries otherwise.
template <bool kTransposed>
struct Patch {
  int batch, head, first_own, first_streamed;

  __device__ int query(int n, int i) const {
    return kTransposed ? first_streamed + column_of(n, i) : first_own + row_of(i);
  }
  __device__ int key(int n, int i) const {
    return kTransposed ? first_own + row_of(i) : first_streamed + column_of(n, i);
  }
  __device__ int first_query() const { return kTransposed ? first_streamed : first_own; }
  __device__ int first_key() const { return kTransposed ? first_own : first_streamed; }
};

// What the gradient needs to find a query's weights again: exp(score - peak) * share. With
// a mask both are kept, as -1e9 would round one logarithm away.
struct alignas(8) Normalizer {
  float peak, share;
};

inline Dims tiled_stats_shape(const Attention& problem) {
  return problem.mask ? join(problem.log_sums_shape(), {2}) : problem.log_sums_shape();
}

// Two neighbouring threads share the work: out . dout, for one query.
template <class T>
__device__ float mean_slope_of(const Rows<T>& out, const Rows<T>& dout, int batch, int query,
                               int head) {
  constexpr int N = kLanesOf<T>;
  const int width = query < dout.present(batch) ? out.width : 0;
  float sum = 0;
#pragma unroll 4
  for (int column = threadIdx.x % 2 * N; column < width; column += 2 * N) {
    const auto result = load_pack<N>(out.at(batch, query, head) + column);
    const auto incoming = load_pack<N>(dout.at(batch, query, head) + column);
#pragma unroll
    for (int i = 0; i < N; ++i) sum += widen(result[i]) * widen(incoming[i]);
  }
  return warp_reduce(sum, 2, Plus{});
}

// Sets the scores that the spans hide to -infinity.
template <bool kTransposed, int kSums>
__device__ void hide(const SpanPlane& plane, const Patch<kTransposed>& patch,
                     Sums (&scores)[kSums]) {
#pragma unroll
  for (int at = 0; at < 4 * kSums; ++at) {
    const int n = at / 4, i = at % 4;
    if (plane.of(patch.key(n, i)).from(patch.query(n, i))) scores[n][i] = -infinity<float>();
  }
}

// Which weights are dropped, as the problem says or as a function of its seed and their positions.
class Dropout {
 public:
  explicit Dropout(const Attention& problem)
      : given_(problem.kept ? problem.kept->as<uint8_t>() : nullptr),
        seed_(problem.dropout > 0 && !given_ ? problem.dropout_seed->as<uint64_t>() : nullptr),
        heads_(problem.heads()),
        queries_(problem.queries()),
        keys_(problem.keys()) {
    const uint32_t dropped =
        std::min<int64_t>(std::llround(problem.dropout * kLevels), kLevels - 1);
    threshold_ = dropped * kLevels;
    kept_factor_ =
        given_ ? 1 / (1 - problem.dropout) : static_cast<double>(kLevels) / (kLevels - dropped);
  }

  __device__ bool is_on() const { return seed_ || given_; }
  __device__ RandomStream stream() const {
    return seed_ ? RandomStream{seed_[0], seed_[1]} : RandomStream{};
  }

  // Bit 4n + i tells whether that element is kept. One random block serves a lane's eight elements
  // of 16 queries and 16 keys.
  template <int kSums, bool kTransposed>
  __device__ uint32_t kept_bits(const RandomStream& random, const Patch<kTransposed>& patch) const {
    if (given_) return given_bits<kSums>(patch);
    const int64_t row =
        (int64_t{patch.batch} * heads_ + patch.head) * queries_ + patch.first_query();
    const int64_t corner = row * keys_ + patch.first_key(), step = kTransposed ? keys_ : 1;
    uint32_t bits = 0;
#pragma unroll
    for (int n = 0; n < kSums; n += 2) {
      const int64_t square = corner + n * mma::kColumns * step;
      const RandomBlock words = random_block(random, square * kWarpSize + threadIdx.x % kWarpSize);
#pragma unroll
      for (int word = 0; word < kWordsPerRandomBlock; ++word) {
        if (words[word] * kLevels >= threshold_) bits |= 1u << (4 * n + 2 * word);
        if (words[word] >= threshold_) bits |= 2u << (4 * n + 2 * word);
      }
    }
    return kTransposed ? transposed(bits) : bits;
  }

  template <int kSums>
  __device__ void drop(uint32_t kept, Sums (&values)[kSums]) const {
#pragma unroll
    for (int at = 0; at < 4 * kSums; ++at) {
      values[at / 4][at % 4] *= kept >> at & 1 ? kept_factor_ : 0;
    }
  }

 private:
  // Each weight takes half of a random word.
  static constexpr uint32_t kLevels = 1 << 16;

  template <int kSums, bool kTransposed>
  __device__ uint32_t given_bits(const Patch<kTransposed>& patch) const {
    const uint8_t* const plane =
        given_ + (int64_t{patch.batch} * heads_ + patch.head) * queries_ * keys_;
    uint32_t bits = 0;
#pragma unroll
    for (int at = 0; at < 4 * kSums; ++at) {
      const int query = min(patch.query(at / 4, at % 4), queries_ - 1);
      const int key = min(patch.key(at / 4, at % 4), keys_ - 1);
      bits |= uint32_t{plane[int64_t{query} * keys_ + key]} << at;
    }
    return bits;
  }

  // Each byte is a lane's part of one square. Two lanes hold its part of the transpose, in which
  // the upper right and lower left quarters have changed places.
  __device__ static uint32_t transposed(uint32_t bits) {
    uint32_t both = 0;
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const int holder = column_of(0, i) * mma::kQuadSize + quad() / 2;
      both |= (__shfl_sync(kWholeWarp, bits, holder) >> quad() % 2 & 0x55555555) << i;
    }
    return (both & 0xc3c3c3c3) | (both & 0x30303030) >> 2 | (both & 0x0c0c0c0c) << 2;
  }

  const uint8_t* given_;
  const uint64_t* seed_;
  int heads_, queries_, keys_;
  uint32_t threshold_;
  float kept_factor_;
};

template <class T>
struct Tiled : Inputs<T> {
  using Inputs<T>::q, Inputs<T>::k, Inputs<T>::heads, Inputs<T>::keys_seen_by;

  float* stats;
  bool keeps_normalizers;
  Dropout dropout;
  SpanPlanes spans;

  Tiled(Context& ctx, const Attention& problem, const View& stats)
      : Inputs<T>(ctx, problem),
        stats(stats.as<float>()),
        keeps_normalizers(problem.mask),
        dropout(problem),
        spans(ctx, problem) {}

  __device__ int64_t row_number(int batch, int query, int head) const {
    return (int64_t{batch} * heads + head) * q.length + query;
  }
  __device__ void keep(int64_t row, float peak, float total) const {
    if (!keeps_normalizers) return void(stats[row] = log_sum(peak, total));
    reinterpret_cast<Normalizer*>(stats)[row] = {peak, total == 0 ? 0 : 1 / total};
  }
  __device__ Normalizer normalizer(int64_t row) const {
    if (keeps_normalizers) return reinterpret_cast<const Normalizer*>(stats)[row];
    return stats[row] == -infinity<float>() ? Normalizer{0, 0} : Normalizer{stats[row], 1};
  }

  // From products to scores, which are -infinity where hidden and past the ends.
  template <bool kTransposed, int kSums>
  __device__ void score(const Patch<kTransposed>& patch, Sums (&scores)[kSums]) const {
    constexpr int kStreamed = kSums * mma::kColumns;
    const int last_query = patch.first_query() + (kTransposed ? kStreamed : mma::kRows) - 1;
    const int last_key = patch.first_key() + (kTransposed ? mma::kRows : kStreamed) - 1;
#pragma unroll
    for (int at = 0; at < 4 * kSums; ++at) scores[at / 4][at % 4] *= this->scale;
    this->mask.visit(patch.batch, patch.head, [&](auto term) {
#pragma unroll
      for (int at = 0; at < 4 * kSums; ++at) {
        const int n = at / 4, i = at % 4;
        scores[n][i] +=
            term(min(patch.query(n, i), q.length - 1), min(patch.key(n, i), k.length - 1));
      }
    });
    if (const SpanPlane plane = spans.of(patch.batch, patch.head)) {
      const Span queries{patch.first_query(), last_query + 1};
      if (plane.around(patch.first_key()).perhaps.from_any(queries)) hide(plane, patch, scores);
    }
    if (last_query < q.length && last_key < keys_seen_by(patch.first_query())) return;
#pragma unroll
    for (int at = 0; at < 4 * kSums; ++at) {
      const int n = at / 4, i = at % 4, query = patch.query(n, i), key = patch.key(n, i);
      const int seen = query < q.length ? keys_seen_by(query) : 0;
      scores[n][i] = key < seen ? scores[n][i] : -infinity<float>();
    }
  }
};

// Calls visitor(T{}, std::integral_constant) with the narrowest tile that holds the problem's rows.
// The halves have one size fewer, which saves compiling.
template <class Visitor>
void dispatch_tile(const Attention& problem, Visitor visitor) {
  const int64_t width = std::max(problem.q.shape[3], problem.v.shape[3]);
  dispatch<Join<Halves, Types<float>>>(problem.q.dtype, [&](auto zero) {
    if constexpr (std::is_same_v<decltype(zero), float>) {
      if (width <= 32) return visitor(zero, std::integral_constant<int, 32>{});
    }
    if (width <= 64) return visitor(zero, std::integral_constant<int, 64>{});
    visitor(zero, std::integral_constant<int, kWidestTile>{});
  });
}

}  // namespace nvgpu::attending
