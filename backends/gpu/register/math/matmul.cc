#include "backends/gpu/register/linalg/real_factors.h"
#include "headers/math/arithmetic_kernel.h"
#include "headers/math/matmul_kernel.h"
#include "headers/nn/rectifier_kernel.h"
#include "headers/quantized/float8_kernel.h"
#include "headers/tensor/copy_kernel.h"
#include "kernels/primitives/copy.h"
#include "paddle/phi/kernels/addmm_grad_kernel.h"
#include "paddle/phi/kernels/addmm_kernel.h"
#include "paddle/phi/kernels/baddbmm_grad_kernel.h"
#include "paddle/phi/kernels/baddbmm_kernel.h"
#include "paddle/phi/kernels/bmm_grad_kernel.h"
#include "paddle/phi/kernels/bmm_kernel.h"
#include "paddle/phi/kernels/matmul_grad_kernel.h"
#include "paddle/phi/kernels/matmul_kernel.h"
#include "paddle/phi/kernels/mv_grad_kernel.h"
#include "paddle/phi/kernels/mv_kernel.h"

// Paddle's headers for these need Eigen, which its wheel does not ship.
namespace phi {
template <class T, class Context>
void LinearV2Kernel(const Context&, const DenseTensor&, const DenseTensor&, const DenseTensor&,
                    bool, DenseTensor*);
template <class T, class Context>
void LinearV2GradKernel(const Context&, const DenseTensor&, const DenseTensor&, const DenseTensor&,
                        const DenseTensor&, bool, DenseTensor*, DenseTensor*, DenseTensor*);
template <class T, class Context>
void LegacyMatmulKernel(const Context&, const DenseTensor&, const DenseTensor&, bool, bool, float,
                        DenseTensor*);
template <class T, class Context>
void LegacyMatmulGradKernel(const Context&, const DenseTensor&, const DenseTensor&,
                            const DenseTensor&, bool, bool, float, DenseTensor*, DenseTensor*);
template <class T, class Context>
void FCKernel(const Context&, const DenseTensor&, const DenseTensor&,
              const paddle::optional<DenseTensor>&, int, const std::string&, bool, DenseTensor*);
}  // namespace phi

namespace nvgpu {
namespace {

// A product of int8 is int32.
View factor(Call& call, const Tensor& x) {
  const View given = view(x);
  return given.dtype == DType::kInt8 ? converted(call, given, DType::kInt32) : given;
}

void Matmul(Call& call, const Tensor& x, const Tensor& y, bool transpose_x, bool transpose_y,
            Tensor* out) {
  const View a = factor(call, x), b = factor(call, y);
  // The shape that Paddle infers is wrong when both inputs broadcast.
  const Dims shape = ops::matmul_shape(a, b, transpose_x, transpose_y);
  if (a.dtype != DType::kFloat8E4M3)
    return ops::matmul(call, a, b, transpose_x, transpose_y, call.allocate(out, shape));
  require(a.rank() == 2 && b.rank() == 2, "float8 factors must be matrices, but are ", a.shape,
          " and ", b.shape);
  const auto stack = [](const View& x, bool is_transposed) {
    return (is_transposed ? x.transpose(0, 1) : x).unsqueeze(0);
  };
  ops::float8_product(call, stack(a, transpose_x), stack(b, transpose_y), 1, std::nullopt,
                      call.allocate(out, shape, DType::kFloat16).unsqueeze(0));
}

void MatmulGrad(Call& call, const Tensor& x, const Tensor& y, const Tensor& dout, bool transpose_x,
                bool transpose_y, Tensor* dx, Tensor* dy) {
  ops::matmul_grad(call, view(x), view(y), view(dout), transpose_x, transpose_y,
                   call.allocate_if_wanted(dx), call.allocate_if_wanted(dy));
}

void MatmulDoubleGrad(Call& call, const Tensor& x, const Tensor& y, const Tensor& dout,
                      const OptionalTensor& ddx, const OptionalTensor& ddy, bool transpose_x,
                      bool transpose_y, Tensor* dx, Tensor* dy, Tensor* ddout) {
  ops::matmul_double_grad(call, view(x), view(y), view(dout), view(ddx), view(ddy), transpose_x,
                          transpose_y, call.allocate_if_wanted(dx), call.allocate_if_wanted(dy),
                          call.allocate_if_wanted(ddout));
}

void MatmulTripleGrad(Call& call, const Tensor& x, const Tensor& y, const Tensor& dout,
                      const OptionalTensor& ddx, const OptionalTensor& ddy,
                      const OptionalTensor& d_dx, const OptionalTensor& d_dy,
                      const OptionalTensor& d_ddout, bool transpose_x, bool transpose_y,
                      Tensor* d_x, Tensor* d_y, Tensor* d_dout, Tensor* d_ddx, Tensor* d_ddy) {
  const auto gradient = [&](Tensor* wanted, const Tensor& model) {
    return wanted ? OptionalView(call.allocate(wanted, shape_of(model), dtype_of(x.dtype())))
                  : std::nullopt;
  };
  ops::matmul_triple_grad(call, view(x), view(y), view(dout), view(ddx), view(ddy),
                          {view(d_dx), view(d_dy), view(d_ddout)}, transpose_x, transpose_y,
                          {gradient(d_x, x), gradient(d_y, y), gradient(d_dout, dout),
                           gradient(d_ddx, x), gradient(d_ddy, y)});
}

void scale_results(Call& call, float factor, std::initializer_list<const Tensor*> results) {
  for (const Tensor* result : results) {
    if (result && factor != 1) ops::scale(call, view(*result), factor, 0, true, view(*result));
  }
}

void LegacyMatmul(Call& call, const Tensor& x, const Tensor& y, bool transpose_x, bool transpose_y,
                  float alpha, Tensor* out) {
  Matmul(call, x, y, transpose_x, transpose_y, out);
  scale_results(call, alpha, {out});
}
void LegacyMatmulGrad(Call& call, const Tensor& x, const Tensor& y, const Tensor& dout,
                      bool transpose_x, bool transpose_y, float alpha, Tensor* dx, Tensor* dy) {
  MatmulGrad(call, x, y, dout, transpose_x, transpose_y, dx, dy);
  scale_results(call, alpha, {dx, dy});
}

void Addmm(Call& call, const Tensor& input, const Tensor& x, const Tensor& y, float beta,
           float alpha, Tensor* out) {
  const View terms = view(input), a = view(x), b = view(y);
  require(a.rank() >= 2 && b.rank() >= 2, "x and y must hold matrices, and have shapes ", a.shape,
          " and ", b.shape);
  ops::addmm(call, terms, a, b, beta, alpha,
             call.allocate(out, ops::matmul_shape(a, b, false, false)));
}
void AddmmGrad(Call& call, const Tensor&, const Tensor& x, const Tensor& y, const Tensor& dout,
               float alpha, float beta, Tensor* dinput, Tensor* dx, Tensor* dy) {
  MatmulGrad(call, x, y, dout, false, false, dx, dy);
  scale_results(call, alpha, {dx, dy});
  if (dinput) ops::expand_grad(call, view(dout), call.allocate(dinput));
  scale_results(call, beta, {dinput});
}
constexpr auto Baddbmm = Addmm;
constexpr auto BaddbmmGrad = AddmmGrad;

// The first `row_axes` axes become the rows of a matrix, and the others its columns.
View flattened(Call& call, const View& tensor, int row_axes) {
  require(row_axes >= 0 && row_axes <= tensor.rank(), "shape ", tensor.shape,
          " cannot be split after ", row_axes, " axes");
  return reshaped(call, tensor,
                  {tensor.shape.range(0, row_axes).product(),
                   tensor.shape.range(row_axes, tensor.rank()).product()});
}

void MatmulWithFlatten(Call& call, const Tensor& x, const Tensor& y, int x_row_axes, int y_row_axes,
                       Tensor* out) {
  ops::matmul(call, flattened(call, factor(call, x), x_row_axes),
              flattened(call, factor(call, y), y_row_axes), false, false,
              flattened(call, call.allocate(out), x_row_axes));
}
void MatmulWithFlattenGrad(Call& call, const Tensor& x, const Tensor& y, const Tensor& dout,
                           int x_row_axes, int y_row_axes, Tensor* dx, Tensor* dy) {
  const View a = flattened(call, view(x), x_row_axes), b = flattened(call, view(y), y_row_axes);
  const auto gradient = [&](Tensor* wanted, const View& matrix) {
    return wanted ? OptionalView(call.allocate(wanted).reshape(matrix.shape)) : std::nullopt;
  };
  ops::matmul_grad(call, a, b, flattened(call, view(dout), x_row_axes), false, false,
                   gradient(dx, a), gradient(dy, b));
}

void FC(Call& call, const Tensor& x, const Tensor& weight, const OptionalTensor& bias, int row_axes,
        const std::string& activation, bool is_padded, Tensor* out) {
  constexpr int kWeightPadding = 4;  // rows and columns that Paddle's CPU pass appends
  require(activation.empty() || activation == "relu", "there is no activation ", activation);
  const View a = flattened(call, view(x), row_axes), stored = view(weight);
  const int padding = is_padded ? kWeightPadding : 0;
  const View b =
      stored.slice(0, 0, stored.shape[0] - padding).slice(1, 0, stored.shape[1] - padding);
  const View result = call.allocate(out, join(shape_of(x).range(0, row_axes), {b.shape[1]}))
                          .reshape({a.shape[0], b.shape[1]});
  bias ? ops::linear(call, a, b, view(*bias), false, result)
       : ops::matmul(call, a, b, false, false, result);
  if (!activation.empty()) ops::relu(call, result, result);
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

void int8_widens(const phi::KernelKey& key, phi::Kernel* kernel) {
  if (key.dtype() == phi::DataType::INT8) kernel->OutputAt(0).SetDataType(phi::DataType::INT32);
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(matmul, Matmul, kInexact, kIndices, DType::kInt8, DType::kFloat8E4M3) {
  nvgpu::int8_widens(kernel_key, kernel);
  if (kernel_key.dtype() == phi::DataType::FLOAT8_E4M3FN)
    kernel->OutputAt(0).SetDataType(phi::DataType::FLOAT16);
}
NVGPU_VIEW_KERNEL(matmul_grad, MatmulGrad, kInexact) {
  nvgpu::factors_may_be_real(kernel_key, kernel);
}
NVGPU_VIEW_KERNEL(matmul_double_grad, MatmulDoubleGrad, kInexact) {}
NVGPU_VIEW_KERNEL(matmul_triple_grad, MatmulTripleGrad, kInexact) {}
NVGPU_VIEW_KERNEL(legacy_matmul, LegacyMatmul, kFloats) {}
NVGPU_VIEW_KERNEL(legacy_matmul_grad, LegacyMatmulGrad, kFloats) {}
NVGPU_VIEW_KERNEL(addmm, Addmm, kFloats) {}
NVGPU_VIEW_KERNEL(addmm_grad, AddmmGrad, kFloats) {}
NVGPU_VIEW_KERNEL(baddbmm, Baddbmm, kFloats) {}
NVGPU_VIEW_KERNEL(baddbmm_grad, BaddbmmGrad, kFloats) {}
NVGPU_VIEW_KERNEL(matmul_with_flatten, MatmulWithFlatten, kFloats, DType::kInt8) {
  nvgpu::int8_widens(kernel_key, kernel);
}
NVGPU_VIEW_KERNEL(matmul_with_flatten_grad, MatmulWithFlattenGrad, kFloats) {}
NVGPU_VIEW_KERNEL(fc, FC, kFloats) {}
NVGPU_VIEW_KERNEL(bmm, Bmm, kInexact) {}
NVGPU_VIEW_KERNEL(bmm_grad, BmmGrad, kInexact) {}
NVGPU_VIEW_KERNEL(mv, Mv, kFloats) {}
NVGPU_VIEW_KERNEL(mv_grad, MvGrad, kFloats) {}
NVGPU_VIEW_KERNEL(linear_v2, LinearV2, kFloats) {}
NVGPU_VIEW_KERNEL(linear_v2_grad, LinearV2Grad, kFloats) {}
