#pragma once

#include "kernels/device/numbers/math.cuh"

namespace nvgpu {

// Where an op is flat it stops the gradient, even an infinite one.
template <class Op>
struct GradUnlessFlat {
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

}  // namespace nvgpu
