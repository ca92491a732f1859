// QR by Householder reflections. A block takes a matrix, and each warp some of its columns.

#include "kernels/device/group.cuh"
#include "kernels/linalg/small_matrices/stack.cuh"
#include "kernels/primitives/launch.cuh"

namespace nvgpu::small_matrices {
namespace {

// With fewer, the warps would mostly wait for the one that finds the next reflection.
constexpr int kColumnsPerWarp = 4;

// Each lane keeps to its own rows of a column, and so needs no barrier to see what it wrote.
__device__ int64_t own_row_from(int64_t row) {
  return row + ((threadIdx.x - row) & (kWarpSize - 1));
}

// Finds the reflection I - tau v v^H whose adjoint clears `x` below row k. v[k] is 1, and the rest
// of v replaces what is cleared.
template <class T>
__device__ T make_reflection(T* x, int64_t k, int64_t rows) {
  using R = Real<T>;
  const T head = x[k];
  R largest = 0, squares = 0;
  for (int64_t i = own_row_from(k + 1); i < rows; i += kWarpSize) {
    largest = maximum(largest, rough_size(x[i]));
  }
  largest = warp_reduce(largest, kWarpSize, Larger{});
  if (largest == 0 && imaginary_part(head) == 0) return T(0);

  largest = maximum(largest, rough_size(head));
  for (int64_t i = own_row_from(k); i < rows; i += kWarpSize) {
    squares += squared_size(x[i] / largest);
  }
  const R length = largest * sqrt(warp_reduce(squares, kWarpSize, Plus{}));
  const T image(-copysign(length, real_part(head)));
  __syncwarp();  // every lane has read the head
  for (int64_t i = own_row_from(k); i < rows; i += kWarpSize) {
    x[i] = i == k ? image : x[i] / (head - image);
  }
  return (image - head) / image;
}

template <class T>
__device__ void reflect(const T* v, T tau, int64_t k, int64_t rows, T* x) {
  T share(0);
  for (int64_t i = own_row_from(k); i < rows; i += kWarpSize) {
    share += i == k ? x[i] : conjugate(v[i]) * x[i];
  }
  share = tau * warp_reduce(share, kWarpSize, Plus{});
  for (int64_t i = own_row_from(k); i < rows; i += kWarpSize) {
    x[i] = x[i] - (i == k ? share : v[i] * share);
  }
}

template <class T>
__global__ void __launch_bounds__(kMostThreads) qr_kernel(Stack<T> as, T* taus, Stack<T> qs) {
  const Stack<T> a = as.matrix(blockIdx.x), q = qs.matrix(blockIdx.x);
  const int64_t steps = min(a.rows, a.columns);
  const int warp = threadIdx.x / kWarpSize, warps = blockDim.x / kWarpSize;
  T* const tau = taus + blockIdx.x * steps;
  for (int64_t k = 0; k < steps; ++k) {
    if (warp == 0) {
      const T found = make_reflection(a.column(k), k, a.rows);
      if (threadIdx.x == 0) tau[k] = found;
    }
    __syncthreads();
    for (int64_t j = k + 1 + warp; j < a.columns; j += warps) {
      reflect(a.column(k), conjugate(tau[k]), k, a.rows, a.column(j));
    }
    __syncthreads();
  }
  for (int64_t j = warp; j < q.columns; j += warps) {
    for (int64_t i = own_row_from(0); i < a.rows; i += kWarpSize) q(i, j) = T(i == j);
    for (int64_t k = min(j, steps - 1); k >= 0; --k) {
      reflect(a.column(k), tau[k], k, a.rows, q.column(j));
    }
  }
}

}  // namespace

void qr(Context& ctx, const View& a, const View& q) {
  const View tau = ctx.scratch(a.dtype, {a.shape[0], std::min(a.shape[1], a.shape[2])});
  const int threads =
      block_size_for(kWarpSize * ceil_div(std::max(a.shape[2], q.shape[2]), kColumnsPerWarp));
  dispatch<Factorable>(a.dtype, [&](auto zero) {
    using T = decltype(zero);
    launch(ctx, qr_kernel<T>, {a.shape[0], threads}, Stack<T>(a), tau.as<T>(), Stack<T>(q));
  });
}

}  // namespace nvgpu::small_matrices
