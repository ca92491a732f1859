#include "backends/gpu/register/borrowing.h"
#include "backends/gpu/register/kernel.h"
#include "headers/tensor/copy_kernel.h"
#include "headers/tensor/repeat_kernel.h"
#include "paddle/phi/kernels/broadcast_tensors_grad_kernel.h"
#include "paddle/phi/kernels/broadcast_tensors_kernel.h"
#include "paddle/phi/kernels/expand_as_grad_kernel.h"
#include "paddle/phi/kernels/expand_as_kernel.h"
#include "paddle/phi/kernels/expand_grad_kernel.h"
#include "paddle/phi/kernels/expand_kernel.h"
#include "paddle/phi/kernels/meshgrid_grad_kernel.h"
#include "paddle/phi/kernels/meshgrid_kernel.h"
#include "paddle/phi/kernels/repeat_interleave_grad_kernel.h"
#include "paddle/phi/kernels/repeat_interleave_kernel.h"
#include "paddle/phi/kernels/tile_grad_kernel.h"
#include "paddle/phi/kernels/tile_kernel.h"

// Paddle ships no header for these.
namespace phi {
template <class T, class Context>
void LegacyExpandKernel(const Context&, const DenseTensor& x, const IntArray& times,
                        DenseTensor* out);
template <class T, class Context>
void LegacyExpandGradKernel(const Context&, const DenseTensor& x, const DenseTensor& dout,
                            const IntArray& times, DenseTensor* dx);
}  // namespace phi

namespace nvgpu {
namespace {

using Outputs = std::vector<Tensor*>;

// The counts belong to the last axes.
void Tile(Call& call, const Tensor& x, const phi::IntArray& given, Tensor* out) {
  const View input = view(x);
  const Dims times = dims(given);
  Dims shape = join(Dims::filled(std::max(times.size() - input.rank(), 0), 1), input.shape);
  for (int i = 0; i < times.size(); ++i) {
    require(times[i] >= 0, "a tensor cannot be tiled ", times, " times");
    shape[shape.size() - times.size() + i] *= times[i];
  }
  ops::tile(call, input, call.allocate(out, shape));
}

void TileGrad(Call& call, const Tensor& x, const Tensor& dout, const phi::IntArray&, Tensor* dx) {
  const View gradient = view(dout);
  ops::tile_grad(call, gradient, call.allocate(dx, shape_of(x)));
}

// Before Paddle 2, expand meant tile.
constexpr auto LegacyExpand = Tile;
constexpr auto LegacyExpandGrad = TileGrad;

int repeated_axis(const Tensor& x, int axis) {
  require(x.dims().size() > 0, "a 0-d tensor has no axis to repeat along");
  return normalize_axis(axis, x.dims().size());
}

// The caller may state the output's length, or give -1.
void check_stated_length(int64_t stated, int64_t length) {
  require(stated <= 0 || stated == length, "output_size is ", stated, ", but the repeats total ",
          length);
}

void RepeatInterleave(Call& call, const Tensor& x, int repeats, int given_axis,
                      int64_t stated_length, Tensor* out) {
  const View input = view(x);
  const int axis = repeated_axis(x, given_axis);
  const int64_t length = input.shape[axis] * repeats;
  require(repeats >= 0, "repeats is ", repeats, ", and must not be negative");
  check_stated_length(stated_length, length);
  ops::repeat_interleave(call, input, axis, call.allocate(out, input.shape.with(axis, length)));
}

void RepeatInterleaveGrad(Call& call, const Tensor& x, const Tensor& dout, int, int axis, int64_t,
                          Tensor* dx) {
  const View gradient = view(dout);
  ops::repeat_interleave_grad(call, gradient, repeated_axis(x, axis),
                              call.allocate(dx, shape_of(x)));
}

// A single count serves every slice.
View counts_for(const Tensor& x, int axis, const Tensor& repeats) {
  const View counts = view(repeats);
  const int64_t length = shape_of(x)[axis];
  require(counts.dtype == DType::kInt32 || counts.dtype == DType::kInt64,
          "repeats must be int32 or int64, and are ", counts.dtype);
  require(counts.rank() <= 1 && (counts.numel() == length || counts.numel() == 1),
          "repeats of shape ", counts.shape, " do not fit axis ", axis, " of shape ", shape_of(x));
  return counts.broadcast_to({length});
}

void RepeatInterleaveWithTensorIndex(Call& call, const Tensor& x, const Tensor& repeats,
                                     int given_axis, int64_t stated_length, Tensor* out) {
  const int axis = repeated_axis(x, given_axis);
  ops::repeat_by_counts(call, view(x), counts_for(x, axis, repeats), axis,
                        call.allocate_later(out));
  check_stated_length(stated_length, shape_of(*out)[axis]);
}

void RepeatInterleaveWithTensorIndexGrad(Call& call, const Tensor& x, const Tensor& repeats,
                                         const Tensor& dout, int given_axis, int64_t, Tensor* dx) {
  const int axis = repeated_axis(x, given_axis);
  const View gradient = view(dout);
  ops::repeat_by_counts_grad(call, gradient, counts_for(x, axis, repeats), axis,
                             call.allocate(dx, shape_of(x)));
}

void broadcast(Call& call, const View& x, const Dims& shape, Tensor* out) {
  ops::assign(call, x.broadcast_to(shape), call.allocate(out, shape, x.dtype));
}

// -1 keeps the input's size.
Dims expanded_shape(const Dims& input, Dims shape) {
  const int added = shape.size() - input.size();
  require(added >= 0, "shape ", input, " cannot expand to ", shape);
  for (int axis = added; axis < shape.size(); ++axis) {
    if (shape[axis] == -1) shape[axis] = input[axis - added];
  }
  return shape;
}

void Expand(Call& call, const Tensor& x, const phi::IntArray& shape, Tensor* out) {
  const Dims target = expanded_shape(shape_of(x), dims(shape));
  if (expand_borrows) call.see_declared_strides();
  const View expanded = view(x).broadcast_to(target);
  if (!expand_borrows || expanded.empty())
    return ops::assign(call, expanded, call.allocate(out, target));
  phi::DenseTensorMeta meta = x.meta();
  meta.dims = phi::DDim(target.begin(), target.size());
  meta.strides = phi::DDim(expanded.strides.begin(), target.size());
  *out = Tensor(x.Holder(), meta);
}

void ExpandGrad(Call& call, const Tensor& x, const Tensor& dout, const phi::IntArray&, Tensor* dx) {
  const View target = call.allocate(dx, shape_of(x));
  if (dout.numel() == 0) return ops::full(call, 0, target);
  ops::expand_grad(call, view(dout), target);
}

void ExpandAs(Call& call, const Tensor& x, const OptionalTensor& model,
              const std::vector<int64_t>& shape, Tensor* out) {
  broadcast(call, view(x), model ? shape_of(*model) : dims(shape), out);
}

void ExpandAsGrad(Call& call, const Tensor& x, const Tensor& dout, const std::vector<int64_t>&,
                  Tensor* dx) {
  const View gradient = view(dout);
  ops::expand_grad(call, gradient, call.allocate(dx, shape_of(x)));
}

void BroadcastTensors(Call& call, const Tensors& x, Outputs outs) {
  Dims shape;
  for (const Tensor* input : x) shape = broadcast_shapes(shape, shape_of(*input));
  for (size_t i = 0; i < x.size(); ++i) broadcast(call, view(*x[i]), shape, outs[i]);
}

void BroadcastTensorsGrad(Call& call, const Tensors& x, const Tensors& douts, Outputs dx) {
  for (size_t i = 0; i < x.size(); ++i) {
    if (dx[i]) ops::expand_grad(call, view(*douts[i]), call.allocate(dx[i], shape_of(*x[i])));
  }
}

// The shape in which input `i` broadcasts to the grid.
Dims grid_line(const Tensors& x, int i) { return Dims::filled(x.size(), 1).with(i, x[i]->numel()); }

void Meshgrid(Call& call, const Tensors& x, Outputs outs) {
  Dims shape;
  for (const Tensor* input : x) {
    require(input->dims().size() <= 1, "shape ", shape_of(*input), " is not that of a vector");
    shape.push_back(input->numel());
  }
  for (size_t i = 0; i < x.size(); ++i) {
    broadcast(call, view(*x[i]).reshape(grid_line(x, i)), shape, outs[i]);
  }
}

void MeshgridGrad(Call& call, const Tensors& x, const Tensors& douts, Outputs dx) {
  for (size_t i = 0; i < x.size(); ++i) {
    if (!dx[i]) continue;
    const View line = call.allocate(dx[i], shape_of(*x[i])).reshape(grid_line(x, i));
    ops::expand_grad(call, view(*douts[i]), line);
  }
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(tile, Tile, kAllTypes) {}
NVGPU_VIEW_KERNEL(tile_grad, TileGrad, kAllTypes) {}
NVGPU_KERNEL(legacy_expand, LegacyExpand, kAllTypes) {}
NVGPU_KERNEL(legacy_expand_grad, LegacyExpandGrad, kFloats, kIndices) {}
NVGPU_VIEW_KERNEL(repeat_interleave, RepeatInterleave, kAllTypes) {}
NVGPU_VIEW_KERNEL(repeat_interleave_grad, RepeatInterleaveGrad, kNumbers) {}
NVGPU_VIEW_KERNEL(repeat_interleave_with_tensor_index, RepeatInterleaveWithTensorIndex, kFloats,
                  kIntegers, DType::kBool) {}
NVGPU_VIEW_KERNEL(repeat_interleave_with_tensor_index_grad, RepeatInterleaveWithTensorIndexGrad,
                  kFloats, kIndices) {}
NVGPU_VIEW_KERNEL(expand, Expand, kAllTypes) {}
NVGPU_VIEW_KERNEL(expand_grad, ExpandGrad, kAllTypes) {}
NVGPU_VIEW_KERNEL(expand_as, ExpandAs, kAllTypes) { nvgpu::input_stays_put(kernel, 1); }
NVGPU_VIEW_KERNEL(expand_as_grad, ExpandAsGrad, kNumbers) {}
NVGPU_KERNEL(broadcast_tensors, BroadcastTensors, kAllTypes) {}
NVGPU_KERNEL(broadcast_tensors_grad, BroadcastTensorsGrad, kNumbers) {}
NVGPU_KERNEL(meshgrid, Meshgrid, kAllTypes) {}
NVGPU_KERNEL(meshgrid_grad, MeshgridGrad, kNumbers) {}
