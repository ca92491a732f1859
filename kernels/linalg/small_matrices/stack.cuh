#pragma once

// What the factorisations of small matrices share.

#include <algorithm>

#include "kernels/device/numbers/math.cuh"
#include "kernels/device/sizes.h"
#include "kernels/linalg/small_matrices/paths.h"
#include "kernels/primitives/dispatch.cuh"

namespace nvgpu::small_matrices {

using Factorable = Join<WideFloats, Complexes>;

// Leaves each thread the registers for complex128.
constexpr int kMostThreads = 512;

inline int block_size_for(int64_t threads) {
  return std::min<int64_t>(round_up(threads, kWarpSize), kMostThreads);
}

template <class T>
__device__ Real<T> real_part(T x) {
  return convert<Real<T>>(x);
}
template <class T>
__device__ Real<T> imaginary_part([[maybe_unused]] T x) {
  if constexpr (kIsComplex<T>) return x.im;
  return 0;
}
template <class T>
__device__ Real<T> squared_size(T x) {
  return real_part(x * conjugate(x));
}
// What LAPACK compares pivots by.
template <class T>
__device__ Real<T> rough_size(T x) {
  return fabs(real_part(x)) + fabs(imaginary_part(x));
}

// A view [batch, rows, columns], for the device.
template <class T>
struct Stack {
  explicit Stack(const View& view)
      : data(view.as<T>()),
        rows(view.shape[1]),
        columns(view.shape[2]),
        batch_stride(view.strides[0]),
        row_stride(view.strides[1]),
        column_stride(view.strides[2]) {}

  __device__ Stack matrix(int64_t position) const {
    Stack one = *this;
    one.data += position * batch_stride;
    return one;
  }
  __device__ T& operator()(int64_t row, int64_t column) const {
    return data[row * row_stride + column * column_stride];
  }
  __device__ T* column(int64_t position) const { return data + position * column_stride; }

  T* data;
  int64_t rows, columns, batch_stride, row_stride, column_stride;
};

}  // namespace nvgpu::small_matrices
