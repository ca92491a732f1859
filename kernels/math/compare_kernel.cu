#include "headers/math/compare_kernel.h"
#include "headers/math/sum_kernel.h"
#include "kernels/device/functors/compare.cuh"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/map.cuh"

namespace nvgpu {
namespace {

void classify(Context& ctx, const Classify& op, const View& x, const View& out) {
  if (!is_floating(x.dtype) && !is_complex(x.dtype)) return fill(ctx, !op.if_found, out);
  map_to<bool, Inexact>(ctx, op, out, x);
}

}  // namespace

void ops::equal(Context& ctx, const View& x, const View& y, const View& out) {
  map_to<bool, AllTypes>(ctx, Equal{false}, out, x, y);
}

void ops::not_equal(Context& ctx, const View& x, const View& y, const View& out) {
  map_to<bool, AllTypes>(ctx, Equal{true}, out, x, y);
}

void ops::less_than(Context& ctx, const View& x, const View& y, const View& out) {
  map_to<bool, AllTypes>(ctx, Less{false}, out, x, y);
}

void ops::less_equal(Context& ctx, const View& x, const View& y, const View& out) {
  map_to<bool, AllTypes>(ctx, Less{true}, out, x, y);
}

void ops::greater_than(Context& ctx, const View& x, const View& y, const View& out) {
  less_than(ctx, y, x, out);
}

void ops::greater_equal(Context& ctx, const View& x, const View& y, const View& out) {
  less_equal(ctx, y, x, out);
}

void ops::isclose(Context& ctx, const View& x, const View& y, const Tolerance& tolerance,
                  const View& out) {
  const DType dtype = is_floating(x.dtype) || is_complex(x.dtype) ? x.dtype : DType::kFloat64;
  const IsClose op{tolerance.relative, tolerance.absolute, tolerance.equal_nan};
  map_to<bool, Inexact>(ctx, op, out, converted(ctx, x, dtype), converted(ctx, y, dtype));
}

void ops::allclose(Context& ctx, const View& x, const View& y, const Tolerance& tolerance,
                   const View& out) {
  const View each = ctx.scratch(DType::kBool, broadcast_shapes(x.shape, y.shape));
  isclose(ctx, x, y, tolerance, each);
  all(ctx, each.flatten(), out.flatten());
}

void ops::equal_all(Context& ctx, const View& x, const View& y, const View& out) {
  if (x.shape != y.shape) return fill(ctx, false, out);
  const View each = ctx.scratch(DType::kBool, x.shape);
  equal(ctx, x, y, each);
  all(ctx, each.flatten(), out.flatten());
}

void ops::is_empty(Context& ctx, const Dims& shape, const View& out) {
  fill(ctx, shape.product() == 0, out);
}

void ops::isnan(Context& ctx, const View& x, const View& out) {
  classify(ctx, {/*nans=*/true, /*infinities=*/false, /*if_found=*/true}, x, out);
}

void ops::isinf(Context& ctx, const View& x, const View& out) {
  classify(ctx, {/*nans=*/false, /*infinities=*/true, /*if_found=*/true}, x, out);
}

void ops::isfinite(Context& ctx, const View& x, const View& out) {
  classify(ctx, {/*nans=*/true, /*infinities=*/true, /*if_found=*/false}, x, out);
}

}  // namespace nvgpu
