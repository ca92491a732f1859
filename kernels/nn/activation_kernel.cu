#include "headers/nn/activation_kernel.h"
#include "kernels/device/functors/activation.cuh"
#include "kernels/primitives/derivative.cuh"

namespace nvgpu {

void ops::gelu(Context& ctx, const View& x, bool approximate, const View& out) {
  if (approximate) return map<Floats>(ctx, TanhGelu{}, out, x);
  map<Floats>(ctx, Gelu{}, out, x);
}

void ops::gelu_grad(Context& ctx, const View& x, const View& dout, bool approximate,
                    const View& dx) {
  if (approximate) return map_gradient<Floats>(ctx, TanhGelu{}, dx, x, dout);
  map_gradient<Floats>(ctx, Gelu{}, dx, x, dout);
}

void ops::sigmoid(Context& ctx, const View& x, const View& out) {
  map<Inexact>(ctx, Sigmoid{}, out, x);
}

void ops::sigmoid_grad(Context& ctx, const View& out, const View& dout, const View& dx) {
  map_gradient<Inexact>(ctx, Sigmoid{}, dx, out, dout);
}

void ops::silu(Context& ctx, const View& x, const View& out) { map<Inexact>(ctx, Silu{}, out, x); }

void ops::silu_grad(Context& ctx, const View& x, const View& dout, const View& dx) {
  map_gradient<Inexact>(ctx, Silu{}, dx, x, dout);
}

void ops::logsigmoid(Context& ctx, const View& x, const View& out) {
  map<Inexact>(ctx, LogSigmoid{}, out, x);
}

void ops::logsigmoid_grad(Context& ctx, const View& x, const View& dout, const View& dx) {
  map_gradient<Inexact>(ctx, LogSigmoid{}, dx, x, dout);
}

void ops::softplus(Context& ctx, const View& x, double beta, double threshold, const View& out) {
  map<Inexact>(ctx, Softplus{beta, threshold}, out, x);
}

void ops::softplus_grad(Context& ctx, const View& x, const View& dout, double beta,
                        double threshold, const View& dx) {
  map_gradient<Inexact>(ctx, Softplus{beta, threshold}, dx, x, dout);
}

void ops::mish(Context& ctx, const View& x, float threshold, const View& out) {
  map<Floats>(ctx, Mish{threshold}, out, x);
}

void ops::mish_grad(Context& ctx, const View& x, const View& dout, float threshold,
                    const View& dx) {
  map_gradient<Floats>(ctx, Mish{threshold}, dx, x, dout);
}

void ops::elu(Context& ctx, const View& x, float alpha, const View& out) {
  map<Floats>(ctx, ExponentialLinear{1, alpha, 1}, out, x);
}

void ops::elu_grad(Context& ctx, const View& x, const View& dout, float alpha, const View& dx) {
  map_gradient<Floats>(ctx, ExponentialLinear{1, alpha, 1}, dx, x, dout);
}

void ops::celu(Context& ctx, const View& x, float alpha, const View& out) {
  map<Floats>(ctx, ExponentialLinear{1, alpha, 1.0 / alpha}, out, x);
}

void ops::celu_grad(Context& ctx, const View& x, const View& dout, float alpha, const View& dx) {
  map_gradient<Floats>(ctx, ExponentialLinear{1, alpha, 1.0 / alpha}, dx, x, dout);
}

void ops::selu(Context& ctx, const View& x, float scale, float alpha, const View& out) {
  map<Floats>(ctx, ExponentialLinear{scale, double{scale} * alpha, 1}, out, x);
}

void ops::selu_grad(Context& ctx, const View& out, const View& dout, float scale, float alpha,
                    const View& dx) {
  map_gradient<Floats>(ctx, Selu{scale, double{scale} * alpha}, dx, out, dout);
}

void ops::softsign(Context& ctx, const View& x, const View& out) {
  map<Inexact>(ctx, Softsign{}, out, x);
}

void ops::softsign_grad(Context& ctx, const View& x, const View& dout, const View& dx) {
  map<Inexact>(ctx, SoftsignGrad{}, dx, x, dout);
}

void ops::tanh_shrink(Context& ctx, const View& x, const View& out) {
  map<Floats>(ctx, TanhShrink{}, out, x);
}

void ops::tanh_shrink_grad(Context& ctx, const View& x, const View& dout, const View& dx) {
  map_gradient<Floats>(ctx, TanhShrink{}, dx, x, dout);
}

void ops::stanh(Context& ctx, const View& x, float scale_a, float scale_b, const View& out) {
  map<Inexact>(ctx, ScaledTanh{scale_a, scale_b}, out, x);
}

void ops::stanh_grad(Context& ctx, const View& x, const View& dout, float scale_a, float scale_b,
                     const View& dx) {
  map_gradient<Inexact>(ctx, ScaledTanh{scale_a, scale_b}, dx, x, dout);
}

}  // namespace nvgpu
