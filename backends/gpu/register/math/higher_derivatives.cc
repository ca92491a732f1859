#include "backends/gpu/register/math/legacy_axis.h"
#include "backends/gpu/register/math/retyped.h"
#include "headers/math/arithmetic_kernel.h"
#include "headers/math/higher_derivatives_kernel.h"
#include "headers/nn/rectifier_kernel.h"
#include "paddle/phi/kernels/abs_grad_kernel.h"
#include "paddle/phi/kernels/activation_grad_kernel.h"
#include "paddle/phi/kernels/elementwise_add_grad_kernel.h"
#include "paddle/phi/kernels/elementwise_divide_grad_kernel.h"
#include "paddle/phi/kernels/elementwise_multiply_grad_kernel.h"
#include "paddle/phi/kernels/elementwise_subtract_grad_kernel.h"

namespace nvgpu {
namespace {

using ops::Curve;

// Paddle leaves the shapes of some of these to the kernel.
OptionalView shaped_as(Call& call, const Tensor& model, Tensor* gradient) {
  if (!gradient) return std::nullopt;
  return call.allocate(gradient, shape_of(model), dtype_of(model.dtype()));
}

// Paddle infers a complex `ddout` for complex `x`, and then cannot make it real on this device.
void AbsDoubleGrad(Call& call, const Tensor& x, const Tensor& ddx, Tensor* ddout) {
  const View input = view(x);
  ops::abs_double_grad(call, input, view(ddx),
                       call.allocate(ddout, input.shape, real_dtype(input.dtype)));
}

constexpr auto ReluDoubleGrad = binary<ops::relu_grad>;
constexpr auto LeakyReluDoubleGrad = binary<ops::leaky_relu_grad, double>;

void double_grad(Call& call, const Curve& curve, const Tensor& kept, const Tensor& dout,
                 const Tensor& ddx, Tensor* dkept, Tensor* ddout) {
  ops::curve_double_grad(call, curve, view(kept), view(dout), view(ddx),
                         shaped_as(call, kept, dkept), shaped_as(call, kept, ddout));
}

template <Curve::Kind kind, class... Attributes>
void double_grad_of(Call& call, const Tensor& kept, const Tensor& dout, const Tensor& ddx,
                    Attributes... attributes, Tensor* dkept, Tensor* ddout) {
  double_grad(call, {kind, attribute(attributes)...}, kept, dout, ddx, dkept, ddout);
}
constexpr auto SinDoubleGrad = double_grad_of<Curve::kSin>;
constexpr auto CosDoubleGrad = double_grad_of<Curve::kCos>;
constexpr auto LogDoubleGrad = double_grad_of<Curve::kLog>;
constexpr auto SquareDoubleGrad = double_grad_of<Curve::kSquare>;
constexpr auto SoftplusDoubleGrad = double_grad_of<Curve::kSoftplus, double, double>;
constexpr auto TanhDoubleGrad = double_grad_of<Curve::kTanh>;
constexpr auto SigmoidDoubleGrad = double_grad_of<Curve::kSigmoid>;
constexpr auto SqrtDoubleGrad = double_grad_of<Curve::kSqrt>;
constexpr auto RsqrtDoubleGrad = double_grad_of<Curve::kRsqrt>;

void EluDoubleGrad(Call& call, const Tensor& x, const Tensor& dout, const Tensor& ddx, float alpha,
                   Tensor* dx, Tensor* ddout) {
  double_grad(call, {Curve::kElu, alpha, 1}, x, dout, ddx, dx, ddout);
}

void CeluDoubleGrad(Call& call, const Tensor& x, const Tensor& dout, const Tensor& ddx, float alpha,
                    Tensor* dx, Tensor* ddout) {
  double_grad(call, {Curve::kElu, alpha, 1.0 / alpha}, x, dout, ddx, dx, ddout);
}

Curve power(const phi::Scalar& attribute) {
  const Scalar exponent = scalar(attribute);
  return {exponent.real == 2 && exponent.imag == 0 ? Curve::kSquare : Curve::kPow, exponent};
}

void PowDoubleGrad(Call& call, const Tensor& x, const Tensor& dout, const Tensor& ddx,
                   const phi::Scalar& exponent, Tensor* dx, Tensor* ddout) {
  double_grad(call, power(exponent), x, dout, ddx, dx, ddout);
}

// Paddle's declarations differ in which of the inputs are optional.
template <class Dout, class DDkept>
void triple_grad(Call& call, const Curve& curve, const Tensor& kept, const Dout& dout,
                 const Dout& ddx, const DDkept& d_dkept, const OptionalTensor& d_ddout,
                 Tensor* d_kept, Tensor* d_dout, Tensor* d_ddx) {
  ops::curve_triple_grad(
      call, curve, view(kept), view(dout), view(ddx), view(d_dkept), view(d_ddout),
      {shaped_as(call, kept, d_kept), shaped_as(call, kept, d_dout), shaped_as(call, kept, d_ddx)});
}

template <Curve::Kind kind, class Dout, class DDkept>
void triple_grad_of(Call& call, const Tensor& kept, const Dout& dout, const Dout& ddx,
                    const DDkept& d_dkept, const OptionalTensor& d_ddout, Tensor* d_kept,
                    Tensor* d_dout, Tensor* d_ddx) {
  triple_grad(call, {kind}, kept, dout, ddx, d_dkept, d_ddout, d_kept, d_dout, d_ddx);
}
constexpr auto SinTripleGrad = triple_grad_of<Curve::kSin, OptionalTensor, Tensor>;
constexpr auto CosTripleGrad = triple_grad_of<Curve::kCos, OptionalTensor, Tensor>;
constexpr auto TanhTripleGrad = triple_grad_of<Curve::kTanh, Tensor, OptionalTensor>;
constexpr auto SigmoidTripleGrad = triple_grad_of<Curve::kSigmoid, Tensor, Tensor>;

void PowTripleGrad(Call& call, const Tensor& x, const Tensor& dout, const Tensor& ddx,
                   const Tensor& d_dx, const OptionalTensor& d_ddout, const phi::Scalar& exponent,
                   Tensor* d_x, Tensor* d_dout, Tensor* d_ddx) {
  triple_grad(call, power(exponent), x, dout, ddx, d_dx, d_ddout, d_x, d_dout, d_ddx);
}

// Sees the operands of a binary op, and their gradients, as they broadcast to its result.
struct Aligned {
  Call& call;
  const Tensor& result;
  int axis;

  template <class Given>
  auto operator()(const Given& operand) const {
    return starting_at(axis, result, view(operand));
  }
  template <class Model>
  OptionalView operator()(const Model& model, Tensor* gradient) const {
    return starting_at(axis, result, shaped_as(call, model, gradient));
  }
};

template <auto op>
void linear_double_grad(Call& call, const Tensor&, const Tensor& dout, const OptionalTensor& ddx,
                        const OptionalTensor& ddy, int axis, Tensor* ddout) {
  const Aligned aligned{call, dout, axis};
  const ops::Both dd{aligned(ddx), aligned(ddy)};
  if (ddout) op(call, dd, *shaped_as(call, dout, ddout));
}
constexpr auto AddDoubleGrad = linear_double_grad<ops::add_double_grad>;
constexpr auto SubtractDoubleGrad = linear_double_grad<ops::subtract_double_grad>;

void AddTripleGrad(Call& call, const Tensor& ddx, const Tensor& ddy, const Tensor& d_ddout,
                   int axis, Tensor* d_ddx, Tensor* d_ddy) {
  const Aligned aligned{call, d_ddout, axis};
  const View incoming = view(d_ddout);
  ops::add_grad(call, incoming, aligned(ddx, d_ddx), aligned(ddy, d_ddy));
}

void MultiplyDoubleGrad(Call& call, const Tensor& x, const Tensor& y, const Tensor& dout,
                        const OptionalTensor& ddx, const OptionalTensor& ddy, int axis, Tensor* dx,
                        Tensor* dy, Tensor* ddout) {
  const Aligned aligned{call, dout, axis};
  const ops::Both dd{aligned(ddx), aligned(ddy)};
  ops::multiply_double_grad(call, aligned(x), aligned(y), view(dout), dd,
                            {aligned(x, dx), aligned(y, dy)}, shaped_as(call, dout, ddout));
}

void MultiplyTripleGrad(Call& call, const Tensor& x, const Tensor& y, const Tensor& dout,
                        const OptionalTensor& ddx, const OptionalTensor& ddy,
                        const OptionalTensor& d_dx, const OptionalTensor& d_dy,
                        const OptionalTensor& d_ddout, int axis, Tensor* d_x, Tensor* d_y,
                        Tensor* d_dout, Tensor* d_ddx, Tensor* d_ddy) {
  const Aligned aligned{call, dout, axis};
  ops::multiply_triple_grad(call, aligned(x), aligned(y), view(dout), {aligned(ddx), aligned(ddy)},
                            {aligned(d_dx), aligned(d_dy)}, view(d_ddout),
                            {{aligned(x, d_x), aligned(y, d_y)},
                             shaped_as(call, dout, d_dout),
                             {aligned(x, d_ddx), aligned(y, d_ddy)}});
}

void DivideDoubleGrad(Call& call, const Tensor& y, const Tensor& out, const Tensor& dout,
                      const OptionalTensor&, const OptionalTensor& ddx, const OptionalTensor& ddy,
                      int axis, Tensor* dy, Tensor* d_out, Tensor* ddout) {
  const Aligned aligned{call, out, axis};
  const ops::Both dd{aligned(ddx), aligned(ddy)};
  ops::divide_double_grad(call, aligned(y), view(out), view(dout), dd, aligned(y, dy),
                          shaped_as(call, out, d_out), shaped_as(call, out, ddout));
}

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(abs_double_grad, AbsDoubleGrad, kInexact, kIndices) {
  nvgpu::output_is_real(kernel_key, kernel);
}
NVGPU_KERNEL(relu_double_grad, ReluDoubleGrad, kFloats) {}
NVGPU_KERNEL(leaky_relu_double_grad, LeakyReluDoubleGrad, kFloats) {}
NVGPU_KERNEL(elu_double_grad, EluDoubleGrad, kFloats) {}
NVGPU_KERNEL(celu_double_grad, CeluDoubleGrad, kFloats) {}
NVGPU_KERNEL(softplus_double_grad, SoftplusDoubleGrad, kInexact) {}
NVGPU_KERNEL(log_double_grad, LogDoubleGrad, kInexact) {}
NVGPU_KERNEL(sqrt_double_grad, SqrtDoubleGrad, kInexact) {}
NVGPU_KERNEL(rsqrt_double_grad, RsqrtDoubleGrad, kFloats) {}
NVGPU_KERNEL(square_double_grad, SquareDoubleGrad, kInexact, kIndices) {}
NVGPU_KERNEL(pow_double_grad, PowDoubleGrad, kInexact, kIndices) {}
NVGPU_KERNEL(pow_triple_grad, PowTripleGrad, kInexact, kIndices) {}
NVGPU_KERNEL(sin_double_grad, SinDoubleGrad, kInexact, kIndices) {}
NVGPU_KERNEL(sin_triple_grad, SinTripleGrad, kInexact, kIndices) {}
NVGPU_KERNEL(cos_double_grad, CosDoubleGrad, kInexact, kIndices) {}
NVGPU_KERNEL(cos_triple_grad, CosTripleGrad, kInexact, kIndices) {}
NVGPU_KERNEL(tanh_double_grad, TanhDoubleGrad, kInexact) {}
NVGPU_KERNEL(tanh_triple_grad, TanhTripleGrad, kInexact) {}
NVGPU_KERNEL(sigmoid_double_grad, SigmoidDoubleGrad, kInexact) {}
NVGPU_KERNEL(sigmoid_triple_grad, SigmoidTripleGrad, kInexact) {}
NVGPU_KERNEL(add_double_grad, AddDoubleGrad, kNumbers) {}
NVGPU_KERNEL(add_triple_grad, AddTripleGrad, kNumbers) {}
NVGPU_KERNEL(subtract_double_grad, SubtractDoubleGrad, kNumbers) {}
NVGPU_KERNEL(multiply_double_grad, MultiplyDoubleGrad, kAllTypes) {}
NVGPU_KERNEL(multiply_triple_grad, MultiplyTripleGrad, kAllTypes) {}
NVGPU_KERNEL(divide_double_grad, DivideDoubleGrad, kAllTypes) {}
