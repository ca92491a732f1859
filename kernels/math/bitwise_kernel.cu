#include "headers/math/bitwise_kernel.h"
#include "kernels/device/functors/bitwise.cuh"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/map.cuh"

namespace nvgpu {
namespace {

// Signs mean nothing to and, or and xor, so one type of each size serves.
using Words = Types<uint8_t, int16_t, int32_t, int64_t>;

template <class Op>
void map_words(Context& ctx, const Op& op, const View& out, const View& x, const View& y) {
  require(x.dtype == y.dtype, "the inputs must share a dtype, but are ", x.dtype, " and ", y.dtype);
  map<Words>(ctx, op, as_bits(out), as_bits(x), as_bits(y));
}

View truth(Context& ctx, const View& x) { return converted(ctx, x, DType::kBool); }

}  // namespace

void ops::bitwise_and(Context& ctx, const View& x, const View& y, const View& out) {
  map_words(ctx, BitwiseAnd{}, out, x, y);
}

void ops::bitwise_or(Context& ctx, const View& x, const View& y, const View& out) {
  map_words(ctx, BitwiseOr{}, out, x, y);
}

void ops::bitwise_xor(Context& ctx, const View& x, const View& y, const View& out) {
  map_words(ctx, BitwiseXor{}, out, x, y);
}

void ops::bitwise_not(Context& ctx, const View& x, const View& out) {
  map<Join<Integers, Bools>>(ctx, BitwiseNot{}, out, x);
}

void ops::bitwise_left_shift(Context& ctx, const View& x, const View& count, bool,
                             const View& out) {
  map_words(ctx, ShiftLeft{}, out, x, count);
}

void ops::bitwise_right_shift(Context& ctx, const View& x, const View& count, bool arithmetic,
                              const View& out) {
  map<Integers>(ctx, ShiftRight{arithmetic}, out, x, count);
}

void ops::logical_and(Context& ctx, const View& x, const View& y, const View& out) {
  bitwise_and(ctx, truth(ctx, x), truth(ctx, y), out);
}

void ops::logical_or(Context& ctx, const View& x, const View& y, const View& out) {
  bitwise_or(ctx, truth(ctx, x), truth(ctx, y), out);
}

void ops::logical_xor(Context& ctx, const View& x, const View& y, const View& out) {
  bitwise_xor(ctx, truth(ctx, x), truth(ctx, y), out);
}

void ops::logical_not(Context& ctx, const View& x, const View& out) {
  bitwise_not(ctx, truth(ctx, x), out);
}

}  // namespace nvgpu
