#include "kernels/primitives/copy.h"
#include "kernels/primitives/tensor_batch.cuh"

namespace nvgpu {
namespace {

struct CopyFloats {
  using Value = float;
  static constexpr Use kUses[] = {Use::kWrite, Use::kRead};

  __device__ bool prepare() { return true; }
  __device__ void operator()(float& target, float source) const { target = source; }
};

bool is_dense_float(const View& view) {
  return compute_dtype(view.dtype) == DType::kFloat32 && is_floating(view.dtype) && view.is_dense();
}

}  // namespace

void copy_each(Context& ctx, const std::vector<View>& sources, const std::vector<View>& targets) {
  TensorBatch<CopyFloats> batch(ctx);
  for (size_t i = 0; i < sources.size(); ++i) {
    const View &source = sources[i], &target = targets[i];
    if (sources.size() > 1 && source.shape == target.shape && is_dense_float(source) &&
        is_dense_float(target)) {
      batch.add({}, {&target, &source});
    } else {
      copy(ctx, source, target);
    }
  }
  batch.flush();
}

}  // namespace nvgpu
