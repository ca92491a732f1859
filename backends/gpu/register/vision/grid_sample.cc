#include "backends/gpu/register/nn/channels.h"
#include "headers/vision/grid_sample_kernel.h"
#include "paddle/phi/kernels/affine_grid_grad_kernel.h"
#include "paddle/phi/kernels/affine_grid_kernel.h"
#include "paddle/phi/kernels/grid_sample_grad_kernel.h"
#include "paddle/phi/kernels/grid_sample_kernel.h"

namespace nvgpu {
namespace {

GridSampling sampling(const std::string& mode, const std::string& padding, bool align_corners) {
  require(mode == "bilinear" || mode == "nearest", "mode must be bilinear or nearest, not ", mode);
  require(padding == "zeros" || padding == "border" || padding == "reflection",
          "padding_mode must be zeros, border or reflection, not ", padding);
  return {mode == "nearest",
          padding == "zeros"    ? GridSampling::kZeros
          : padding == "border" ? GridSampling::kBorder
                                : GridSampling::kReflection,
          align_corners};
}

void GridSample(Call& call, const Tensor& x, const Tensor& grid, const std::string& mode,
                const std::string& padding, bool align_corners, Tensor* out) {
  const View input = view(x), points = view(grid);
  const int rank = input.rank();
  require((rank == 4 || rank == 5) && points.rank() == rank && points.shape[0] == input.shape[0] &&
              points.shape.back() == rank - 2,
          "a grid of shape ", points.shape, " does not fit x of shape ", input.shape);
  ops::grid_sample(call, input, points, sampling(mode, padding, align_corners),
                   allocate_ordered(call, out, input));
}

void GridSampleGrad(Call& call, const Tensor& x, const Tensor& grid, const Tensor& dout,
                    const std::string& mode, const std::string& padding, bool align_corners,
                    Tensor* dx, Tensor* dgrid) {
  const View input = view(x);
  ops::grid_sample_grad(call, input, view(grid), view(dout), sampling(mode, padding, align_corners),
                        dx ? OptionalView(allocate_ordered(call, dx, input)) : std::nullopt,
                        call.allocate_if_wanted(dgrid));
}

void AffineGrid(Call& call, const Tensor& theta, const phi::IntArray& image_shape,
                bool align_corners, Tensor* out) {
  const View matrices = view(theta);
  const Dims images = dims(image_shape);
  const int rank = images.size() - 2;
  require((rank == 2 || rank == 3) && matrices.rank() == 3 && matrices.shape[1] == rank &&
              matrices.shape[2] == rank + 1,
          "theta of shape ", matrices.shape, " does not fit out_shape ", images);
  const Dims shape = join(join({matrices.shape[0]}, images.range(2, rank + 2)), {rank});
  ops::affine_grid(call, matrices, align_corners, call.allocate(out, shape));
}

void AffineGridGrad(Call& call, const Tensor& dout, const phi::IntArray&, bool align_corners,
                    Tensor* dtheta) {
  const View incoming = view(dout);
  const int64_t rank = incoming.shape.back();
  ops::affine_grid_grad(call, incoming, align_corners,
                        call.allocate(dtheta, {incoming.shape[0], rank, rank + 1}, incoming.dtype));
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(grid_sample, GridSample, kFloats) {}
NVGPU_VIEW_KERNEL(grid_sample_grad, GridSampleGrad, kFloats) {}
NVGPU_KERNEL(affine_grid, AffineGrid, kFloats) {}
NVGPU_KERNEL(affine_grid_grad, AffineGridGrad, kFloats) {}
