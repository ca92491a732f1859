#include "headers/indexing/subscript_kernel.h"
#include "headers/math/where_kernel.h"
#include "headers/tensor/reach.h"
#include "kernels/indexing/assigning.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace {

// `x` if it has the layout that the subscript assumes, and otherwise scratch memory that does.
View in_assumed_layout(Context& ctx, const View& x, const Subscript& subscript) {
  View assumed{x.data, x.dtype, x.shape, subscript.tensor_strides};
  if (x.empty() || same_elements(x, assumed)) return x;
  const Reach reach(assumed.shape, assumed.strides);
  assumed.data = ctx.scratch(x.dtype, {reach.high - reach.low + 1}).select(0, -reach.low).data;
  return assumed;
}

View window_on(const View& x, const Subscript& subscript) {
  View window{x.data, x.dtype, subscript.shape, subscript.strides};
  if (window.empty()) return window;
  const Reach whole(x.shape, x.strides), part(window.shape, window.strides, subscript.offset);
  require(!x.empty() && part.low >= whole.low && part.high <= whole.high, "a window of shape ",
          window.shape, " and strides ", window.strides, " at ", subscript.offset,
          " lies outside shape ", x.shape, " with strides ", x.strides);
  window.data = x.as<char>() + subscript.offset * size_of(x.dtype);
  return window;
}

View window_to_read(Context& ctx, const View& x, const Subscript& subscript) {
  const View source = in_assumed_layout(ctx, x, subscript);
  copy(ctx, x, source);
  return window_on(source, subscript);
}

}  // namespace

void ops::set_value(Context& ctx, const View& x, const Slices& slices, const View& values,
                    const View& out) {
  const View target = slices(out);
  copy(ctx, x, out);
  if (!target.empty()) copy(ctx, as_assigned_to(values, target.shape), target);
}

void ops::set_value(Context& ctx, const View& x, const Slices& slices, const Scalar& value,
                    const View& out) {
  copy(ctx, x, out);
  fill(ctx, value, slices(out));
}

void ops::set_value_grad(Context& ctx, const View& dout, const Slices& slices,
                         const OptionalView& dx, const OptionalView& dvalues) {
  if (dvalues) {
    const View assigned = slices(dout);
    if (assigned.empty()) {
      fill(ctx, 0, *dvalues);
    } else {
      sum_to(ctx, assigned, without_extra_ones(*dvalues, assigned.rank()));
    }
  }
  if (dx) set_value(ctx, dout, slices, Scalar(0), *dx);
}

void ops::get_item(Context& ctx, const View& x, const Subscript& subscript, const View& out) {
  select(ctx, window_to_read(ctx, x, subscript), subscript.selection, out);
}

void ops::get_item_grad(Context& ctx, const View& dout, const Subscript& subscript,
                        const View& dx) {
  const View values = unaliased(ctx, dout, dx);
  const View target = in_assumed_layout(ctx, dx, subscript), window = window_on(target, subscript);
  fill(ctx, 0, target);
  put(ctx, window, subscript.selection, values, Put::kAdd, window);
  copy(ctx, target, dx);
}

void ops::set_item(Context& ctx, const View& x, const Subscript& subscript, const View& values,
                   const View& out) {
  const View target = in_assumed_layout(ctx, out, subscript), window = window_on(target, subscript);
  copy(ctx, x, target);
  if (subscript.mask) {
    masked_fill(ctx, window, *subscript.mask, values, window);
  } else {
    put(ctx, window, subscript.selection, values, Put::kAssign, window);
  }
  copy(ctx, target, out);
}

void ops::set_item(Context& ctx, const View& x, const Subscript& subscript, const Scalar& value,
                   const View& out) {
  set_item(ctx, x, subscript, constant(ctx, value, out.dtype), out);
}

void ops::set_item_grad(Context& ctx, const View& dout, const Subscript& subscript,
                        const OptionalView& dx, const OptionalView& dvalues) {
  if (dvalues) {
    put_grad(ctx, window_to_read(ctx, dout, subscript), subscript.selection, Put::kAssign,
             std::nullopt, dvalues);
  }
  if (dx) set_item(ctx, dout, subscript, Scalar(0), *dx);
}

}  // namespace nvgpu
