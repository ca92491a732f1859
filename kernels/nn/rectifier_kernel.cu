#include "headers/nn/rectifier_kernel.h"
#include "kernels/device/functors/rectifier.cuh"
#include "kernels/math/binary_gradient.cuh"
#include "kernels/primitives/derivative.cuh"

namespace nvgpu {

void ops::relu(Context& ctx, const View& x, const View& out) { map<Floats>(ctx, Relu{}, out, x); }

void ops::relu_grad(Context& ctx, const View& out, const View& dout, const View& dx) {
  map<Floats>(ctx, GradUnlessFlat<Relu>{}, dx, out, dout);
}

void ops::relu6(Context& ctx, const View& x, const View& out) { hardtanh(ctx, x, 0, 6, out); }

void ops::relu6_grad(Context& ctx, const View& out, const View& dout, const View& dx) {
  hardtanh_grad(ctx, out, dout, 0, 6, dx);
}

void ops::leaky_relu(Context& ctx, const View& x, double alpha, const View& out) {
  map<Floats>(ctx, LeakyRelu{alpha}, out, x);
}

void ops::leaky_relu_grad(Context& ctx, const View& x, const View& dout, double alpha,
                          const View& dx) {
  map_gradient<Floats>(ctx, LeakyRelu{alpha}, dx, x, dout);
}

void ops::prelu(Context& ctx, const View& x, const View& alpha, const View& out) {
  map<Floats>(ctx, Prelu{}, out, x, alpha);
}

void ops::prelu_grad(Context& ctx, const View& x, const View& alpha, const View& dout,
                     const OptionalView& dx, const OptionalView& dalpha) {
  write_gradients(
      dout, dx, dalpha,
      [&](const View& gradient) { map<Floats>(ctx, PreluGrad{}, gradient, dout, x, alpha); },
      summed(ctx, PreluAlphaGrad{}, dout, x));
}

void ops::thresholded_relu(Context& ctx, const View& x, float threshold, float value,
                           const View& out) {
  map<Floats>(ctx, ThresholdedRelu{threshold, value}, out, x);
}

void ops::thresholded_relu_grad(Context& ctx, const View& x, const View& dout, float threshold,
                                float value, const View& dx) {
  map<Floats>(ctx, GradUnlessFlat<ThresholdedRelu>{{threshold, value}}, dx, x, dout);
}

void ops::hardtanh(Context& ctx, const View& x, float low, float high, const View& out) {
  map<Floats>(ctx, HardTanh{low, high}, out, x);
}

void ops::hardtanh_grad(Context& ctx, const View& x, const View& dout, float low, float high,
                        const View& dx) {
  map<Floats>(ctx, GradUnlessFlat<HardTanh>{{low, high}}, dx, x, dout);
}

void ops::hard_shrink(Context& ctx, const View& x, float threshold, const View& out) {
  map<Floats>(ctx, HardShrink{threshold}, out, x);
}

void ops::hard_shrink_grad(Context& ctx, const View& x, const View& dout, float threshold,
                           const View& dx) {
  map<Floats>(ctx, GradUnlessFlat<HardShrink>{{threshold}}, dx, x, dout);
}

void ops::softshrink(Context& ctx, const View& x, float threshold, const View& out) {
  map<Floats>(ctx, SoftShrink{threshold}, out, x);
}

void ops::softshrink_grad(Context& ctx, const View& x, const View& dout, float threshold,
                          const View& dx) {
  map<Floats>(ctx, GradUnlessFlat<SoftShrink>{{threshold}}, dx, x, dout);
}

void ops::hardsigmoid(Context& ctx, const View& x, float slope, float offset, const View& out) {
  map<Floats>(ctx, HardSigmoid{slope, offset}, out, x);
}

void ops::hardsigmoid_grad(Context& ctx, const View& out, const View& dout, float slope,
                           float offset, const View& dx) {
  map_gradient<Floats>(ctx, HardSigmoid{slope, offset}, dx, out, dout);
}

void ops::hardswish(Context& ctx, const View& x, const View& out) {
  map<Inexact>(ctx, HardSwish{}, out, x);
}

void ops::hardswish_grad(Context& ctx, const View& x, const View& dout, const View& dx) {
  map_gradient<Inexact>(ctx, HardSwish{}, dx, x, dout);
}

}  // namespace nvgpu
