// einsum, and the products that are cases of it.

#include <algorithm>

#include "backends/gpu/register/linalg/real_factors.h"
#include "headers/linalg/einsum_kernel.h"
#include "paddle/phi/kernels/bilinear_grad_kernel.h"
#include "paddle/phi/kernels/bilinear_kernel.h"
#include "paddle/phi/kernels/dot_grad_kernel.h"
#include "paddle/phi/kernels/dot_kernel.h"
#include "paddle/phi/kernels/einsum_grad_kernel.h"
#include "paddle/phi/kernels/einsum_kernel.h"
#include "paddle/phi/kernels/kron_grad_kernel.h"
#include "paddle/phi/kernels/kron_kernel.h"

namespace nvgpu {
namespace {

using Outputs = std::vector<Tensor*>;

// "ij,jk->ik". Paddle's Python has spelled out any ellipsis, and split longer products into pairs.
struct Equation {
  Equation(const std::string& text, const std::vector<View>& inputs) {
    const size_t arrow = text.find("->"), comma = std::min(text.find(','), arrow);
    require(arrow != text.npos && inputs.size() == (comma < arrow ? 2 : 1), "'", text,
            "' is not an equation of ", inputs.size(), " operands");
    operands.push_back({text.substr(0, comma), inputs[0]});
    if (comma < arrow) operands.push_back({text.substr(comma + 1, arrow - comma - 1), inputs[1]});
    result = text.substr(arrow + 2);
  }

  void evaluate(Call& call, const View& out) const { ops::einsum(call, operands, {result, out}); }

  void differentiate(Call& call, const View& dout, const Outputs& gradients) const {
    for (size_t i = 0; i < gradients.size(); ++i) {
      if (!gradients[i]) continue;
      const View gradient = call.allocate(gradients[i]).reshape(operands[i].view.shape);
      ops::einsum_grad(call, operands, {result, dout}, i, gradient);
    }
  }

  std::vector<Labelled> operands;
  std::string result;
};

void Einsum(Call& call, const Tensors& inputs, const std::string& text, Tensor* out, Outputs caches,
            Outputs saved_inputs) {
  Equation(text, views(inputs)).evaluate(call, call.allocate(out));
  // Paddle hands these to the gradient, which needs the inputs and no cache.
  for (Tensor* cache : caches) {
    if (cache) call.allocate(cache, {0}, dtype_of(out->dtype()));
  }
  for (size_t i = 0; i < saved_inputs.size(); ++i) {
    if (saved_inputs[i]) *saved_inputs[i] = *inputs[i];
  }
}

void EinsumGrad(Call& call, const Tensors& inputs, const Tensors&, const Tensor& dout,
                const std::string& text, Outputs gradients) {
  Equation(text, views(inputs)).differentiate(call, view(dout), gradients);
}

Equation dot_equation(const Tensor& x, const Tensor& y) {
  require(x.dims() == y.dims(), "the shapes ", shape_of(x), " and ", shape_of(y), " differ");
  const int rank = x.dims().size();
  return {rank == 2 ? "ni,ni->n" : rank == 1 ? "i,i->" : ",->", {view(x), view(y)}};
}

void Dot(Call& call, const Tensor& x, const Tensor& y, Tensor* out) {
  dot_equation(x, y).evaluate(call, call.allocate(out));
}

void DotGrad(Call& call, const Tensor& x, const Tensor& y, const Tensor& dout, Tensor* dx,
             Tensor* dy) {
  dot_equation(x, y).differentiate(call, view(dout), {dx, dy});
}

// An outer product, in which each axis of `x` is followed by the same axis of `y`: "ab,AB->aAbB".
Equation kron_equation(View x, View y) {
  while (x.rank() < y.rank()) x = x.unsqueeze(0);
  while (y.rank() < x.rank()) y = y.unsqueeze(0);
  std::string left, right, result;
  for (int axis = 0; axis < x.rank(); ++axis) {
    left += static_cast<char>('a' + axis);
    right += static_cast<char>('A' + axis);
    result += {left.back(), right.back()};
  }
  return {left + "," + right + "->" + result, {x, y}};
}

// Splits each axis of a Kronecker product into those two.
View as_outer_product(const Equation& kron, const View& product) {
  const Dims &x = kron.operands[0].view.shape, &y = kron.operands[1].view.shape;
  Dims shape;
  for (int axis = 0; axis < x.size(); ++axis) shape = join(shape, {x[axis], y[axis]});
  return product.reshape(shape);
}

void Kron(Call& call, const Tensor& x, const Tensor& y, Tensor* out) {
  const Equation equation = kron_equation(view(x), view(y));
  equation.evaluate(call, as_outer_product(equation, call.allocate(out)));
}

void KronGrad(Call& call, const Tensor& x, const Tensor& y, const Tensor& dout, Tensor* dx,
              Tensor* dy) {
  const Equation equation = kron_equation(view(x), view(y));
  equation.differentiate(call, as_outer_product(equation, view(dout)), {dx, dy});
}

void Bilinear(Call& call, const Tensor& x, const Tensor& y, const Tensor& weight,
              const OptionalTensor& bias, Tensor* out) {
  ops::bilinear(call, view(x), view(y), view(weight), view(bias), call.allocate(out));
}

void BilinearGrad(Call& call, const Tensor& x, const Tensor& y, const Tensor& weight,
                  const Tensor& dout, Tensor* dx, Tensor* dy, Tensor* dweight, Tensor* dbias) {
  ops::bilinear_grad(call, view(x), view(y), view(weight), view(dout), call.allocate_if_wanted(dx),
                     call.allocate_if_wanted(dy), call.allocate_if_wanted(dweight),
                     call.allocate_if_wanted(dbias));
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(einsum, Einsum, kInexact, kIndices) {}
NVGPU_VIEW_KERNEL(einsum_grad, EinsumGrad, kInexact) {}
NVGPU_VIEW_KERNEL(dot, Dot, kInexact, kIndices) {}
NVGPU_VIEW_KERNEL(dot_grad, DotGrad, kInexact, kIndices) {}
NVGPU_VIEW_KERNEL(kron, Kron, kInexact, kIndices) {}
NVGPU_VIEW_KERNEL(kron_grad, KronGrad, kInexact, kIndices) {
  nvgpu::factors_may_be_real(kernel_key, kernel);
}
NVGPU_VIEW_KERNEL(bilinear, Bilinear, kFloats) {}
NVGPU_VIEW_KERNEL(bilinear_grad, BilinearGrad, kFloats) {}
