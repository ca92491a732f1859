// The kernels as a library of their own. A Context is all that an op needs from a framework.

#include <cmath>
#include <cstdio>
#include <vector>

#include "headers/nn/softmax_kernel.h"
#include "kernels/primitives/base/cuda_status.h"

using namespace nvgpu;

class PlainContext final : public Context {
 public:
  PlainContext() {
    cudaDeviceProp properties;
    check_cuda(cudaGetDeviceProperties(&properties, device), "describe the GPU");
    sm_count = properties.multiProcessorCount;
    stream = cudaStreamPerThread;
  }
  ~PlainContext() {
    for (void* block : blocks_) cudaFree(block);
  }

  void* scratch_bytes(size_t size) override {
    check_cuda(cudaMalloc(&blocks_.emplace_back(), size), "allocate memory");
    return blocks_.back();
  }

 private:
  std::vector<void*> blocks_;
};

int main() {
  PlainContext ctx;
  float values[] = {0, std::log(3.0f)};
  const View x = View::dense(ctx.upload(values, sizeof values), DType::kFloat32, {2});
  const View out = ctx.scratch(x.dtype, x.shape);
  ops::softmax(ctx, x, 0, out);
  ctx.download(values, out.data, sizeof values);
  std::printf("softmax(0, log 3) = %.2f, %.2f\n", values[0], values[1]);
  return std::abs(values[0] - 0.25f) < 1e-6f && std::abs(values[1] - 0.75f) < 1e-6f ? 0 : 1;
}
