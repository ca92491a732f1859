#include "backends/gpu/register/elementwise.h"
#include "headers/math/special_kernel.h"
#include "paddle/phi/kernels/digamma_grad_kernel.h"
#include "paddle/phi/kernels/digamma_kernel.h"
#include "paddle/phi/kernels/erf_grad_kernel.h"
#include "paddle/phi/kernels/erf_kernel.h"
#include "paddle/phi/kernels/erfinv_grad_kernel.h"
#include "paddle/phi/kernels/erfinv_kernel.h"
#include "paddle/phi/kernels/gammaln_grad_kernel.h"
#include "paddle/phi/kernels/gammaln_kernel.h"
#include "paddle/phi/kernels/i0_grad_kernel.h"
#include "paddle/phi/kernels/i0_kernel.h"
#include "paddle/phi/kernels/i0e_grad_kernel.h"
#include "paddle/phi/kernels/i0e_kernel.h"
#include "paddle/phi/kernels/i1_grad_kernel.h"
#include "paddle/phi/kernels/i1_kernel.h"
#include "paddle/phi/kernels/i1e_grad_kernel.h"
#include "paddle/phi/kernels/i1e_kernel.h"
#include "paddle/phi/kernels/lgamma_grad_kernel.h"
#include "paddle/phi/kernels/lgamma_kernel.h"
#include "paddle/phi/kernels/polygamma_grad_kernel.h"
#include "paddle/phi/kernels/polygamma_kernel.h"

namespace nvgpu {
namespace {

constexpr auto Erf = unary<ops::erf>;
constexpr auto ErfGrad = binary<ops::erf_grad>;
constexpr auto Erfinv = unary<ops::erfinv>;
constexpr auto ErfinvGrad = binary<ops::erfinv_grad>;
constexpr auto Lgamma = unary<ops::lgamma>;
constexpr auto LgammaGrad = binary<ops::lgamma_grad>;
constexpr auto Gammaln = Lgamma;
constexpr auto GammalnGrad = LgammaGrad;
constexpr auto Polygamma = unary<ops::polygamma, int>;
constexpr auto PolygammaGrad = binary<ops::polygamma_grad, int>;

void Digamma(Call& call, const Tensor& x, Tensor* out) { Polygamma(call, x, 0, out); }

void DigammaGrad(Call& call, const Tensor& x, const Tensor& dout, Tensor* dx) {
  PolygammaGrad(call, x, dout, 0, dx);
}

template <int order, bool scaled>
void bessel(Call& call, const Tensor& x, Tensor* out) {
  unary<ops::bessel_i, int, bool>(call, x, order, scaled, out);
}
constexpr auto I0 = bessel<0, false>;
constexpr auto I0e = bessel<0, true>;
constexpr auto I1 = bessel<1, false>;
constexpr auto I1e = bessel<1, true>;

// Paddle also passes most of these their output, but x gives more digits.
template <int order, bool scaled>
void bessel_grad(Call& call, const Tensor& x, const Tensor&, const Tensor& dout, Tensor* dx) {
  binary<ops::bessel_i_grad, int, bool>(call, x, dout, order, scaled, dx);
}
constexpr auto I0eGrad = bessel_grad<0, true>;
constexpr auto I1Grad = bessel_grad<1, false>;
constexpr auto I1eGrad = bessel_grad<1, true>;

void I0Grad(Call& call, const Tensor& x, const Tensor& dout, Tensor* dx) {
  bessel_grad<0, false>(call, x, x, dout, dx);
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(erf, Erf, kFloats) {}
NVGPU_VIEW_KERNEL(erf_grad, ErfGrad, kFloats) {}
NVGPU_VIEW_KERNEL(erfinv, Erfinv, kFloats) {}
NVGPU_VIEW_KERNEL(erfinv_grad, ErfinvGrad, kFloats) {}
NVGPU_VIEW_KERNEL(lgamma, Lgamma, kFloats) {}
NVGPU_VIEW_KERNEL(lgamma_grad, LgammaGrad, kFloats) {}
NVGPU_VIEW_KERNEL(gammaln, Gammaln, kFloats) {}
NVGPU_VIEW_KERNEL(gammaln_grad, GammalnGrad, kFloats) {}
NVGPU_VIEW_KERNEL(digamma, Digamma, kFloats) {}
NVGPU_VIEW_KERNEL(digamma_grad, DigammaGrad, kFloats) {}
NVGPU_VIEW_KERNEL(polygamma, Polygamma, kFloats) {}
NVGPU_VIEW_KERNEL(polygamma_grad, PolygammaGrad, kFloats) {}
NVGPU_VIEW_KERNEL(i0, I0, kFloats) {}
NVGPU_VIEW_KERNEL(i0_grad, I0Grad, kFloats) {}
NVGPU_VIEW_KERNEL(i0e, I0e, kFloats) {}
NVGPU_VIEW_KERNEL(i0e_grad, I0eGrad, kFloats) {}
NVGPU_VIEW_KERNEL(i1, I1, kFloats) {}
NVGPU_VIEW_KERNEL(i1_grad, I1Grad, kFloats) {}
NVGPU_VIEW_KERNEL(i1e, I1e, kFloats) {}
NVGPU_VIEW_KERNEL(i1e_grad, I1eGrad, kFloats) {}
