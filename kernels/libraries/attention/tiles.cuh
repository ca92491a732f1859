#pragma once

// The pieces of float32 attention. A block keeps 64 rows of its own in shared memory, 16 for each
// warp, and the other side's rows stream past them. Scores never leave the registers.

#include "kernels/libraries/attention/operands.cuh"
#include "kernels/primitives/random.cuh"
#include "kernels/primitives/tensor_cores.cuh"

namespace nvgpu::attending {

using mma::member, mma::quad, mma::Sums;

constexpr int kTileWarps = 4, kTileThreads = kTileWarps * kWarpSize;
constexpr int kOwnRows = kTileWarps * mma::kRows, kWidestTile = 128;

// A lane's element `i` of the n-th Sums lies in this row of its warp's, and in this column.
__device__ inline int row_of(int i) { return quad() + i / 2 * 8; }
__device__ inline int column_of(int n, int i) { return n * mma::kColumns + 2 * member() + i % 2; }

// Rows in shared memory, filled up with zeros.
template <int kWidth>
class Tile {
 public:
  // One pack of padding keeps every access below clear of bank conflicts.
  static constexpr int kPitch = kWidth + 4;
  using Wide = Sums[kWidth / mma::kColumns];

  __device__ explicit Tile(float* data) : data_(data) {}
  __device__ Tile from_row(int row) const { return Tile(data_ + row * kPitch); }

  // The copy goes on in the background, until await_tiles.
  template <int kRows>
  __device__ void fetch(const Rows<float>& rows, int batch, int first, int head) const {
    constexpr int kPacks = kWidth / 4, kRowsPerPass = kTileThreads / kPacks;
    const int column = threadIdx.x % kPacks * 4, top = threadIdx.x / kPacks;
    const int rows_left = column < rows.width ? rows.length - first - top : 0;
    const float* source = rows.at(batch, first + top, head) + column;
#pragma unroll
    for (int row = 0; row < kRows; row += kRowsPerPass) {
      const bool exists = row < rows_left;
      float* const target = data_ + (top + row) * kPitch + column;
#if __CUDA_ARCH__ >= 800
      const auto address = static_cast<uint32_t>(__cvta_generic_to_shared(target));
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(source),
                   "r"(exists ? kPackBytes : 0)
                   : "memory");
#else
      store_pack(target, exists ? load_pack<4>(source) : Pack<float, 4>{});
#endif
      source += kRowsPerPass * rows.position_stride;
    }
  }

  // out[r, s] += (row r of this tile) . (row s of the other)
  template <int kSums>
  __device__ void add_row_products(const Tile& other, Sums (&out)[kSums]) const {
#pragma unroll 2
    for (int step = 0; step < kWidth / 16; ++step) {
      const int column = step / 2 * 32 + 8 * member() + step % 2 * 4;
      const auto top = pack(quad(), column), low = pack(quad() + 8, column);
      const auto a = mma::split({top[0], low[0], top[1], low[1], top[2], low[2], top[3], low[3]});
#pragma unroll
      for (int n = 0; n < kSums; n += 4) {
        mma::Split<2> b[4];
#pragma unroll
        for (int j = 0; j < 4; ++j) {
          b[j] = mma::split(other.pack((n + j) * mma::kColumns + quad(), column).values);
        }
        multiply_add(out + n, a, b);
      }
    }
  }

  // out[r] += the sum over s of weights[r, s] * (row s). The columns come in the order of `store`.
  template <int kSums>
  __device__ void add_weighted_rows(const Sums (&weights)[kSums], Wide& out) const {
#pragma unroll
    for (int n = 0; n < kSums; n += 2) {
      const Sums &x = weights[n], &y = weights[n + 1];
      const auto a = mma::split({x[0], x[2], x[1], x[3], y[0], y[2], y[1], y[3]});
#pragma unroll
      for (int span = 0; span < kWidth / 32; ++span) {
        Pack<float, 4> rows[4];
#pragma unroll
        for (int i = 0; i < 4; ++i) rows[i] = pack(column_of(n + i / 2, i), 32 * span + 4 * quad());
        mma::Split<2> b[4];
#pragma unroll
        for (int j = 0; j < 4; ++j)
          b[j] = mma::split({rows[0][j], rows[1][j], rows[2][j], rows[3][j]});
        multiply_add(out + 4 * span, a, b);
      }
    }
  }

  // Writes a warp's rows, each times its factor.
  __device__ static void store(const Wide& sums, const float (&factors)[2], const Rows<float>& rows,
                               int batch, int first, int head) {
#pragma unroll
    for (int at = 0; at < kWidth / mma::kColumns; ++at) {
      const int span = at / 4, i = at % 4, position = first + row_of(i);
      const int column = 32 * span + 4 * column_of(0, i);
      Pack<float, 4> values;
#pragma unroll
      for (int j = 0; j < 4; ++j) values[j] = sums[4 * span + j][i] * factors[i / 2];
      if (position < rows.length && column < rows.width) {
        store_pack(rows.at(batch, position, head) + column, values);
      }
    }
  }

 private:
  __device__ Pack<float, 4> pack(int row, int column) const {
    return load_pack<4>(data_ + row * kPitch + column);
  }

  float* data_;
};

// Also tells each warp that the others have finished with the tiles that they were reading.
__device__ inline void await_tiles() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  __syncthreads();
}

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

// What the gradient needs to find a query's weights again: exp(score - peak) * share. One
// logarithm would not do, as a mask of -1e9 would round it away.
struct alignas(8) Normalizer {
  float peak, share;
};

inline Dims tiled_stats_shape(const Attention& problem) { return problem.q.shape.with(3, 2); }

struct Tiled : Inputs<float> {
  Normalizer* normalizers;  // [batch, query, head]
  // A weight is dropped if its random word is below the threshold.
  RandomStream random;
  uint32_t threshold;
  float kept_factor;

  Tiled(Context& ctx, const Attention& problem, const View& stats)
      : Inputs(ctx, problem),
        normalizers(stats.as<Normalizer>()),
        random{0, 0, problem.dropout > 0 ? problem.dropout_seed->as<uint64_t>() : nullptr},
        threshold(problem.dropout * 0x1p32),
        kept_factor(1 / (1 - problem.dropout)) {}

  __device__ int64_t row_number(int batch, int query, int head) const {
    return int64_t{batch} * q.length * heads + head + int64_t{query} * heads;
  }

  // From products to scores, which are -infinity where hidden and past the ends.
  template <bool kTransposed, int kSums>
  __device__ void score(const Patch<kTransposed>& patch, Sums (&scores)[kSums]) const {
    constexpr int kStreamed = kSums * mma::kColumns;
    const int last_query = patch.first_query() + (kTransposed ? kStreamed : mma::kRows) - 1;
    const int last_key = patch.first_key() + (kTransposed ? mma::kRows : kStreamed) - 1;
#pragma unroll
    for (int at = 0; at < 4 * kSums; ++at) scores[at / 4][at % 4] *= scale;
    mask.visit(patch.batch, patch.head, [&](auto term) {
#pragma unroll
      for (int at = 0; at < 4 * kSums; ++at) {
        const int n = at / 4, i = at % 4;
        scores[n][i] +=
            term(min(patch.query(n, i), q.length - 1), min(patch.key(n, i), k.length - 1));
      }
    });
    if (last_query < q.length && last_key < keys_seen_by(patch.first_query())) return;
#pragma unroll
    for (int at = 0; at < 4 * kSums; ++at) {
      const int n = at / 4, i = at % 4, query = patch.query(n, i), key = patch.key(n, i);
      const int seen = query < q.length ? keys_seen_by(query) : 0;
      scores[n][i] = key < seen ? scores[n][i] : -infinity<float>();
    }
  }

  // Bit 4n + i tells whether dropout keeps that element. A random block serves two queries and two
  // keys, each 8 apart, since one lane holds all four whichever way the patch lies.
  template <int kSums, bool kTransposed>
  __device__ uint32_t kept_bits(const Patch<kTransposed>& patch) const {
    uint32_t bits = 0;
#pragma unroll 1
    for (int at = 0; at < kSums; ++at) {
      const int n = at / 2 * 2, i = at % 2;
      const int64_t row =
          (int64_t{patch.batch} * heads + patch.head) * q.length + patch.query(n, i);
      const RandomBlock words = random_block(random, row * k.length + patch.key(n, i));
#pragma unroll
      for (int word = 0; word < kWordsPerRandomBlock; ++word) {
        const int own = kTransposed ? word % 2 : word / 2;
        const int streamed = kTransposed ? word / 2 : word % 2;
        bits |= uint32_t{words[word] >= threshold} << (4 * (n + streamed) + 2 * own + i);
      }
    }
    return bits;
  }

  template <int kSums>
  __device__ void drop(uint32_t kept, Sums (&values)[kSums]) const {
#pragma unroll
    for (int at = 0; at < 4 * kSums; ++at) {
      values[at / 4][at % 4] *= kept >> at & 1 ? kept_factor : 0;
    }
  }
};

// Calls visitor(std::integral_constant) with the narrowest tile that holds the problem's rows.
template <class Visitor>
void dispatch_width(const Attention& problem, Visitor visitor) {
  const int64_t width = std::max(problem.q.shape[3], problem.v.shape[3]);
  if (width <= 32) return visitor(std::integral_constant<int, 32>{});
  if (width <= 64) return visitor(std::integral_constant<int, 64>{});
  visitor(std::integral_constant<int, kWidestTile>{});
}

}  // namespace nvgpu::attending
