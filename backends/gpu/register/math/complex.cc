#include "backends/gpu/register/math/binary_grad.h"
#include "backends/gpu/register/math/retyped.h"
#include "headers/math/complex_kernel.h"
#include "paddle/phi/kernels/angle_grad_kernel.h"
#include "paddle/phi/kernels/angle_kernel.h"
#include "paddle/phi/kernels/atan2_grad_kernel.h"
#include "paddle/phi/kernels/atan2_kernel.h"
#include "paddle/phi/kernels/complex_grad_kernel.h"
#include "paddle/phi/kernels/complex_kernel.h"

namespace nvgpu {
namespace {

constexpr auto Complex = binary<ops::complex>;
constexpr auto Conj = unary<ops::conj>;
constexpr auto Angle = retyping_unary<ops::angle, real_dtype>;
constexpr auto AngleGrad = binary<ops::angle_grad>;
constexpr auto Atan2 = binary<ops::atan2>;
constexpr auto Atan2Grad = binary_grad<ops::atan2_grad>;

void ComplexGrad(Call& call, const Tensor&, const Tensor&, const Tensor& dout, Tensor* dreal,
                 Tensor* dimag) {
  ops::complex_grad(call, view(dout), call.allocate_like_if_wanted(dreal, dout),
                    call.allocate_like_if_wanted(dimag, dout));
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(complex, Complex, kWideFloats) {
  kernel->OutputAt(0).SetDataType(phi::dtype::ToComplex(kernel_key.dtype()));
}
NVGPU_VIEW_KERNEL(complex_grad, ComplexGrad, kWideFloats) {
  kernel->InputAt(2).SetDataType(phi::dtype::ToComplex(kernel_key.dtype()));
}
NVGPU_VIEW_KERNEL(conj, Conj, kInexact, kIndices) {}
NVGPU_VIEW_KERNEL(angle, Angle, kInexact) { nvgpu::output_dtype_varies(kernel); }
NVGPU_VIEW_KERNEL(angle_grad, AngleGrad, kInexact) { nvgpu::input_is_real(kernel_key, kernel, 1); }
NVGPU_VIEW_KERNEL(atan2, Atan2, kFloats, kIndices) { nvgpu::output_dtype_varies(kernel); }
NVGPU_VIEW_KERNEL(atan2_grad, Atan2Grad, kFloats) {}
