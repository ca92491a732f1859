#include "headers/math/arithmetic_kernel.h"
#include "headers/math/sum_kernel.h"
#include "headers/tensor/accuracy_kernel.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/map.cuh"

namespace nvgpu {
namespace {

struct IsLabel {
  __device__ bool operator()(int64_t index, int64_t label) const { return index == label; }
};

}  // namespace

void ops::accuracy(Context& ctx, const View& indices, const View& label, const View& share,
                   const View& correct, const View& total) {
  const int64_t rows = indices.shape[0];
  const View matches = ctx.scratch(DType::kBool, indices.shape);
  map_as<bool, int64_t, int64_t>(ctx, IsLabel{}, matches, converted(ctx, indices, DType::kInt64),
                                 converted(ctx, reshaped(ctx, label, {rows, 1}), DType::kInt64));
  const View hits = ctx.scratch(DType::kBool, {rows, 1});
  any(ctx, matches, hits);
  sum(ctx, hits, correct.reshape({1, 1}));
  fill(ctx, rows, total);
  div_scale(ctx, converted(ctx, correct, share.dtype), rows > 0 ? rows : 1, share);
}

}  // namespace nvgpu
