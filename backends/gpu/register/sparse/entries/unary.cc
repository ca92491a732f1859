// The dense ops, on the values.

#include "backends/gpu/register/sparse/entries/formats.h"
#include "headers/math/arithmetic_kernel.h"
#include "headers/math/compare_kernel.h"
#include "headers/math/exponential_kernel.h"
#include "headers/math/power_kernel.h"
#include "headers/math/sign_kernel.h"
#include "headers/math/trigonometric_kernel.h"
#include "headers/nn/rectifier_kernel.h"

namespace nvgpu {
namespace {

template <auto op, class... Attributes>
struct Unary {
  template <class Sparse>
  static void run(Call& call, const Sparse& x, Attributes... attributes, Sparse* out) {
    const View values = values_of(x);
    op(call, values, attributes..., allocate_like(call, x, out));
  }
};

// `saved` is the input or the result, as for the dense op.
template <auto op, class... Attributes>
struct UnaryGrad {
  template <class Sparse>
  static void run(Call& call, const Sparse& saved, const Sparse& dout, Attributes... attributes,
                  Sparse* dx) {
    const View incoming = values_like(call, dout, saved);
    op(call, values_of(saved), incoming, attributes..., allocate_like(call, saved, dx));
  }
};

using Pow = Unary<ops::pow, float>;
using PowGrad = UnaryGrad<ops::pow_grad, float>;
using LeakyRelu = Unary<ops::leaky_relu, float>;
using LeakyReluGrad = UnaryGrad<ops::leaky_relu_grad, float>;
using Scale = Unary<ops::scale, float, float, bool>;
using DivideScalar = Unary<ops::div_scale, float>;

template <class Sparse>
void Abs(Call& call, const Sparse& x, Sparse* out) {
  ops::abs(call, values_of(x), allocate_like(call, x, out, real_dtype(dtype_of(x.dtype()))));
}

template <class Sparse>
void IsNan(Call& call, const Sparse& x, Sparse* out) {
  ops::isnan(call, values_of(x), allocate_like(call, x, out, DType::kBool));
}

}  // namespace
}  // namespace nvgpu

#define NVGPU_SPARSE_UNARY(name, dtypes)                      \
  NVGPU_SPARSE_KERNELS(name, , Unary<ops::name>::run, dtypes) \
  NVGPU_SPARSE_KERNELS(name, _grad, UnaryGrad<ops::name##_grad>::run, dtypes)

NVGPU_SPARSE_UNARY(sin, kInexact)
NVGPU_SPARSE_UNARY(tan, kInexact)
NVGPU_SPARSE_UNARY(asin, kInexact)
NVGPU_SPARSE_UNARY(atan, kInexact)
NVGPU_SPARSE_UNARY(sinh, kInexact)
NVGPU_SPARSE_UNARY(tanh, kInexact)
NVGPU_SPARSE_UNARY(asinh, kInexact)
NVGPU_SPARSE_UNARY(atanh, kInexact)
NVGPU_SPARSE_UNARY(sqrt, kInexact)
NVGPU_SPARSE_UNARY(square, kInexact)
NVGPU_SPARSE_UNARY(log1p, kInexact)
NVGPU_SPARSE_UNARY(expm1, kInexact)
NVGPU_SPARSE_UNARY(relu, kFloats)
NVGPU_SPARSE_UNARY(relu6, kFloats)
NVGPU_SPARSE_KERNELS(abs, , Abs, kInexact)
NVGPU_SPARSE_KERNELS(abs, _grad, UnaryGrad<ops::abs_grad>::run, kInexact)
NVGPU_SPARSE_KERNELS(pow, , Pow::run, kInexact)
NVGPU_SPARSE_KERNELS(pow, _grad, PowGrad::run, kInexact)
NVGPU_SPARSE_KERNELS(leaky_relu, , LeakyRelu::run, kFloats)
NVGPU_SPARSE_KERNELS(leaky_relu, _grad, LeakyReluGrad::run, kFloats)
NVGPU_SPARSE_KERNELS(scale, , Scale::run, kNumbers)
NVGPU_SPARSE_KERNELS(divide_scalar, , DivideScalar::run, kInexact)
NVGPU_SPARSE_KERNELS(isnan, , IsNan, kFloats, kIndices)
