#include <algorithm>

#include "headers/math/complex_kernel.h"
#include "kernels/device/numbers/math.cuh"
#include "kernels/libraries/cufft.h"
#include "kernels/libraries/fourier.h"
#include "kernels/primitives/base/slow_path.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/for_range.cuh"

namespace nvgpu {
namespace {

// One pass of Stockham's FFT over dense [outer, length, inner]. It joins `radix` transforms of
// length `done` into one.
struct StockhamPass {
  const complex128* in;
  complex128* out;
  int64_t length, inner, done, radix;
  double sign;

  __device__ void operator()(int64_t i) const {
    const int64_t position = i / inner % length, joined = done * radix;
    const int64_t first = position / joined * done + position % done;
    complex128 sum(0);
    for (int64_t part = 0; part < radix; ++part) {
      const complex128 term = in[i + (first + part * (length / radix) - position) * inner];
      const double angle = sign * 2 * M_PI * (part * (position % joined) % joined) / joined;
      sum += term * complex128(cos(angle), sin(angle));
    }
    out[i] = sum;
  }
};

// Transforms dense complex128 `values` along one axis. The result may lie in new scratch memory.
View along_axis(Context& ctx, View values, int axis, FourierSign sign) {
  View next = ctx.scratch(values.dtype, values.shape);
  const int64_t length = values.shape[axis];
  for (int64_t done = 1, radix = 2; done < length; done *= radix) {
    while (length / done % radix != 0) ++radix;
    for_range(ctx, values.numel(),
              StockhamPass{values.as<complex128>(), next.as<complex128>(), length,
                           values.strides[axis], done, radix, static_cast<double>(sign)});
    std::swap(values, next);
  }
  return values;
}

// A real signal's whole spectrum along the last axis, from its first half.
View with_mirror_image(Context& ctx, const View& half, int64_t length) {
  const int last = half.rank() - 1;
  const int64_t kept = half.shape[last], missing = length - kept;
  const View whole = ctx.scratch(half.dtype, half.shape.with(last, length));
  copy(ctx, half, whole.slice(last, 0, kept));
  ops::conj(ctx, half.slice(last, missing, missing, -1), whole.slice(last, kept, missing));
  return whole;
}

// For the emulator, and for whatever the library refuses. Views are [batch, signal...].
void plain_transform(Context& ctx, const View& in, FourierSign sign, const View& out) {
  const int last = in.rank() - 1;
  View values = ctx.scratch(DType::kComplex128, in.shape);
  copy(ctx, in, values);
  for (int axis = 1; axis < last; ++axis) values = along_axis(ctx, values, axis, sign);
  if (!is_complex(out.dtype)) values = with_mirror_image(ctx, values, out.shape[last]);
  copy(ctx, along_axis(ctx, values, last, sign).slice(last, 0, out.shape[last]), out);
}

// With the other axes first, in their order.
View signal_last(const View& view, const Dims& axes) {
  Dims others;
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (std::find(axes.begin(), axes.end(), axis) == axes.end()) others.push_back(axis);
  }
  return view.permute(join(others, axes));
}

// `view` as [batch, signal...] if the library can use it where it lies, or else scratch memory.
View as_batch(Context& ctx, const View& view, int signal_rank) {
  const int split = view.rank() - signal_rank;
  const Dims shape =
      join({view.shape.range(0, split).product()}, view.shape.range(split, view.rank()));
  const OptionalView in_place = view.try_reshape(shape);
  return in_place && cufft::can_address(*in_place) ? *in_place : ctx.scratch(view.dtype, shape);
}

}  // namespace

void fourier(Context& ctx, const View& in, const Dims& axes, FourierSign sign, const View& out) {
  const View source = signal_last(in, axes), target = signal_last(out, axes);
  const View from = as_batch(ctx, source, axes.size()), to = as_batch(ctx, target, axes.size());
  if (from.data != source.data) copy(ctx, source, from.reshape(source.shape));
  if (kEmulated || !cufft::try_transform(ctx, from, sign, to)) {
    if (!kEmulated) {
      warn_of_slow_path(ctx, 1.0 * to.numel() * from.shape.back(), "cuFFT has no plan for ",
                        from.dtype, " signals of shape ", from.shape);
    }
    plain_transform(ctx, from, sign, to);
  }
  if (to.data != target.data) copy(ctx, to.reshape(target.shape), target);
}

}  // namespace nvgpu
