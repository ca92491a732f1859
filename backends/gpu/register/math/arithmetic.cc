#include "backends/gpu/register/elementwise.h"
#include "backends/gpu/register/math/legacy_axis.h"
#include "headers/indexing/selection_kernel.h"
#include "headers/math/arithmetic_kernel.h"
#include "paddle/phi/core/selected_rows.h"
#include "paddle/phi/kernels/add_n_kernel.h"
#include "paddle/phi/kernels/elementwise_add_grad_kernel.h"
#include "paddle/phi/kernels/elementwise_add_kernel.h"
#include "paddle/phi/kernels/elementwise_divide_grad_kernel.h"
#include "paddle/phi/kernels/elementwise_divide_kernel.h"
#include "paddle/phi/kernels/elementwise_multiply_grad_kernel.h"
#include "paddle/phi/kernels/elementwise_multiply_kernel.h"
#include "paddle/phi/kernels/elementwise_subtract_grad_kernel.h"
#include "paddle/phi/kernels/elementwise_subtract_kernel.h"
#include "paddle/phi/kernels/increment_kernel.h"
#include "paddle/phi/kernels/scale_kernel.h"

namespace phi {
template <class T, class Context>
void GradAddKernel(const Context&, const DenseTensor& x, const DenseTensor& y, DenseTensor* out);
}  // namespace phi

namespace nvgpu {
namespace {

constexpr auto Add = binary<ops::add>;
constexpr auto GradAdd = Add;
constexpr auto Subtract = binary<ops::subtract>;
constexpr auto Multiply = binary<ops::multiply>;
constexpr auto Divide = binary<ops::divide>;
constexpr auto Scale = unary<ops::scale, const phi::Scalar&, const phi::Scalar&, bool>;
constexpr auto DivScale = unary<ops::div_scale, const phi::Scalar&>;

void Increment(Call& call, const Tensor& x, float step, Tensor* out) {
  Scale(call, x, 1, step, true, out);
}

void add_rows(Call& call, const phi::SelectedRows& sparse, const View& total) {
  const std::vector<int64_t>& rows = sparse.rows();
  const Dims count{static_cast<int64_t>(rows.size())};
  if (rows.empty()) return;
  const View index =
      View::dense(call.upload(rows.data(), rows.size() * sizeof(int64_t)), DType::kInt64, count);
  ops::put(call, total, {0, count, {index}}, view(sparse.value()), Put::kAdd, total);
}

// A sparse embedding's gradient may be among the terms.
void AddN(Call& call, const std::vector<const phi::TensorBase*>& inputs, Tensor* out) {
  std::vector<View> terms;
  std::vector<const phi::SelectedRows*> sparse;
  for (const phi::TensorBase* input : inputs) {
    // A static graph also passes the gradients of branches that never ran.
    if (!input->initialized()) continue;
    if (phi::SelectedRows::classof(input)) {
      sparse.push_back(static_cast<const phi::SelectedRows*>(input));
    } else if (Tensor::classof(input)) {
      terms.push_back(view(*static_cast<const Tensor*>(input)));
    } else {
      fail(ErrorKind::kUnsupported, "only dense tensors and selected rows can be added");
    }
  }
  const View total = call.allocate(out);
  ops::add_n(call, terms, total);
  for (const phi::SelectedRows* each : sparse) add_rows(call, *each, total);
}

OptionalView allocate_gradient(Call& call, Tensor* gradient, const Tensor& dout, int axis) {
  return starting_at(axis, dout, call.allocate_like_if_wanted(gradient, dout));
}

template <auto op>
void linear_grad(Call& call, const Tensor& /*x*/, const Tensor& /*y*/, const Tensor& dout, int axis,
                 Tensor* dx, Tensor* dy) {
  op(call, view(dout), allocate_gradient(call, dx, dout, axis),
     allocate_gradient(call, dy, dout, axis));
}
constexpr auto AddGrad = linear_grad<ops::add_grad>;
constexpr auto SubtractGrad = linear_grad<ops::subtract_grad>;

void MultiplyGrad(Call& call, const Tensor& x, const Tensor& y, const Tensor& dout, int axis,
                  Tensor* dx, Tensor* dy) {
  ops::multiply_grad(call, starting_at(axis, dout, view(x)), starting_at(axis, dout, view(y)),
                     view(dout), allocate_gradient(call, dx, dout, axis),
                     allocate_gradient(call, dy, dout, axis));
}

void DivideGrad(Call& call, const Tensor& /*x*/, const Tensor& y, const Tensor& out,
                const Tensor& dout, int axis, Tensor* dx, Tensor* dy) {
  ops::divide_grad(call, starting_at(axis, dout, view(y)), view(out), view(dout),
                   allocate_gradient(call, dx, dout, axis),
                   allocate_gradient(call, dy, dout, axis));
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(add, Add, kAllTypes) {}
NVGPU_VIEW_KERNEL(grad_add, GradAdd, kAllTypes) {}
NVGPU_VIEW_KERNEL(add_n, AddN, kNumbers) {}
NVGPU_VIEW_KERNEL(subtract, Subtract, kNumbers) {}
NVGPU_VIEW_KERNEL(multiply, Multiply, kAllTypes) {}
NVGPU_VIEW_KERNEL(divide, Divide, kAllTypes) {}
NVGPU_VIEW_KERNEL(scale, Scale, kAllTypes) {}
NVGPU_VIEW_KERNEL(div_scale, DivScale, kAllTypes) {}
NVGPU_VIEW_KERNEL(increment, Increment, kFloats, kIndices) {}
NVGPU_VIEW_KERNEL(add_grad, AddGrad, kAllTypes) {}
NVGPU_VIEW_KERNEL(subtract_grad, SubtractGrad, kNumbers) {}
NVGPU_VIEW_KERNEL(multiply_grad, MultiplyGrad, kAllTypes) {}
NVGPU_VIEW_KERNEL(divide_grad, DivideGrad, kAllTypes) {}
