#include "headers/math/extremum_kernel.h"
#include "kernels/device/functors/extremum.cuh"
#include "kernels/math/binary_gradient.cuh"

namespace nvgpu {
namespace {

using Comparable = Join<Floats, Indices>;

void choice_grad(Context& ctx, ChooseNumber choice, const View& x, const View& y, const View& dout,
                 const OptionalView& dx, const OptionalView& dy) {
  write_gradients(dout, dx, dy, summed(ctx, GradIfChosen{choice, true}, dout, x, y),
                  summed(ctx, GradIfChosen{choice, false}, dout, x, y));
}

}  // namespace

void ops::maximum(Context& ctx, const View& x, const View& y, const View& out) {
  map<Comparable>(ctx, Larger{}, out, x, y);
}

void ops::minimum(Context& ctx, const View& x, const View& y, const View& out) {
  map<Comparable>(ctx, Smaller{}, out, x, y);
}

void ops::maximum_grad(Context& ctx, const View& x, const View& y, const View& dout,
                       const OptionalView& dx, const OptionalView& dy) {
  write_gradients(dout, dx, dy, summed(ctx, GradIfLarger{}, dout, x, y),
                  summed(ctx, GradIfLarger{}, dout, y, x));
}

void ops::minimum_grad(Context& ctx, const View& x, const View& y, const View& dout,
                       const OptionalView& dx, const OptionalView& dy) {
  maximum_grad(ctx, y, x, dout, dx, dy);
}

void ops::fmax(Context& ctx, const View& x, const View& y, const View& out) {
  map<Comparable>(ctx, ChooseNumber{true}, out, x, y);
}

void ops::fmin(Context& ctx, const View& x, const View& y, const View& out) {
  map<Comparable>(ctx, ChooseNumber{false}, out, x, y);
}

void ops::fmax_grad(Context& ctx, const View& x, const View& y, const View& dout,
                    const OptionalView& dx, const OptionalView& dy) {
  choice_grad(ctx, ChooseNumber{true}, x, y, dout, dx, dy);
}

void ops::fmin_grad(Context& ctx, const View& x, const View& y, const View& dout,
                    const OptionalView& dx, const OptionalView& dy) {
  choice_grad(ctx, ChooseNumber{false}, x, y, dout, dx, dy);
}

}  // namespace nvgpu
