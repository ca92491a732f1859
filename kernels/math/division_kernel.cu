#include "headers/math/division_kernel.h"
#include "kernels/device/functors/divide.cuh"
#include "kernels/math/binary_gradient.cuh"
#include "kernels/primitives/faults.cuh"

namespace nvgpu {
namespace {

// Division is long enough that more copies of it would only cost compile time.
constexpr int kDivisionLanes = 2;

// What a quotient that was rounded towards zero leaves over. It has the sign of x.
template <class A>
__device__ A left_over(A x, A y) {
  if constexpr (std::is_integral_v<A>) {
    return y == 0 || (std::is_signed_v<A> && y == A(-1)) ? 0 : x % y;
  } else {
    return fmod(x, y);
  }
}

template <class A>
__device__ bool was_rounded_up(A rest, A y) {
  return rest != 0 && (rest > 0) != (y > 0);
}

struct TruncDivide {
  static constexpr int kLanes = kDivisionLanes;

  template <class A>
  __device__ A operator()(A x, A y) const {
    if constexpr (std::is_integral_v<A>) {
      return Divide{}(x, y);
    } else {
      return trunc(x / y);
    }
  }
};

struct FloorDivide {
  static constexpr int kLanes = kDivisionLanes;

  template <class A>
  __device__ A operator()(A x, A y) const {
    const A rest = left_over(x, y);
    if constexpr (std::is_integral_v<A>) {
      return Divide{}(x, y) - was_rounded_up(rest, y);
    } else {
      if (y == 0) return x / y;
      // floor(x / y) would be one too many where the quotient rounds up to a whole number.
      return copysign(rint((x - rest) / y) - was_rounded_up(rest, y), x / y);
    }
  }
};

struct Remainder {
  static constexpr int kLanes = kDivisionLanes;

  template <class A>
  __device__ A operator()(A x, A y) const {
    if constexpr (kIsComplex<A>) {
      const A quotient = x / y;
      return x - y * A(round(quotient.re), round(quotient.im));
    } else {
      const A rest = left_over(x, y);
      if constexpr (std::is_floating_point_v<A>) {
        if (rest == 0) return copysign(rest, y);
      }
      return was_rounded_up(rest, y) ? rest + y : rest;
    }
  }
};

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

struct DivisorGrad {
  static constexpr int kLanes = 1;

  template <class A>
  __device__ A operator()(A dout, A x, A y) const {
    return -dout * FloorDivide{}(x, y);
  }
};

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
