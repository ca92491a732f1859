#include "backends/gpu/register/kernel.h"
#include "headers/math/matmul_kernel.h"
#include "headers/tensor/copy_kernel.h"
#include "paddle/phi/kernels/bmm_grad_kernel.h"
#include "paddle/phi/kernels/bmm_kernel.h"
#include "paddle/phi/kernels/matmul_grad_kernel.h"
#include "paddle/phi/kernels/matmul_kernel.h"
#include "paddle/phi/kernels/mv_grad_kernel.h"
#include "paddle/phi/kernels/mv_kernel.h"

// Paddle's headers for these two need Eigen, which its wheel does not ship.
namespace phi {
template <class T, class Context>
void LinearV2Kernel(const Context&, const DenseTensor&, const DenseTensor&, const DenseTensor&,
                    bool, DenseTensor*);
template <class T, class Context>
void LinearV2GradKernel(const Context&, const DenseTensor&, const DenseTensor&, const DenseTensor&,
                        const DenseTensor&, bool, DenseTensor*, DenseTensor*, DenseTensor*);
}  // namespace phi

namespace nvgpu {
namespace {

void Matmul(Call& call, const Tensor& x, const Tensor& y, bool transpose_x, bool transpose_y,
            Tensor* out) {
  const View a = view(x), b = view(y);
  // The shape that Paddle infers is wrong when both inputs broadcast.
  const Dims shape = ops::matmul_shape(a, b, transpose_x, transpose_y);
  ops::matmul(call, a, b, transpose_x, transpose_y, call.allocate(out, shape));
}

void MatmulGrad(Call& call, const Tensor& x, const Tensor& y, const Tensor& dout, bool transpose_x,
                bool transpose_y, Tensor* dx, Tensor* dy) {
  ops::matmul_grad(call, view(x), view(y), view(dout), transpose_x, transpose_y,
                   call.allocate_if_wanted(dx), call.allocate_if_wanted(dy));
}

void Bmm(Call& call, const Tensor& x, const Tensor& y, Tensor* out) {
  Matmul(call, x, y, false, false, out);
}
void BmmGrad(Call& call, const Tensor& x, const Tensor& y, const Tensor& dout, Tensor* dx,
             Tensor* dy) {
  MatmulGrad(call, x, y, dout, false, false, dx, dy);
}
constexpr auto Mv = Bmm;
constexpr auto MvGrad = BmmGrad;

void LinearV2(Call& call, const Tensor& x, const Tensor& weight, const Tensor& bias,
              bool transpose_weight, Tensor* out) {
  ops::linear(call, view(x), view(weight), view(bias), transpose_weight, call.allocate(out));
}

void LinearV2Grad(Call& call, const Tensor& x, const Tensor& weight, const Tensor&,
                  const Tensor& dout, bool transpose_weight, Tensor* dx, Tensor* dweight,
                  Tensor* dbias) {
  // First, while the op that produced `dout` has left it in the cache.
  if (dbias) ops::expand_grad(call, view(dout), call.allocate(dbias));
  MatmulGrad(call, x, weight, dout, false, transpose_weight, dx, dweight);
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(matmul, Matmul, NVGPU_INEXACT, NVGPU_INDICES) {}
NVGPU_VIEW_KERNEL(matmul_grad, MatmulGrad, NVGPU_INEXACT) {}
NVGPU_VIEW_KERNEL(bmm, Bmm, NVGPU_INEXACT) {}
NVGPU_VIEW_KERNEL(bmm_grad, BmmGrad, NVGPU_INEXACT) {}
NVGPU_VIEW_KERNEL(mv, Mv, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(mv_grad, MvGrad, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(linear_v2, LinearV2, NVGPU_FLOATS) {}
NVGPU_VIEW_KERNEL(linear_v2_grad, LinearV2Grad, NVGPU_FLOATS) {}
