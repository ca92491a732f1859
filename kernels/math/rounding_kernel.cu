#include "headers/math/rounding_kernel.h"
#include "kernels/device/functors/rounding.cuh"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/map.cuh"

namespace nvgpu {
namespace {

template <class Op>
void round_with(Context& ctx, const Op& op, const View& x, const View& out) {
  if (is_floating(x.dtype)) return map<Floats>(ctx, op, out, x);
  if (!is_complex(x.dtype)) return copy(ctx, x, out);
  round_with(ctx, op, x.real(), out.real());
  round_with(ctx, op, x.imag(), out.imag());
}

int64_t infinity_bits(DType dtype) {
  switch (dtype) {
    case DType::kFloat16: return 0x7c00;
    case DType::kBFloat16: return 0x7f80;
    case DType::kFloat32: return 0x7f800000;
    default: return 0x7ff0000000000000;
  }
}

}  // namespace

void ops::floor(Context& ctx, const View& x, const View& out) {
  round_with(ctx, ToWhole{ToWhole::kDown}, x, out);
}

void ops::ceil(Context& ctx, const View& x, const View& out) {
  round_with(ctx, ToWhole{ToWhole::kUp}, x, out);
}

void ops::trunc(Context& ctx, const View& x, const View& out) {
  round_with(ctx, ToWhole{ToWhole::kTowardsZero}, x, out);
}

void ops::rint(Context& ctx, const View& x, const View& out) {
  round_with(ctx, ToWhole{ToWhole::kNearest}, x, out);
}

void ops::round(Context& ctx, const View& x, int decimals, const View& out) {
  if (decimals == 0) return rint(ctx, x, out);
  round_with(ctx, ToDecimals{::pow(10.0, fabs(static_cast<double>(decimals))), decimals > 0}, x,
             out);
}

void ops::step_grad(Context& ctx, const View& dx) { fill(ctx, 0, dx); }

void ops::nextafter(Context& ctx, const View& x, const View& y, const View& out) {
  map<Types<int16_t, int32_t, int64_t>>(ctx, NextAfter{infinity_bits(out.dtype)}, as_bits(out),
                                        as_bits(converted(ctx, x, out.dtype)),
                                        as_bits(converted(ctx, y, out.dtype)));
}

}  // namespace nvgpu
