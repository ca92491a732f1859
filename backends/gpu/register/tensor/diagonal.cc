#include "backends/gpu/register/kernel.h"
#include "headers/tensor/diagonal_kernel.h"
#include "paddle/phi/kernels/diag_embed_kernel.h"
#include "paddle/phi/kernels/diag_grad_kernel.h"
#include "paddle/phi/kernels/diag_kernel.h"
#include "paddle/phi/kernels/diagonal_grad_kernel.h"
#include "paddle/phi/kernels/diagonal_kernel.h"
#include "paddle/phi/kernels/fill_diagonal_grad_kernel.h"
#include "paddle/phi/kernels/fill_diagonal_kernel.h"
#include "paddle/phi/kernels/fill_diagonal_tensor_grad_kernel.h"
#include "paddle/phi/kernels/fill_diagonal_tensor_kernel.h"
#include "paddle/phi/kernels/trace_grad_kernel.h"
#include "paddle/phi/kernels/trace_kernel.h"
#include "paddle/phi/kernels/tril_triu_grad_kernel.h"
#include "paddle/phi/kernels/tril_triu_kernel.h"

namespace nvgpu {
namespace {

template <auto op>
void triangle(Call& call, const Tensor& x, int offset, Tensor* out) {
  const View input = view(x);
  op(call, input, offset, call.allocate(out, input.shape));
}
constexpr auto Tril = triangle<ops::tril>;
constexpr auto TrilGrad = Tril;
constexpr auto Triu = triangle<ops::triu>;
constexpr auto TriuGrad = Triu;

void Diagonal(Call& call, const Tensor& x, int offset, int rows, int columns, Tensor* out) {
  ops::diagonal(call, view(x), {offset, rows, columns}, call.allocate(out));
}

void DiagEmbed(Call& call, const Tensor& x, int offset, int rows, int columns, Tensor* out) {
  ops::embed_diagonal(call, view(x), {offset, rows, columns}, 0, call.allocate(out));
}

void DiagonalGrad(Call& call, const Tensor&, const Tensor& dout, int offset, int rows, int columns,
                  Tensor* dx) {
  DiagEmbed(call, dout, offset, rows, columns, dx);
}

// A matrix gives its diagonal, and a vector becomes one.
void Diag(Call& call, const Tensor& x, int offset, float background, Tensor* out) {
  const View input = view(x), result = call.allocate(out);
  if (input.rank() == 2) return ops::diagonal(call, input, {offset}, result);
  ops::embed_diagonal(call, input, {offset}, background, result);
}

void DiagGrad(Call& call, const Tensor& x, const Tensor& dout, int offset, Tensor* dx) {
  const View gradient = view(dout), result = call.allocate(dx, shape_of(x));
  if (result.rank() == 2) return ops::embed_diagonal(call, gradient, {offset}, 0, result);
  ops::diagonal(call, gradient, {offset}, result.at_least_1d());
}

void Trace(Call& call, const Tensor& x, int offset, int rows, int columns, Tensor* out) {
  ops::trace(call, view(x), {offset, rows, columns}, call.allocate(out));
}

void TraceGrad(Call& call, const Tensor& x, const Tensor& dout, int offset, int rows, int columns,
               Tensor* dx) {
  const View gradient = view(dout);
  ops::embed_diagonal(call, gradient.unsqueeze(gradient.rank()), {offset, rows, columns}, 0,
                      call.allocate(dx, shape_of(x)));
}

void FillDiagonal(Call& call, const Tensor& x, float value, int offset, bool wrap, Tensor* out) {
  const View input = view(x);
  require(input.rank() >= 2, "shape ", input.shape, " has no diagonal");
  ops::fill_diagonal(call, input, value, offset, wrap, call.allocate(out, input.shape));
}

void FillDiagonalGrad(Call& call, const Tensor& dout, float, int offset, bool wrap, Tensor* dx) {
  FillDiagonal(call, dout, 0, offset, wrap, dx);
}

void FillDiagonalTensor(Call& call, const Tensor& x, const Tensor& values, int64_t offset, int rows,
                        int columns, Tensor* out) {
  const View input = view(x);
  ops::replace_diagonal(call, input, view(values), {offset, rows, columns},
                        call.allocate(out, input.shape));
}

void FillDiagonalTensorGrad(Call& call, const Tensor& dout, int64_t offset, int rows, int columns,
                            Tensor* dx) {
  if (!dx) return;
  const View gradient = view(dout);
  ops::replace_diagonal(call, gradient, std::nullopt, {offset, rows, columns},
                        call.allocate(dx, gradient.shape));
}

// The form in programs from before Paddle 3.
void TrilTriu(Call& call, const Tensor& x, int offset, bool lower, Tensor* out) {
  (lower ? Tril : Triu)(call, x, offset, out);
}
constexpr auto TrilTriuGrad = TrilTriu;

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(tril, Tril, kAllTypes) {}
NVGPU_VIEW_KERNEL(tril_grad, TrilGrad, kAllTypes) {}
NVGPU_VIEW_KERNEL(triu, Triu, kAllTypes) {}
NVGPU_VIEW_KERNEL(triu_grad, TriuGrad, kAllTypes) {}
NVGPU_VIEW_KERNEL(diag, Diag, kInexact, kIndices) {}
NVGPU_VIEW_KERNEL(diag_grad, DiagGrad, kInexact, kIndices) {}
NVGPU_VIEW_KERNEL(diag_embed, DiagEmbed, kInexact, kIndices) {}
NVGPU_VIEW_KERNEL(trace, Trace, kInexact, kIndices) {}
NVGPU_VIEW_KERNEL(trace_grad, TraceGrad, kInexact, kIndices) {}
NVGPU_KERNEL(fill_diagonal, FillDiagonal, kAllTypes) {}
NVGPU_KERNEL(fill_diagonal_grad, FillDiagonalGrad, kAllTypes) {}
NVGPU_KERNEL(fill_diagonal_tensor, FillDiagonalTensor, kAllTypes) {}
NVGPU_KERNEL(fill_diagonal_tensor_grad, FillDiagonalTensorGrad, kAllTypes) {}
// Paddle has the forms that work on views.
NVGPU_KERNEL(diagonal, Diagonal, kStorageTypes) {}
NVGPU_KERNEL(diagonal_grad, DiagonalGrad, kStorageTypes) {}
NVGPU_KERNEL(tril_triu, TrilTriu, kAllTypes) {}
NVGPU_KERNEL(tril_triu_grad, TrilTriuGrad, kAllTypes) {}
