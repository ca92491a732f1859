// Paddle builds these ops in as views. Static graphs, and eager mode with
// FLAGS_use_stride_kernel=0, want the forms here, which copy the same view into a dense tensor.

#include "backends/gpu/register/kernel.h"
#include "headers/tensor/copy_kernel.h"
#include "headers/tensor/dense_view_kernel.h"
#include "headers/tensor/slices.h"
#include "paddle/phi/common/type_traits.h"
#include "paddle/phi/kernels/as_complex_kernel.h"
#include "paddle/phi/kernels/as_real_kernel.h"
#include "paddle/phi/kernels/as_strided_grad_kernel.h"
#include "paddle/phi/kernels/complex_grad_kernel.h"
#include "paddle/phi/kernels/complex_kernel.h"
#include "paddle/phi/kernels/slice_grad_kernel.h"
#include "paddle/phi/kernels/slice_kernel.h"
#include "paddle/phi/kernels/squeeze_grad_kernel.h"
#include "paddle/phi/kernels/squeeze_kernel.h"
#include "paddle/phi/kernels/strided_slice_grad_kernel.h"
#include "paddle/phi/kernels/strided_slice_kernel.h"
#include "paddle/phi/kernels/tensor_unfold_grad_kernel.h"
#include "paddle/phi/kernels/transpose_grad_kernel.h"
#include "paddle/phi/kernels/transpose_kernel.h"
#include "paddle/phi/kernels/unsqueeze_grad_kernel.h"
#include "paddle/phi/kernels/unsqueeze_kernel.h"

namespace nvgpu {
namespace {

using Axes = std::vector<int64_t>;

void materialize(Call& call, const View& source, Tensor* out) {
  ops::assign(call, source, call.allocate(out, source.shape, source.dtype));
}

// A view's gradient. window(dx) is the view that the forward op took of its input.
template <class Window>
void embed(Call& call, const Tensor& dout, const Dims& shape, DType dtype, Tensor* dx,
           Window window) {
  const View gradient = view(dout), whole = call.allocate(dx, shape, dtype);
  ops::view_grad(call, gradient, window(whole), whole);
}

Slices unit_slices(const Axes& axes, const phi::IntArray& starts, const phi::IntArray& ends,
                   const Axes& dropped) {
  return {dims(axes), dims(starts), dims(ends), Dims::filled(axes.size(), 1), dims(dropped)};
}

void Slice(Call& call, const Tensor& x, const Axes& axes, const phi::IntArray& starts,
           const phi::IntArray& ends, const Axes&, const Axes& dropped, Tensor* out) {
  materialize(call, unit_slices(axes, starts, ends, dropped)(view(x)), out);
}

void SliceGrad(Call& call, const Tensor& x, const Tensor& dout, const Axes& axes,
               const phi::IntArray& starts, const phi::IntArray& ends, const Axes&,
               const Axes& dropped, Tensor* dx) {
  embed(call, dout, shape_of(x), dtype_of(dout.dtype()), dx,
        unit_slices(axes, starts, ends, dropped));
}

void StridedSlice(Call& call, const Tensor& x, const std::vector<int>& axes,
                  const phi::IntArray& starts, const phi::IntArray& ends,
                  const phi::IntArray& steps, Tensor* out) {
  materialize(call, Slices{dims(axes), dims(starts), dims(ends), dims(steps)}(view(x)), out);
}

void StridedSliceGrad(Call& call, const Tensor& x, const Tensor& dout, const std::vector<int>& axes,
                      const phi::IntArray& starts, const phi::IntArray& ends,
                      const phi::IntArray& steps, Tensor* dx) {
  embed(call, dout, shape_of(x), dtype_of(dout.dtype()), dx,
        Slices{dims(axes), dims(starts), dims(ends), dims(steps)});
}

// The forms in programs from before Paddle 3, which can also drop axes.
using ShortAxes = std::vector<int>;

void StridedSliceRaw(Call& call, const Tensor& x, const ShortAxes& axes,
                     const phi::IntArray& starts, const phi::IntArray& ends,
                     const phi::IntArray& steps, const ShortAxes&, const ShortAxes& dropped,
                     Tensor* out) {
  materialize(
      call, Slices{dims(axes), dims(starts), dims(ends), dims(steps), dims(dropped)}(view(x)), out);
}

void StridedSliceRawGrad(Call& call, const Tensor& x, const Tensor& dout, const ShortAxes& axes,
                         const phi::IntArray& starts, const phi::IntArray& ends,
                         const phi::IntArray& steps, const ShortAxes&, const ShortAxes& dropped,
                         Tensor* dx) {
  embed(call, dout, shape_of(x), dtype_of(dout.dtype()), dx,
        Slices{dims(axes), dims(starts), dims(ends), dims(steps), dims(dropped)});
}

Dims permutation(const std::vector<int>& axes, int rank) {
  Dims order;
  for (int i = 0; i < rank; ++i) order.push_back(normalize_axis(axes.at(i), rank));
  return order;
}

void Transpose(Call& call, const Tensor& x, const std::vector<int>& axes, Tensor* out) {
  const View input = view(x);
  materialize(call, input.permute(permutation(axes, input.rank())), out);
}

void TransposeGrad(Call& call, const Tensor& dout, const std::vector<int>& axes, Tensor* dx) {
  const View gradient = view(dout);
  const Dims order = permutation(axes, gradient.rank());
  Dims inverse = order;
  for (int i = 0; i < order.size(); ++i) inverse[order[i]] = i;
  materialize(call, gradient.permute(inverse), dx);
}

// Paddle has worked the shape out. In place, `x` has it already.
void regroup(Call& call, const Tensor& x, const phi::IntArray&, Tensor* out) {
  materialize(call, view(x).reshape(shape_of(*out)), out);
}
constexpr auto Squeeze = regroup;
constexpr auto Unsqueeze = regroup;

// Programs from before Paddle 3 hand the gradient a tensor with no data, whose shape has one more
// axis than x's, in place of x.
void regroup_with_shape(Call& call, const Tensor& x, const phi::IntArray& axes, Tensor* out,
                        Tensor* /*shape*/) {
  regroup(call, x, axes, out);
}
constexpr auto SqueezeWithXShape = regroup_with_shape;
constexpr auto UnsqueezeWithXShape = regroup_with_shape;

void UnsqueezeGrad(Call& call, const Tensor& /*x*/, const Tensor& dout, Tensor* dx) {
  materialize(call, view(dout).reshape(shape_of(*dx)), dx);
}

void SqueezeGrad(Call& call, const Tensor& x, const Tensor& dout, const phi::IntArray&,
                 Tensor* dx) {
  UnsqueezeGrad(call, x, dout, dx);
}

DType complex_dtype(const Tensor& parts) {
  return parts.dtype() == phi::DataType::FLOAT64 ? DType::kComplex128 : DType::kComplex64;
}

template <auto part>
void take_part(Call& call, const Tensor& x, Tensor* out) {
  materialize(call, (view(x).*part)(), out);
}
constexpr auto Real = take_part<&View::real>;
constexpr auto Imag = take_part<&View::imag>;

template <auto part>
void embed_part(Call& call, const Tensor& dout, Tensor* dx) {
  embed(call, dout, shape_of(dout), complex_dtype(dout), dx, std::mem_fn(part));
}
constexpr auto RealGrad = embed_part<&View::real>;
constexpr auto ImagGrad = embed_part<&View::imag>;

View as_pairs(const View& dense) {
  return View::dense(dense.data, real_dtype(dense.dtype), join(dense.shape, {2}));
}

void AsReal(Call& call, const Tensor& x, Tensor* out) { materialize(call, as_pairs(view(x)), out); }

// Pairs of floats need not be aligned as complex numbers are, so they are copied as floats.
void AsComplex(Call& call, const Tensor& x, Tensor* out) {
  const View pairs = view(x);
  const Dims shape = pairs.shape.range(0, pairs.rank() - 1);
  ops::assign(call, pairs, as_pairs(call.allocate(out, shape, complex_dtype(x))));
}

// Paddle's own gradients of these two views keep only one term where windows overlap.
void AsStridedGrad(Call& call, const Tensor& x, const Tensor& dout, const Axes&,
                   const Axes& strides, int64_t offset_in_bytes, Tensor* dx) {
  const View gradient = view(dout);
  const int64_t size = size_of(gradient.dtype);
  const ops::Placement of_x{static_cast<int64_t>(x.meta().offset) / size,
                            dims(common::vectorize(x.strides()))};
  ops::as_strided_grad(call, gradient, {offset_in_bytes / size, dims(strides)}, of_x,
                       call.allocate(dx, shape_of(x)));
}

void TensorUnfoldGrad(Call& call, const Tensor& x, const Tensor& dout, int64_t axis, int64_t,
                      int64_t step, Tensor* dx) {
  const View gradient = view(dout);
  ops::tensor_unfold_grad(call, gradient, axis, step, call.allocate(dx, shape_of(x)));
}

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(slice, Slice, kStorageTypes) {}
NVGPU_KERNEL(slice_grad, SliceGrad, kStorageTypes) {}
NVGPU_KERNEL(strided_slice, StridedSlice, kStorageTypes) {}
NVGPU_KERNEL(strided_slice_grad, StridedSliceGrad, kStorageTypes) {}
NVGPU_KERNEL(strided_slice_raw, StridedSliceRaw, kStorageTypes) {}
NVGPU_KERNEL(strided_slice_raw_grad, StridedSliceRawGrad, kStorageTypes) {}
NVGPU_KERNEL(transpose, Transpose, kStorageTypes) {}
NVGPU_KERNEL(transpose_grad, TransposeGrad, kStorageTypes) {}
NVGPU_KERNEL(squeeze, Squeeze, kStorageTypes) {}
NVGPU_KERNEL(squeeze_with_xshape, SqueezeWithXShape, kStorageTypes) {}
NVGPU_KERNEL(squeeze_grad, SqueezeGrad, kStorageTypes) {}
NVGPU_KERNEL(unsqueeze, Unsqueeze, kStorageTypes) {}
NVGPU_KERNEL(unsqueeze_with_xshape, UnsqueezeWithXShape, kStorageTypes) {}
NVGPU_KERNEL(unsqueeze_grad, UnsqueezeGrad, kStorageTypes) {}
NVGPU_KERNEL(real, Real, kComplexes) { nvgpu::output_dtype_varies(kernel); }
NVGPU_KERNEL(imag, Imag, kComplexes) { nvgpu::output_dtype_varies(kernel); }
NVGPU_KERNEL(real_grad, RealGrad, kComplexes) {
  kernel->InputAt(0).SetDataType(phi::dtype::ToReal(kernel_key.dtype()));
}
NVGPU_KERNEL(imag_grad, ImagGrad, kComplexes) {
  kernel->InputAt(0).SetDataType(phi::dtype::ToReal(kernel_key.dtype()));
}
NVGPU_KERNEL(as_real, AsReal, kComplexes) { nvgpu::output_dtype_varies(kernel); }
NVGPU_KERNEL(as_complex, AsComplex, kWideFloats) { nvgpu::output_dtype_varies(kernel); }
NVGPU_VIEW_KERNEL(as_strided_grad, AsStridedGrad, kInexact) {}
NVGPU_VIEW_KERNEL(tensor_unfold_grad, TensorUnfoldGrad, kInexact) {}
