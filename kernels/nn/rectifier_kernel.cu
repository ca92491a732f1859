#include "headers/nn/rectifier_kernel.h"
#include "kernels/math/binary_gradient.cuh"
#include "kernels/primitives/numbers/derivative.cuh"

namespace nvgpu {
namespace {

// Where an op is flat it stops the gradient, even an infinite one.
template <class Op>
struct Gate {
  Op op;

  template <class A>
  __device__ A operator()(A kept, A dout) const {
    return op.is_flat(kept) ? A(0) : dout;
  }
};

struct Relu {
  template <class A>
  __device__ A operator()(A x) const {
    return x <= 0 ? A(0) : x;
  }
  template <class A>
  __device__ bool is_flat(A out) const {
    return !(out > 0);
  }
};

struct HardTanh {
  float low, high;

  template <class A>
  __device__ A operator()(A x) const {
    const A raised = x < low ? A(low) : x;
    return raised > high ? A(high) : raised;
  }
  template <class A>
  __device__ bool is_flat(A x) const {
    return !(x > low && x < high);
  }
};

struct HardShrink {
  float threshold;

  template <class A>
  __device__ A operator()(A x) const {
    return is_flat(x) ? A(0) : x;
  }
  template <class A>
  __device__ bool is_flat(A x) const {
    return fabs(x) < threshold;
  }
};

struct SoftShrink {
  float threshold;

  template <class A>
  __device__ A operator()(A x) const {
    return is_flat(x) ? A(0) : x - copysign(A(1), x) * threshold;
  }
  template <class A>
  __device__ bool is_flat(A x) const {
    return fabs(x) <= threshold;
  }
};

struct ThresholdedRelu {
  float threshold, value;

  template <class A>
  __device__ A operator()(A x) const {
    return is_flat(x) ? A(value) : x;
  }
  template <class A>
  __device__ bool is_flat(A x) const {
    return x <= threshold;
  }
};

struct LeakyRelu {
  Scalar alpha;

  template <class A>
  __device__ A operator()(A x) const {
    return x * slope(x);
  }
  template <class A>
  __device__ A slope(A x) const {
    return x < 0 ? scalar_as<A>(alpha) : A(1);
  }
};

struct Prelu {
  template <class A>
  __device__ A operator()(A x, A alpha) const {
    return x > 0 ? x : x * alpha;
  }
};

struct PreluGrad {
  template <class A>
  __device__ A operator()(A dout, A x, A alpha) const {
    return x > 0 ? dout : dout * alpha;
  }
};

struct PreluAlphaGrad {
  template <class A>
  __device__ A operator()(A dout, A x) const {
    return x > 0 ? 0 : dout * x;
  }
};

struct HardSigmoid {
  float steepness, offset;

  template <class A>
  __device__ A operator()(A x) const {
    return HardTanh{0, 1}(x * steepness + offset);
  }
  template <class A>
  __device__ A slope(A out) const {
    return out > 0 && out < 1 ? steepness : 0;
  }
};

struct HardSwish {
  template <class A>
  __device__ A operator()(A x) const {
    if (real_part(x) >= 3) return x;
    return x * (real_part(x) <= -3 ? A(0) : (x + A(3)) * Real<A>(1.0 / 6));
  }
  template <class A>
  __device__ A slope(A x) const {
    if (real_part(x) >= 3) return A(1);
    return real_part(x) <= -3 ? A(0) : x * Real<A>(1.0 / 3) + A(0.5);
  }
};

}  // namespace

void ops::relu(Context& ctx, const View& x, const View& out) { map<Floats>(ctx, Relu{}, out, x); }

void ops::relu_grad(Context& ctx, const View& out, const View& dout, const View& dx) {
  map<Floats>(ctx, Gate<Relu>{}, dx, out, dout);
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
  map<Floats>(ctx, Gate<ThresholdedRelu>{{threshold, value}}, dx, x, dout);
}

void ops::hardtanh(Context& ctx, const View& x, float low, float high, const View& out) {
  map<Floats>(ctx, HardTanh{low, high}, out, x);
}

void ops::hardtanh_grad(Context& ctx, const View& x, const View& dout, float low, float high,
                        const View& dx) {
  map<Floats>(ctx, Gate<HardTanh>{{low, high}}, dx, x, dout);
}

void ops::hard_shrink(Context& ctx, const View& x, float threshold, const View& out) {
  map<Floats>(ctx, HardShrink{threshold}, out, x);
}

void ops::hard_shrink_grad(Context& ctx, const View& x, const View& dout, float threshold,
                           const View& dx) {
  map<Floats>(ctx, Gate<HardShrink>{{threshold}}, dx, x, dout);
}

void ops::softshrink(Context& ctx, const View& x, float threshold, const View& out) {
  map<Floats>(ctx, SoftShrink{threshold}, out, x);
}

void ops::softshrink_grad(Context& ctx, const View& x, const View& dout, float threshold,
                          const View& dx) {
  map<Floats>(ctx, Gate<SoftShrink>{{threshold}}, dx, x, dout);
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
