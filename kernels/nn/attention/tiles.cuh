#pragma once

// Rows of attention's tensors in shared memory, and their products on the tensor cores.

#include "kernels/nn/attention/operands.cuh"
#include "kernels/primitives/tensor_cores.cuh"

namespace nvgpu::attending {

using mma::member, mma::quad, mma::Sums;

constexpr int kTileWarps = 4, kTileThreads = kTileWarps * kWarpSize;
constexpr int kOwnRows = kTileWarps * mma::kRows, kWidestTile = 128;

// A lane's element `i` of the n-th Sums lies in this row of its warp's, and in this column.
__device__ inline int row_of(int i) { return quad() + i / 2 * 8; }
__device__ inline int column_of(int n, int i) { return n * mma::kColumns + 2 * member() + i % 2; }

// Zeros unless it exists. The copy goes on in the background, until await_tiles.
template <class T>
__device__ void fetch_pack(T* target, const T* source, bool exists) {
#if __CUDA_ARCH__ >= 800
  const auto address = static_cast<uint32_t>(__cvta_generic_to_shared(target));
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(source),
               "r"(exists ? kPackBytes : 0)
               : "memory");
#else
  constexpr int N = kLanesOf<T>;
  store_pack(target, exists ? load_pack<N>(source) : Pack<T, N>{});
#endif
}

template <class T>
__device__ uint32_t paired(float low, float high) {
#if __CUDA_ARCH__ >= 800
  uint32_t pair;
  if constexpr (std::is_same_v<T, float16>) {
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  } else {
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  }
  return pair;
#else
  return bit_cast<uint32_t>(Pack<T, 2>{{convert<T>(low), convert<T>(high)}});
#endif
}

// Two neighbouring Sums as the left factor of another product.
template <class T>
__device__ mma::Words<4> as_factor(const Sums& x, const Sums& y) {
  return {
      {paired<T>(x[0], x[1]), paired<T>(x[2], x[3]), paired<T>(y[0], y[1]), paired<T>(y[2], y[3])}};
}

// Filled up with zeros.
template <class T, int kWidth>
class SharedRows {
 public:
  // One pack of padding keeps every access below clear of bank conflicts.
  static constexpr int kPitch = kWidth + kLanesOf<T>;
  using Wide = Sums[kWidth / mma::kColumns];

  __device__ SharedRows(T* data, int first_row) : data_(data + first_row * kPitch) {}

  // The padding, which is free for a note on the row.
  template <class Note>
  __device__ Note& margin(int row) const {
    static_assert(sizeof(Note) <= kPackBytes);
    return *reinterpret_cast<Note*>(data_ + row * kPitch + kWidth);
  }

  template <int kRows>
  __device__ void fetch(const Rows<T>& rows, int batch, int first, int head) const {
    constexpr int N = kLanesOf<T>, kPacks = kWidth / N, kRowsPerPass = kTileThreads / kPacks;
    const int column = threadIdx.x % kPacks * N, top = threadIdx.x / kPacks;
    const int rows_left = column < rows.width ? rows.present(batch) - first - top : 0;
    const T* source = rows.at(batch, first + top, head) + column;
#pragma unroll
    for (int row = 0; row < kRows; row += kRowsPerPass) {
      fetch_pack(data_ + (top + row) * kPitch + column, source, row < rows_left);
      source += kRowsPerPass * rows.position_stride;
    }
  }

 protected:
  T* data_;
};

// Of a half type.
template <class T, int kWidth>
class Tile : public SharedRows<T, kWidth> {
  using Base = SharedRows<T, kWidth>;

 public:
  using Base::Base;
  using typename Base::Wide;
  __device__ Tile from_row(int row) const { return {this->data_, row}; }

  // out[r, s] += (row r of this tile) . (row s of the other)
  template <int kSums>
  __device__ void add_row_products(const Tile& other, Sums (&out)[kSums]) const {
#pragma unroll
    for (int column = 0; column < kWidth; column += 16) {
      const mma::Words<4> a = square<false>(0, column);
#pragma unroll
      for (int n = 0; n < kSums; n += 2) {
        const mma::Words<4> b = other.template square<false>(n * mma::kColumns, column);
        mma::multiply_add<T>(out[n], a, {{b[0], b[2]}});
        mma::multiply_add<T>(out[n + 1], a, {{b[1], b[3]}});
      }
    }
  }

  // out[r] += the sum over s of weights[r, s] * (row s)
  template <int kSums>
  __device__ void add_weighted_rows(const Sums (&weights)[kSums], Wide& out) const {
#pragma unroll
    for (int n = 0; n < kSums; n += 2) {
      const mma::Words<4> a = as_factor<T>(weights[n], weights[n + 1]);
#pragma unroll
      for (int at = 0; at < kWidth / mma::kColumns; at += 2) {
        const mma::Words<4> b = square<true>(n * mma::kColumns, at * mma::kColumns);
        mma::multiply_add<T>(out[at], a, {{b[0], b[1]}});
        mma::multiply_add<T>(out[at + 1], a, {{b[2], b[3]}});
      }
    }
  }

  // Writes a warp's rows, each times its factor.
  __device__ static void store(const Wide& sums, const float (&factors)[2], const Rows<T>& rows,
                               int batch, int first, int head) {
#pragma unroll
    for (int i = 0; i < 4; i += 2) {
      if (first + row_of(i) >= rows.length) continue;
      T* const row = rows.at(batch, first + row_of(i), head);
#pragma unroll
      for (int n = 0; n < kWidth / mma::kColumns; ++n) {
        if (n * mma::kColumns >= rows.width) break;
        const uint32_t pair =
            paired<T>(sums[n][i] * factors[i / 2], sums[n][i + 1] * factors[i / 2]);
        store_pack(row + column_of(n, i), bit_cast<Pack<T, 2>>(pair));
      }
    }
  }

 private:
  // A lane's words of the four quarters of 16 x 16 elements, taken column by column. Each word
  // holds the elements [quad, 2 member] and [quad, 2 member + 1] of its quarter, or of its
  // transpose.
  template <bool kTransposed>
  __device__ mma::Words<4> square(int row, int column) const {
    const T* const corner = this->data_ + row * Base::kPitch + column;
    mma::Words<4> words;
#if __CUDA_ARCH__ >= 750
    const int lane = threadIdx.x % kWarpSize;
    const auto address = static_cast<uint32_t>(
        __cvta_generic_to_shared(corner + lane % 16 * Base::kPitch + lane / 16 * 8));
#define NVGPU_LOAD_MATRICES(order)                                                         \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" order ".shared.b16 {%0, %1, %2, %3}, [%4];" \
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])            \
               : "r"(address))
    if constexpr (kTransposed) NVGPU_LOAD_MATRICES(".trans");
    if constexpr (!kTransposed) NVGPU_LOAD_MATRICES("");
#undef NVGPU_LOAD_MATRICES
#else
    const int across = kTransposed ? Base::kPitch : 1, down = kTransposed ? 1 : Base::kPitch;
    for (int i = 0; i < 4; ++i) {
      const T* const first =
          corner + i % 2 * 8 * Base::kPitch + i / 2 * 8 + quad() * down + 2 * member() * across;
      words[i] = bit_cast<uint32_t>(Pack<T, 2>{{first[0], first[across]}});
    }
#endif
    return words;
  }
};

// The same at float32's accuracy.
template <int kWidth>
class Tile<float, kWidth> : public SharedRows<float, kWidth> {
  using Base = SharedRows<float, kWidth>;

 public:
  using Base::Base;
  using typename Base::Wide;
  __device__ Tile from_row(int row) const { return {this->data_, row}; }

  template <int kSums>
  __device__ void add_row_products(const Tile& other, Sums (&out)[kSums]) const {
#pragma unroll 2
    for (int step = 0; step < kWidth / 16; ++step) {
      const int column = step / 2 * 32 + 8 * member() + step % 2 * 4;
      const auto top = pack(quad(), column), low = pack(quad() + 8, column);
      const auto a = split({top[0], low[0], top[1], low[1], top[2], low[2], top[3], low[3]});
#pragma unroll
      for (int n = 0; n < kSums; n += 4) {
        mma::Split<2> b[4];
#pragma unroll
        for (int j = 0; j < 4; ++j) {
          b[j] = split(other.pack((n + j) * mma::kColumns + quad(), column).values);
        }
        multiply_add(out + n, a, b);
      }
    }
  }

  // The columns come in the order of `store`.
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
        for (int j = 0; j < 4; ++j) b[j] = split({rows[0][j], rows[1][j], rows[2][j], rows[3][j]});
        multiply_add(out + 4 * span, a, b);
      }
    }
  }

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
    return load_pack<4>(this->data_ + row * Base::kPitch + column);
  }

  // An infinity must go into the low part alone. In the high one it would meet the other factor's
  // low part, which may be 0 or of either sign, and give NaN.
  template <int N>
  __device__ static mma::Split<N / 2> split(const float (&values)[N]) {
    constexpr float kLargestHigh = 0x1p100f;
    float bounded[N];
#pragma unroll
    for (int i = 0; i < N; ++i) {
#if __CUDA_ARCH__ >= 860
      asm("min.xorsign.abs.f32 %0, %1, %2;" : "=f"(bounded[i]) : "f"(values[i]), "f"(kLargestHigh));
#else
      bounded[i] = fmaxf(fminf(values[i], kLargestHigh), -kLargestHigh);
#endif
    }
    mma::Split<N / 2> parts = mma::split(bounded);
#pragma unroll
    for (int i = 0; i < N; ++i) {
      const int step = i / (N / 2), word = i % (N / 2);
      parts.low[step][word] =
          bit_cast<uint32_t>(values[i] - bit_cast<float>(parts.high[step][word]));
    }
    return parts;
  }
};

// Also tells each warp that the others have finished with the tiles that they were reading.
__device__ inline void await_tiles() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  __syncthreads();
}

}  // namespace nvgpu::attending
