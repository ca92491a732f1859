#include "backends/gpu/register/kernel.h"
#include "headers/indexing/selection_kernel.h"
#include "headers/tensor/copy_kernel.h"
#include "kernels/primitives/copy.h"
#include "paddle/phi/kernels/gather_grad_kernel.h"
#include "paddle/phi/kernels/gather_kernel.h"
#include "paddle/phi/kernels/gather_nd_grad_kernel.h"
#include "paddle/phi/kernels/gather_nd_kernel.h"
#include "paddle/phi/kernels/index_add_grad_kernel.h"
#include "paddle/phi/kernels/index_add_kernel.h"
#include "paddle/phi/kernels/index_put_grad_kernel.h"
#include "paddle/phi/kernels/index_put_kernel.h"
#include "paddle/phi/kernels/index_select_grad_kernel.h"
#include "paddle/phi/kernels/index_select_kernel.h"
#include "paddle/phi/kernels/scatter_grad_kernel.h"
#include "paddle/phi/kernels/scatter_kernel.h"
#include "paddle/phi/kernels/scatter_nd_add_grad_kernel.h"
#include "paddle/phi/kernels/scatter_nd_add_kernel.h"

namespace nvgpu {
namespace {

// A column of indices counts as a list.
Selection along(const Tensor& indexed, int axis, const Tensor& index) {
  View list = view(index);
  if (list.rank() == 2 && list.shape[1] == 1) list = list.select(1, 0);
  return {normalize_axis(axis, indexed.dims().size()), list.shape, {list}};
}

// The last axis of `index` holds coordinates in the leading axes.
Selection at_coordinates(const Tensor& index) {
  const View coordinates = view(index).at_least_1d();
  const int last = coordinates.rank() - 1;
  Selection selection{0, coordinates.shape.range(0, last)};
  for (int64_t i = 0; i < coordinates.shape[last]; ++i) {
    selection.indices.push_back(coordinates.select(last, i));
  }
  return selection;
}

void select(Call& call, const Tensor& x, const Selection& selection, Tensor* out) {
  ops::select(call, view(x), selection, call.allocate(out, selection.result_shape(shape_of(x))));
}

void select_grad(Call& call, const Tensor& x, const Selection& selection, const Tensor& dout,
                 Tensor* dx) {
  const View incoming = view(dout);
  ops::select_grad(call, incoming, selection, call.allocate(dx, shape_of(x)));
}

void put(Call& call, const Tensor& x, const Selection& selection, const View& values, Put mode,
         Tensor* out) {
  const View input = view(x);
  ops::put(call, input, selection, values, mode, call.allocate(out, input.shape));
}

void put_grad(Call& call, const Tensor& dout, const Selection& selection, Put mode, Tensor* dx,
              const OptionalView& dvalues) {
  const View incoming = view(dout);
  ops::put_grad(call, incoming, selection, mode, call.allocate_if_wanted(dx), dvalues);
}

void IndexSelect(Call& call, const Tensor& x, const Tensor& index, int axis, Tensor* out) {
  select(call, x, along(x, axis, index), out);
}

void IndexSelectGrad(Call& call, const Tensor& x, const Tensor& index, const Tensor& dout, int axis,
                     Tensor* dx) {
  select_grad(call, x, along(x, axis, index), dout, dx);
}

void Gather(Call& call, const Tensor& x, const Tensor& index, const phi::Scalar& axis,
            Tensor* out) {
  IndexSelect(call, x, index, axis.to<int>(), out);
}

void GatherGrad(Call& call, const Tensor& x, const Tensor& index, const Tensor& dout,
                const phi::Scalar& axis, Tensor* dx) {
  IndexSelectGrad(call, x, index, dout, axis.to<int>(), dx);
}

void GatherNd(Call& call, const Tensor& x, const Tensor& index, Tensor* out) {
  select(call, x, at_coordinates(index), out);
}

void GatherNdGrad(Call& call, const Tensor& x, const Tensor& index, const Tensor& dout,
                  Tensor* dx) {
  select_grad(call, x, at_coordinates(index), dout, dx);
}

Put scatter_mode(bool overwrite) { return overwrite ? Put::kAssign : Put::kReplaceBySum; }

// scatter ignores the updates beyond its last index.
View used_rows(const View& updates, const Selection& rows) {
  return rows.shape.empty() || updates.rank() == 0 ? updates : updates.slice(0, 0, rows.shape[0]);
}

// Unlike an assignment, scatter and index_add do not broadcast.
View one_for_each(const View& values, const Selection& selection, const Tensor& x) {
  const Dims selected = selection.result_shape(shape_of(x));
  require(values.numel() == selected.product(), "values of shape ", values.shape,
          " do not match a selection of shape ", selected);
  return values;
}

void Scatter(Call& call, const Tensor& x, const Tensor& index, const Tensor& updates,
             bool overwrite, Tensor* out) {
  const Selection rows = along(x, 0, index);
  put(call, x, rows, one_for_each(used_rows(view(updates), rows), rows, x), scatter_mode(overwrite),
      out);
}

void ScatterGrad(Call& call, const Tensor& index, const Tensor&, const Tensor& dout, bool overwrite,
                 Tensor* dx, Tensor* dupdates) {
  const Selection rows = along(dout, 0, index);
  OptionalView used;
  if (const OptionalView whole = call.allocate_if_wanted(dupdates)) {
    used = used_rows(*whole, rows);
    if (used->shape != whole->shape) ops::full(call, 0, *whole);
  }
  put_grad(call, dout, rows, scatter_mode(overwrite), dx, used);
}

void ScatterNdAdd(Call& call, const Tensor& x, const Tensor& index, const Tensor& updates,
                  Tensor* out) {
  put(call, x, at_coordinates(index), view(updates), Put::kAdd, out);
}

void ScatterNdAddGrad(Call& call, const Tensor& index, const Tensor&, const Tensor& dout,
                      Tensor* dx, Tensor* dupdates) {
  put_grad(call, dout, at_coordinates(index), Put::kAdd, dx, call.allocate_if_wanted(dupdates));
}

void IndexAdd(Call& call, const Tensor& x, const Tensor& index, const Tensor& values, int axis,
              Tensor* out) {
  const Selection slices = along(x, axis, index);
  put(call, x, slices, one_for_each(view(values), slices, x), Put::kAdd, out);
}

void IndexAddGrad(Call& call, const Tensor& index, const Tensor&, const Tensor& dout, int axis,
                  Tensor* dx, Tensor* dvalues) {
  put_grad(call, dout, along(dout, axis, index), Put::kAdd, dx, call.allocate_if_wanted(dvalues));
}

bool is_empty(const Selection& selection) { return selection.shape.product() == 0; }

void IndexPut(Call& call, const Tensor& x, const Tensors& indices, const Tensor& values,
              bool accumulate, Tensor* out) {
  const Selection selection = ops::selection_of(call, views(indices), shape_of(x));
  // Paddle takes values of any shape if there is nowhere to put them.
  const View given = view(values),
             used = is_empty(selection) ? constant(call, 0, given.dtype) : given;
  put(call, x, selection, used, accumulate ? Put::kAdd : Put::kAssign, out);
}

void IndexPutGrad(Call& call, const Tensor&, const Tensors& indices, const Tensor&,
                  const Tensor& dout, bool accumulate, Tensor* dx, Tensor* dvalues) {
  const Selection selection = ops::selection_of(call, views(indices), shape_of(dout));
  OptionalView wanted = call.allocate_if_wanted(dvalues);
  if (wanted && is_empty(selection)) fill(call, 0, *wanted), wanted.reset();
  put_grad(call, dout, selection, accumulate ? Put::kAdd : Put::kAssign, dx, wanted);
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(index_select, IndexSelect, kAllTypes) {}
NVGPU_VIEW_KERNEL(index_select_grad, IndexSelectGrad, kAllTypes) {}
NVGPU_VIEW_KERNEL(gather, Gather, kAllTypes) {}
NVGPU_VIEW_KERNEL(gather_grad, GatherGrad, kAllTypes) {}
NVGPU_VIEW_KERNEL(gather_nd, GatherNd, kAllTypes) {}
NVGPU_VIEW_KERNEL(gather_nd_grad, GatherNdGrad, kAllTypes) {}
NVGPU_VIEW_KERNEL(scatter, Scatter, kReals) {}
NVGPU_VIEW_KERNEL(scatter_grad, ScatterGrad, kReals) {}
NVGPU_VIEW_KERNEL(scatter_nd_add, ScatterNdAdd, kReals) {}
NVGPU_VIEW_KERNEL(scatter_nd_add_grad, ScatterNdAddGrad, kReals) {}
NVGPU_VIEW_KERNEL(index_add, IndexAdd, kReals) {}
NVGPU_VIEW_KERNEL(index_add_grad, IndexAddGrad, kReals) {}
NVGPU_VIEW_KERNEL(index_put, IndexPut, kAllTypes) {}
NVGPU_VIEW_KERNEL(index_put_grad, IndexPutGrad, kAllTypes) {}
