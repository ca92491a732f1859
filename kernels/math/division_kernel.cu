#include "headers/math/division_kernel.h"
#include "kernels/device/functors/division.cuh"
#include "kernels/math/binary_gradient.cuh"
#include "kernels/primitives/faults.cuh"

namespace nvgpu {
namespace {

template <class Op>
struct OfIntegers {
  static constexpr int kLanes = kDivisionLanes;
  ValueCheck check;

  template <class A>
  __device__ A operator()(A x, A y) const {
    return check(y != 0, x) ? Op{}(x, y) : 0;
  }
};

template <class Op, class Whole, class Fractional>
void map_division(Context& ctx, const View& x, const View& y, const View& out) {
  if (is_floating(out.dtype) || is_complex(out.dtype)) return map<Fractional>(ctx, Op{}, out, x, y);
  const ValueCheck check(ctx, "Integer division by zero, with the dividend");
  map<Whole>(ctx, OfIntegers<Op>{check}, out, x, y);
}

}  // namespace

void ops::trunc_divide(Context& ctx, const View& x, const View& y, const View& out) {
  map_division<TruncDivide, Join<Integers, Bools>, Floats>(ctx, x, y, out);
}

void ops::floor_divide(Context& ctx, const View& x, const View& y, const View& out) {
  map_division<FloorDivide, Integers, Floats>(ctx, x, y, out);
}

void ops::remainder(Context& ctx, const View& x, const View& y, const View& out) {
  map_division<Remainder, Integers, Inexact>(ctx, x, y, out);
}

void ops::remainder_grad(Context& ctx, const View& x, const View& y, const View& dout,
                         const OptionalView& dx, const OptionalView& dy) {
  write_gradients(
      dout, dx, dy, [&](const View& gradient) { sum_to(ctx, dout, gradient); },
      summed<Join<Floats, Indices>>(ctx, DivisorGrad{}, dout, x, y));
}

}  // namespace nvgpu
