#include "backends/gpu/register/kernel.h"
#include "headers/indexing/segment_pool_kernel.h"
#include "kernels/primitives/copy.h"
#include "paddle/phi/kernels/segment_pool_grad_kernel.h"
#include "paddle/phi/kernels/segment_pool_kernel.h"

namespace nvgpu {
namespace {

void SegmentPool(Call& call, const Tensor& x, const Tensor& ids, const std::string& pooling,
                 Tensor* out, Tensor* sizes) {
  require(x.dims().size() > 0 && ids.numel() == x.dims()[0], "segment ids of shape ", shape_of(ids),
          " do not name each row of shape ", shape_of(x));
  ops::segment_pool(call, view(x), view(ids), pooling_named(pooling), call.allocate_later(out));
  if (!sizes) return;
  const bool are_wanted = pooling_named(pooling) == SegmentPooling::kMean;
  const View counts =
      call.allocate(sizes, {are_wanted ? out->dims()[0] : 0, 1}, dtype_of(x.dtype()));
  if (counts.empty()) return;
  const View ones = constant(call, 1, counts.dtype).broadcast_to({ids.numel(), 1});
  ops::pool_by_id(call, densified(call, ones), view(ids), SegmentPooling::kSum, counts);
}

void SegmentPoolGrad(Call& call, const Tensor& x, const Tensor& ids, const Tensor& out,
                     const OptionalTensor&, const Tensor& dout, const std::string& pooling,
                     Tensor* dx) {
  const View incoming = view(dout);
  ops::segment_pool_grad(call, view(x), view(ids), view(out), incoming, pooling_named(pooling),
                         call.allocate(dx, shape_of(x)));
}

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(segment_pool, SegmentPool, kFloats, kIndices) {}
NVGPU_KERNEL(segment_pool_grad, SegmentPoolGrad, kFloats, kIndices) {}
