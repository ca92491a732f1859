// sources: ignore, since a test builds it as a user would.

#include "paddle/extension.h"

using Tensors = std::vector<paddle::Tensor>;

namespace kernels {

template <class T, int kSide>
__global__ void add_neighbour(const T* x, T* y, int rows, int columns, float weight) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x, other = column + kSide;
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row >= rows || column >= columns) return;
  const float neighbour = other >= 0 && other < columns ? float(x[row * columns + other]) : 0;
  y[row * columns + column] = T(float(x[row * columns + column]) + weight * neighbour);
}

__global__ void count_in(float* total) {
  extern __shared__ float counts[];
  counts[threadIdx.x] = 1;
  __syncthreads();
  atomicAdd(total, counts[blockDim.x - 1 - threadIdx.x]);
}

}  // namespace kernels

template <int kSide>
Tensors with_neighbour(const paddle::Tensor& x, float weight) {
  auto y = paddle::empty(x.shape(), x.dtype(), paddle::GPUPlace());
  const int columns = x.shape().back(), rows = x.numel() / columns;
  const dim3 block(16, 4), grid((columns + 15) / 16, (rows + 3) / 4);
  PD_DISPATCH_FLOATING_AND_HALF_TYPES(x.type(), "with_neighbour", ([&] {
    kernels::add_neighbour<data_t, kSide><<<grid, block, 0, x.stream()>>>(
        x.data<data_t>(), y.data<data_t>(), rows, columns, weight);
  }));
  PADDLE_ENFORCE_GPU_SUCCESS(cudaGetLastError());
  return {y};
}

Tensors smooth_on_gpu(const paddle::Tensor& x, float weight) {
  return with_neighbour<-1>(x, weight);
}

PD_BUILD_GRAD_OP(smooth)
    .Inputs({paddle::Grad("Y")})
    .Outputs({paddle::Grad("X")})
    .Attrs({"weight: float"})
    .SetKernelFn(PD_KERNEL(with_neighbour<1>));

// It names no stream, and counts on the default one keeping in order with Paddle's.
Tensors count_onto(const paddle::Tensor& x) {
  auto total = paddle::experimental::sum(x);
  kernels::count_in<<<3, 64, 64 * sizeof(float)>>>(total.data<float>());
  float read = 0;
  cudaMemcpy(&read, total.data<float>(), sizeof read, cudaMemcpyDeviceToHost);
  return {total + paddle::full({}, read, x.dtype(), x.place())};
}

PD_BUILD_OP(count_onto).Inputs({"X"}).Outputs({"Total"}).SetKernelFn(PD_KERNEL(count_onto));

Tensors stream_of(const paddle::Tensor& x) {
  const auto handle = reinterpret_cast<int64_t>(x.stream());
  return {paddle::full({}, handle, paddle::DataType::INT64, paddle::CPUPlace())};
}

PD_BUILD_OP(stream_of).Inputs({"X"}).Outputs({"Handle"}).SetKernelFn(PD_KERNEL(stream_of));
