#include <algorithm>

#include "headers/tensor/pad_kernel.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/for_each.cuh"

namespace nvgpu {
namespace {

using ops::PadMode;

constexpr int kPaddedAxes = 3;

// Out of line: 64-bit division is a hundred instructions, and only circular borders run it.
__device__ __attribute__((noinline)) int64_t modulo(int64_t i, int64_t length) {
  const int64_t remainder = i % length;
  return remainder < 0 ? remainder + length : remainder;
}

// How positions along one axis of the input and of the padded tensor correspond.
struct PaddedAxis {
  PadMode mode;
  int64_t length, before, padded_length;
  int64_t stride;  // of whichever tensor is read

  __device__ int64_t wrapped(int64_t i) const {
    return i >= 0 && i < length ? i : modulo(i, length);
  }

  __device__ int64_t source_of(int64_t position) const {
    const int64_t i = position - before, last = length - 1;
    if (mode == PadMode::kCircular) return wrapped(i);
    if (i < 0) return mode == PadMode::kReflect ? -i : 0;
    if (i > last) return mode == PadMode::kReflect ? 2 * last - i : last;
    return i;
  }

  // The first position from `from` on whose source is `i`. It may lie past the end.
  __device__ int64_t next_copy(int64_t i, int64_t from) const {
    const int64_t home = before + i, last = length - 1;
    if (mode == PadMode::kCircular) return from + wrapped(home - from);
    if (mode == PadMode::kReplicate) {
      if (from <= home) return i == 0 ? from : home;
      return i == last ? from : padded_length;
    }
    if (from <= before - i) return before - i;
    if (from <= home) return home;
    return from <= before + 2 * last - i ? before + 2 * last - i : padded_length;
  }
};

struct PaddedAxes {
  PaddedAxis depth, height, width;
};

template <class T>
struct ReadSource : PaddedAxes {
  static constexpr int kLanes = 4;  // with one, a thread mostly waits for its single load
  __device__ void operator()(T& out, const T* x, int64_t d, int64_t h, int64_t w) const {
    out = x[depth.source_of(d) * depth.stride + height.source_of(h) * height.stride +
            width.source_of(w) * width.stride];
  }
};

// Each element gathers the gradients of its copies, which needs no atomics.
template <class T>
struct SumCopies : PaddedAxes {
  static constexpr int kLanes = 1;
  int64_t first[kPaddedAxes];  // of the part that is written

  template <class Term>
  __device__ static Compute<T> sum_along(const PaddedAxis& axis, int64_t i, Term term) {
    Compute<T> total(0);
#pragma unroll 1
    for (int64_t at = axis.next_copy(i, 0); at < axis.padded_length;
         at = axis.next_copy(i, at + 1)) {
      total = total + term(at * axis.stride);
    }
    return total;
  }

  __device__ void operator()(Compute<T>& dx, const T* dout, int64_t d, int64_t h, int64_t w) const {
    dx = sum_along(depth, first[0] + d, [&](int64_t plane) {
      return sum_along(height, first[1] + h, [&](int64_t row) {
        return sum_along(width, first[2] + w,
                         [&](int64_t cell) { return widen(dout[plane + row + cell]); });
      });
    });
  }
};

PaddedAxes padded_axes(const Dims& shape, const Dims& before, const Dims& padded_shape,
                       PadMode mode, const Dims& strides) {
  const auto axis_at = [&](int i) {
    const int axis = shape.size() - kPaddedAxes + i;
    const int64_t length = shape[axis], after = padded_shape[axis] - length - before[i];
    require(mode != PadMode::kReflect || std::max(before[i], after) < length, "an axis of ", length,
            " is too short to reflect by ", Dims{before[i], after});
    return PaddedAxis{mode, length, before[i], padded_shape[axis], strides[axis]};
  };
  return {axis_at(0), axis_at(1), axis_at(2)};
}

// Gives `op` each element of `written`, the start of its volume in `source`, and its coordinates.
template <class T, class Op>
void for_each_in_volume(Context& ctx, const Op& op, const View& written, const View& source) {
  const int first = written.rank() - kPaddedAxes;
  const Dims strides = join(source.strides.range(0, first), Dims::filled(kPaddedAxes, 0));
  const Dims& shape = written.shape;
  for_each(ctx, op, write<T>(written), address<T>({source.data, source.dtype, shape, strides}),
           coordinate(shape, first), coordinate(shape, first + 1), coordinate(shape, first + 2));
}

}  // namespace

void ops::pad(Context& ctx, const View& x, const Dims& before, const Scalar& value,
              const View& out) {
  View source = unaliased(ctx, x, out), target = out;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t first = std::max<int64_t>(before[axis], 0);
    const int64_t end = std::min(before[axis] + x.shape[axis], out.shape[axis]);
    const int64_t length = std::max<int64_t>(end - first, 0);
    source = source.slice(axis, first - before[axis], length);
    target = target.slice(axis, first, length);
  }
  if (target.shape != out.shape) fill(ctx, value, out);
  copy(ctx, source, target);
}

void ops::pad3d(Context& ctx, const View& x, const Dims& before, PadMode mode, const View& out) {
  if (out.empty()) return;
  require(!x.empty(), "shape ", x.shape, " has nothing to pad with");
  const View source = as_bits(unaliased(ctx, x, out));
  const PaddedAxes axes = padded_axes(x.shape, before, out.shape, mode, source.strides);
  dispatch<Bits>(source.dtype, [&](auto zero) {
    using T = decltype(zero);
    for_each_in_volume<T>(ctx, ReadSource<T>{axes}, as_bits(out), source);
  });
}

void ops::pad3d_grad(Context& ctx, const View& dout, const Dims& before, PadMode mode,
                     const View& dx) {
  if (dout.empty() || dx.empty()) return fill(ctx, 0, dx);
  const View source = unaliased(ctx, dout, dx);
  const PaddedAxes axes = padded_axes(dx.shape, before, dout.shape, mode, source.strides);
  const auto sum_copies = [&](int i, int64_t first, int64_t length) {
    dispatch<Inexact>(dx.dtype, [&](auto zero) {
      SumCopies<decltype(zero)> op{axes, {}};
      op.first[i] = first;
      for_each_in_volume<decltype(zero)>(
          ctx, op, dx.slice(dx.rank() - kPaddedAxes + i, first, length), source);
    });
  };
  // Only a border has several copies, and a plain copy of the rest is many times as fast.
  constexpr int64_t kLeastElementsForCopy = 1 << 16;
  if (dx.numel() < kLeastElementsForCopy) return sum_copies(0, 0, axes.depth.length);
  pad(ctx, source,
      join(Dims::filled(dx.rank() - kPaddedAxes, 0), {-before[0], -before[1], -before[2]}), 0, dx);
  const PaddedAxis all[] = {axes.depth, axes.height, axes.width};
  for (int i = 0; i < kPaddedAxes; ++i) {
    const PaddedAxis& axis = all[i];
    const int64_t reach = std::max(axis.before, axis.padded_length - axis.length - axis.before);
    if (reach <= 0) continue;
    const int64_t border = std::min(reach + 1, axis.length);
    sum_copies(i, 0, border), sum_copies(i, axis.length - border, border);
  }
}

}  // namespace nvgpu
