#include "kernels/primitives/copy.h"
#include "kernels/primitives/map.cuh"
#include "kernels/primitives/transpose.h"

namespace nvgpu {
namespace {

template <class T>
struct Constant {
  T value;
  __device__ T operator()() const { return value; }
};

DType bits_dtype(int size) {
  switch (size) {
    case 1: return DType::kUInt8;
    case 2: return DType::kInt16;
    case 4: return DType::kInt32;
    case 8: return DType::kInt64;
    default: return DType::kComplex128;
  }
}

bool can_pair_elements(const View& view) {
  if (view.rank() == 0 || view.strides.back() != 1 || view.shape.back() % 2 != 0) return false;
  for (int axis = 0; axis < view.rank() - 1; ++axis) {
    if (view.shape[axis] > 1 && view.strides[axis] % 2 != 0) return false;
  }
  return view.is_aligned_to(2 * size_of(view.dtype));
}

void pair_elements(View& view) {
  view.dtype = bits_dtype(2 * size_of(view.dtype));
  view.shape.back() /= 2;
  for (int axis = 0; axis < view.rank() - 1; ++axis) view.strides[axis] /= 2;
}

}  // namespace

View as_bits(const View& view) { return view.bit_cast(bits_dtype(size_of(view.dtype))); }

void widen_elements(View& a, View& b) {
  while (size_of(a.dtype) < kPackBytes && can_pair_elements(a) && can_pair_elements(b)) {
    pair_elements(a);
    pair_elements(b);
  }
}

void copy(Context& ctx, const View& source, const View& target) {
  if (target.empty()) return;
  if (source.dtype != target.dtype) return convert_elements(ctx, source, target);
  if (same_elements(source, target)) return;
  View views[] = {as_bits(target),
                  as_bits(unaliased(ctx, source, target)).broadcast_to(target.shape)};
  simplify_together(views, 2);
  auto& [to, from] = views;
  widen_elements(to, from);
  if (!try_transposing_copy(ctx, from, to)) map<Bits>(ctx, Identity{}, to, from);
}

void fill(Context& ctx, const Scalar& value, const View& target) {
  if (target.dtype > DType::kUInt64) {
    return copy(ctx, constant(ctx, value, DType::kFloat32), target);
  }
  unsigned char bytes[kPackBytes];
  dispatch<Join<AllTypes, Types<uint16_t, uint32_t, uint64_t>>>(target.dtype, [&](auto zero) {
    const auto element = scalar_as<decltype(zero)>(value);
    memcpy(bytes, &element, sizeof element);
  });
  const View bits = as_bits(target);
  dispatch<Bits>(bits.dtype, [&](auto element) {
    using T = decltype(element);
    memcpy(&element, bytes, sizeof element);
    map_as<T>(ctx, Constant<T>{element}, bits);
  });
}

View constant(Context& ctx, const Scalar& value, DType dtype) {
  const View view = ctx.scratch(dtype, {});
  fill(ctx, value, view);
  return view;
}

View densified(Context& ctx, const View& view) {
  if (view.is_dense()) return view;
  const View dense = ctx.scratch(view.dtype, view.shape);
  copy(ctx, view, dense);
  return dense;
}

View converted(Context& ctx, const View& view, DType dtype) {
  if (view.dtype == dtype) return view;
  const View stored = view.without_broadcast();
  const View result = ctx.scratch(dtype, stored.shape);
  copy(ctx, stored, result);
  return result.broadcast_to(view.shape);
}

View reshaped(Context& ctx, const View& view, const Dims& shape) {
  const OptionalView in_place = view.try_reshape(shape);
  return in_place ? *in_place : densified(ctx, view).reshape(shape);
}

View unaliased(Context& ctx, const View& view, const View& written) {
  if (!may_overlap(view, written)) return view;
  const View stored = view.without_broadcast();
  const View apart = ctx.scratch(view.dtype, stored.shape);
  copy(ctx, stored, apart);
  return apart.broadcast_to(view.shape);
}

}  // namespace nvgpu
