#pragma once

// 64 rows of a half type in shared memory, laid out for Hopper's wgmma, and their products. A group
// of four warps multiplies together, and each warp's Sums are as in
// kernels/device/tensor_cores.cuh.

#include "kernels/nn/attention/tiles.cuh"

#if defined(NVGPU_EMULATOR) || defined(__CUDA_ARCH_FEAT_SM90_ALL) || !defined(__CUDA_ARCH__)
#define NVGPU_HAS_WARP_GROUPS
#endif

namespace nvgpu::attending::hopper {

constexpr int kGroupThreads = 4 * kWarpSize, kSide = 64, kSums = kSide / mma::kColumns;
constexpr int kTileAlignment = 1024;
using Square = Sums[kSums];

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#define NVGPU_FOUR(x) "+f"(x[0]), "+f"(x[1]), "+f"(x[2]), "+f"(x[3])
#define NVGPU_SQUARE(x)                                                                     \
  NVGPU_FOUR(x[0]), NVGPU_FOUR(x[1]), NVGPU_FOUR(x[2]), NVGPU_FOUR(x[3]), NVGPU_FOUR(x[4]), \
      NVGPU_FOUR(x[5]), NVGPU_FOUR(x[6]), NVGPU_FOUR(x[7])
#define NVGPU_WGMMA(type)                                                                       \
  "wgmma.mma_async.sync.aligned.m64n64k16.f32." type "." type                                   \
  " {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19," \
  " %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31},"

// Both factors lie along the inner axis. `kAdds` is false for the first step of a product.
template <class T, bool kAdds>
__device__ void multiply(Sums* sums, uint64_t a, uint64_t b) {
  if constexpr (std::is_same_v<T, float16>) {
    asm volatile(NVGPU_WGMMA("f16") " %32, %33, %34, 1, 1, 0, 0;"
                 : NVGPU_SQUARE(sums)
                 : "l"(a), "l"(b), "n"(int{kAdds}));
  } else {
    asm volatile(NVGPU_WGMMA("bf16") " %32, %33, %34, 1, 1, 0, 0;"
                 : NVGPU_SQUARE(sums)
                 : "l"(a), "l"(b), "n"(int{kAdds}));
  }
}

// `b` lies across the inner axis.
template <class T>
__device__ void multiply_add(Sums* sums, const mma::Words<4>& a, uint64_t b) {
  if constexpr (std::is_same_v<T, float16>) {
    asm volatile(NVGPU_WGMMA("f16") " {%32, %33, %34, %35}, %36, 1, 1, 1, 1;"
                 : NVGPU_SQUARE(sums)
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b));
  } else {
    asm volatile(NVGPU_WGMMA("bf16") " {%32, %33, %34, %35}, %36, 1, 1, 1, 1;"
                 : NVGPU_SQUARE(sums)
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b));
  }
}

// Keeps the compiler from moving the use of registers across the start or the end of a product.
template <int N>
__device__ void pin(Sums (&sums)[N]) {
#pragma unroll
  for (Sums& each : sums) asm volatile("" : NVGPU_FOUR(each)::"memory");
}
template <int N>
__device__ void pin(mma::Words<4> (&words)[N]) {
#pragma unroll
  for (int i = 0; i < 4 * N; ++i) asm volatile("" : "+r"(words[i / 4][i % 4])::"memory");
}
#undef NVGPU_WGMMA
#undef NVGPU_SQUARE
#undef NVGPU_FOUR
#endif

// Products run in the background from the first of these to the last, which both name all the
// registers that they use.
template <class... Registers>
__device__ void begin_products([[maybe_unused]] Registers&... registers) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  (pin(registers), ...);
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#endif
}
__device__ inline void commit_products() {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
#endif
}
template <class... Registers>
__device__ void await_products([[maybe_unused]] Registers&... registers) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
  (pin(registers), ...);
#endif
}

// wgmma reads shared memory by another way than threads write it.
__device__ inline void await_fetches() {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  asm volatile("cp.async.wait_all;\nfence.proxy.async.shared::cta;" ::: "memory");
#endif
  __syncthreads();
}

template <class T>
struct Weights {
  mma::Words<4> steps[kSums / 2];

  __device__ explicit Weights(const Square& values) {
#pragma unroll
    for (int n = 0; n < kSums; n += 2) steps[n / 2] = as_factor<T>(values[n], values[n + 1]);
  }
};

// Panels of 64 columns follow each other. In each, row r has its pack p at place p xor (r mod 8).
template <class T, int kWidth>
class Swizzled {
  static constexpr int N = kLanesOf<T>, kDepth = 16;

 public:
  static constexpr int kBytes = kSide * kWidth * sizeof(T);
  using Wide = Sums[kWidth / mma::kColumns];

  // The n-th of those in the block's dynamic shared memory.
  __device__ explicit Swizzled(int n) {
    char* const start = dynamic_shared<char>();
#ifdef __CUDA_ARCH__  // by this address, the compiler still knows the memory to be shared
    const uint32_t address = __cvta_generic_to_shared(start);
#else
    const uint32_t address = reinterpret_cast<uintptr_t>(start);
#endif
    data_ = reinterpret_cast<T*>(start + (-address & (kTileAlignment - 1)) + n * kBytes);
  }
  __device__ T* data() const { return data_; }

  // By `kThreads` neighbouring threads. Rows from `end` on become zeros.
  template <int kThreads>
  __device__ void fetch(const Rows<T>& rows, int batch, int first, int end, int head) const {
    constexpr int kPacks = kWidth / N, kRowsPerPass = kThreads / kPacks;
    const int column = threadIdx.x % kPacks * N, top = threadIdx.x % kThreads / kPacks;
    const int rows_left = column < rows.width ? end - first - top : 0;
    const T* source = rows.at(batch, first + top, head) + column;
    T* const target = at(top, column);
    const int64_t step = kRowsPerPass * rows.position_stride;
    if (rows_left + top >= kSide) {  // spares most tiles a test for each row
#pragma unroll
      for (int row = 0; row < kSide; row += kRowsPerPass, source += step)
        fetch_pack(target + row * kSide, source, true);
      return;
    }
#pragma unroll 1
    for (int row = 0; row < kSide; row += kRowsPerPass, source += step)
      fetch_pack(target + row * kSide, source, row < rows_left);
  }

  // out[r, s] = (row r of this tile) . (row s of the other)
  __device__ void row_products(const Swizzled& other, Square& out) const {
#pragma unroll
    for (int column = 0; column < kWidth; column += kDepth) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
      const uint64_t a = descriptor(0, column), b = other.descriptor(0, column);
      column == 0 ? multiply<T, false>(out, a, b) : multiply<T, true>(out, a, b);
#else
      const int row = threadIdx.x % kGroupThreads / kWarpSize * mma::kRows + quad(),
                own = column + 2 * member();
      const mma::Words<4> a{
          {along(row, own), along(row + 8, own), along(row, own + 8), along(row + 8, own + 8)}};
      for (int n = 0; n < kSums; ++n) {
        if (column == 0) out[n] = {};
        const int across = n * mma::kColumns + quad();
        mma::multiply_add<T>(out[n], a, {{other.along(across, own), other.along(across, own + 8)}});
      }
#endif
    }
  }

  // out[r] += the sum over s of weights[r, s] * (row s)
  __device__ void add_weighted_rows(const Weights<T>& weights, Wide& out) const {
#pragma unroll
    for (int row = 0; row < kSide; row += kDepth) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#pragma unroll
      for (int panel = 0; panel < kWidth / kSide; ++panel) {
        multiply_add<T>(out + panel * kSums, weights.steps[row / kDepth],
                        descriptor(row, panel * kSide));
      }
#else
      for (int n = 0; n < kWidth / mma::kColumns; ++n) {
        const int own = row + 2 * member(), column = n * mma::kColumns + quad();
        mma::multiply_add<T>(out[n], weights.steps[row / kDepth],
                             {{down(own, column), down(own + 8, column)}});
      }
#endif
    }
  }

 private:
  __device__ T* at(int row, int column) const {
    return data_ + (column / kSide * kSide + row) * kSide + (column % kSide ^ row % 8 * N);
  }

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  // Of the part that starts there. Addresses count packs.
  __device__ uint64_t descriptor(int row, int column) const {
    constexpr uint64_t kEightRows = 8 * kSide / N, kSwizzles128Bytes = 1;
    constexpr uint64_t kLayout = kEightRows << 16 | kEightRows << 32 | kSwizzles128Bytes << 62;
    const uint32_t start =
        static_cast<uint32_t>(__cvta_generic_to_shared(data_)) % (1 << 18) / kPackBytes;
    return kLayout | (start + ((column / kSide * kSide + row) * kSide + column % kSide) / N);
  }
#else
  __device__ uint32_t along(int row, int column) const {
    return bit_cast<uint32_t>(load_pack<2>(at(row, column)));
  }
  __device__ uint32_t down(int row, int column) const {
    return bit_cast<uint32_t>(Pack<T, 2>{{*at(row, column), *at(row + 1, column)}});
  }
#endif

  T* data_;
};

}  // namespace nvgpu::attending::hopper
