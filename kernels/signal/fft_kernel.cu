// A real signal's spectrum has X[-k] = conjugate(X[k]), so only half of the last axis is stored.
// There frequency 0, and n / 2 if n is even, are their own mirror images. The rest are "paired".

#include <algorithm>

#include "headers/signal/fft_kernel.h"
#include "kernels/libraries/fourier.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/map.cuh"

namespace nvgpu {
namespace {

using ops::Transform;

struct Rescale {
  Scalar factor;
  bool conjugated;

  template <class A>
  __device__ A operator()(A x) const {
    return (conjugated ? conjugate(x) : x) * scalar_as<Real<A>>(factor);
  }
};

struct SymmetricPart {
  Rescale rescale;

  template <class A>
  __device__ A operator()(A x, A mirror_image) const {
    return rescale(x * Real<A>(0.5) + conjugate(mirror_image) * Real<A>(0.5));
  }
};

struct ConjugateOf {
  template <class A>
  __device__ void operator()(A& out, const A* source) const {
    out = conjugate(*source);
  }
};

void rescale(Context& ctx, const Rescale& op, const View& x, const View& out) {
  if (op.factor.real == 1 && !op.conjugated && same_elements(x, out)) return;
  map<Complexes>(ctx, op, out, x);
}

FourierSign sign_of(const Transform& transform) {
  return transform.forward ? FourierSign::kMinus : FourierSign::kPlus;
}

Dims all_but_last(const Dims& axes, int count = 1) {
  return axes.range(0, std::max(axes.size() - count, 0));
}

// As many of the last axes as the library takes at once.
Dims last_group(const Dims& axes) {
  return axes.range(std::max(axes.size() - kMostFourierAxes, 0), axes.size());
}

// In place, over the axes that last_group leaves.
void transform_the_rest(Context& ctx, const View& values, Dims axes, FourierSign sign) {
  while (!(axes = all_but_last(axes, kMostFourierAxes)).empty()) {
    fourier(ctx, values, last_group(axes), sign, values);
  }
}

View paired(const View& spectrum, int axis, int64_t length) {
  return spectrum.slice(axis, 1, (length - 1) / 2);
}

View unpaired(const View& spectrum, int axis, int64_t length) {
  return length % 2 ? spectrum.slice(axis, 0, 1) : spectrum.slice(axis, 0, 2, length / 2);
}

// Calls visit(part), where part(view, mirrored) cuts out of a view the frequencies k of one block,
// or else their -k. Along each axis 0 stays put, and the others are reversed.
template <class Visit>
void for_each_block(const Dims& axes, Visit visit) {
  // Bit i says whether the block has frequency 0 of axes[i], or all the others.
  for (int nonzero = 0; nonzero < 1 << axes.size(); ++nonzero) {
    visit([&](View view, bool mirrored) {
      for (int i = 0; i < axes.size(); ++i) {
        const int axis = axes[i];
        const int64_t rest = view.shape[axis] - 1;
        if (!(nonzero >> i & 1)) {
          view = view.slice(axis, 0, 1);
        } else {
          view = mirrored ? view.slice(axis, rest, rest, -1) : view.slice(axis, 1, rest);
        }
      }
      return view;
    });
  }
}

// fft_c2r, with each paired frequency also multiplied by `weight`.
void to_real(Context& ctx, const View& x, const Transform& transform, double weight,
             const View& out) {
  if (x.empty() || out.empty()) return fill(ctx, 0, out);
  const int axis = transform.axes.back();
  const int64_t length = out.shape[axis];
  require(x.shape[axis] == length / 2 + 1, "a signal of length ", length, " has ", length / 2 + 1,
          " frequencies, but x has shape ", x.shape);

  // The library overwrites its input, has only one sign, and gives anything at all for a spectrum
  // that is not symmetric. One copy sees to all three, and to the scale.
  const View spectrum = ctx.scratch(x.dtype, x.shape);
  rescale(ctx, {transform.factor * weight, transform.forward}, x, spectrum);
  const View edges = unpaired(x, axis, length), mended = unpaired(spectrum, axis, length);
  for_each_block(all_but_last(transform.axes), [&](auto part) {
    map<Complexes>(ctx, SymmetricPart{{transform.factor, transform.forward}}, part(mended, false),
                   part(edges, false), part(edges, true));
  });
  transform_the_rest(ctx, spectrum, transform.axes, FourierSign::kPlus);
  fourier(ctx, spectrum, last_group(transform.axes), FourierSign::kPlus, out);
}

}  // namespace

void ops::fft_c2c(Context& ctx, const View& x, const Transform& transform, const View& out) {
  if (x.empty() || out.empty()) return fill(ctx, 0, out);
  fourier(ctx, x, last_group(transform.axes), sign_of(transform), out);
  transform_the_rest(ctx, out, transform.axes, sign_of(transform));
  rescale(ctx, {transform.factor, false}, out, out);
}

void ops::fft_r2c(Context& ctx, const View& x, const Transform& transform, const View& out) {
  if (x.empty() || out.empty()) return fill(ctx, 0, out);
  const int axis = transform.axes.back();
  const int64_t length = x.shape[axis];
  const View half = out.slice(axis, 0, length / 2 + 1);
  fourier(ctx, x, last_group(transform.axes), FourierSign::kMinus, half);
  transform_the_rest(ctx, half, transform.axes, FourierSign::kMinus);
  rescale(ctx, {transform.factor, !transform.forward}, half, half);
  if (out.shape == half.shape) return;

  const View positive = paired(out, axis, length);
  const View negative = out.slice(axis, half.shape[axis], positive.shape[axis]);
  for_each_block(all_but_last(transform.axes), [&](auto part) {
    // As an address, or the loop would copy it first: its range of memory spans the target's.
    dispatch<Complexes>(out.dtype, [&](auto zero) {
      using T = decltype(zero);
      for_each(ctx, ConjugateOf{}, write<T>(part(negative, false)),
               address<T>(part(positive.flip(axis), true)));
    });
  });
}

void ops::fft_r2c_grad(Context& ctx, const View& dout, const Transform& transform, const View& dx) {
  if (dout.shape != dx.shape) return to_real(ctx, dout, transform.adjoint(), 0.5, dx);
  const View whole = ctx.scratch(dout.dtype, dout.shape);
  fft_c2c(ctx, dout, transform.adjoint(), whole);
  copy(ctx, whole.real(), dx);
}

void ops::fft_c2r(Context& ctx, const View& x, const Transform& transform, const View& out) {
  to_real(ctx, x, transform, 1, out);
}

void ops::fft_c2r_grad(Context& ctx, const View& dout, const Transform& transform, const View& dx) {
  fft_r2c(ctx, dout, transform.adjoint(), dx);
  if (dout.empty() || dx.empty()) return;
  const int axis = transform.axes.back();
  const View counted_twice = paired(dx, axis, dout.shape[axis]);
  rescale(ctx, {2, false}, counted_twice, counted_twice);
}

}  // namespace nvgpu
