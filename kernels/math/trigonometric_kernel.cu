#include "headers/math/trigonometric_kernel.h"
#include "kernels/primitives/numbers/complex_functions.cuh"
#include "kernels/primitives/numbers/derivative.cuh"

namespace nvgpu {
namespace {

// sqrt(1 - x^2), in a form that neither cancels near 1 nor overflows.
template <class A>
__device__ A cosine_from_sine(A x) {
  return sqrt(A(1) - x) * sqrt(A(1) + x);
}

struct Sin {
  static constexpr int kLanes = 4;

  template <class A>
  __device__ A operator()(A x) const {
    return sin(x);
  }
  template <class A>
  __device__ A slope(A x) const {
    return cos(x);
  }
};

struct Cos {
  static constexpr int kLanes = 4;

  template <class A>
  __device__ A operator()(A x) const {
    return cos(x);
  }
  template <class A>
  __device__ A slope(A x) const {
    return -sin(x);
  }
};

struct Tan {
  static constexpr int kLanes = 2;

  template <class A>
  __device__ A operator()(A x) const {
    return tan(x);
  }
  template <class A>
  __device__ A slope(A x) const {
    const A t = tan(x);
    return A(1) + t * t;
  }
};

struct Asin {
  static constexpr int kLanes = 2;

  template <class A>
  __device__ A operator()(A x) const {
    return asin(x);
  }
  template <class A>
  __device__ A slope(A x) const {
    return A(1) / cosine_from_sine(x);
  }
};

struct Acos {
  static constexpr int kLanes = 2;

  template <class A>
  __device__ A operator()(A x) const {
    return acos(x);
  }
  template <class A>
  __device__ A slope(A x) const {
    return A(-1) / cosine_from_sine(x);
  }
};

struct Atan {
  static constexpr int kLanes = 2;

  template <class A>
  __device__ A operator()(A x) const {
    return atan(x);
  }
  template <class A>
  __device__ A slope(A x) const {
    return A(1) / (A(1) + x * x);
  }
};

struct Sinh {
  static constexpr int kLanes = 2;

  template <class A>
  __device__ A operator()(A x) const {
    return sinh(x);
  }
  template <class A>
  __device__ A slope(A x) const {
    return cosh(x);
  }
};

struct Cosh {
  static constexpr int kLanes = 2;

  template <class A>
  __device__ A operator()(A x) const {
    return cosh(x);
  }
  template <class A>
  __device__ A slope(A x) const {
    return sinh(x);
  }
};

struct Tanh {
  template <class A>
  __device__ A operator()(A x) const {
    return tanh(x);
  }
  template <class A>
  __device__ A slope(A out) const {
    return A(1) - out * out;
  }
};

struct Asinh {
  static constexpr int kLanes = 2;

  template <class A>
  __device__ A operator()(A x) const {
    return asinh(x);
  }
  template <class A>
  __device__ A slope(A x) const {
    if constexpr (kIsComplex<A>) {
      return A(1) / cosine_from_sine(times_i(x));
    } else {
      return 1 / hypot(A(1), x);
    }
  }
};

struct Acosh {
  static constexpr int kLanes = 2;

  template <class A>
  __device__ A operator()(A x) const {
    return acosh(x);
  }
  template <class A>
  __device__ A slope(A x) const {
    return A(1) / (sqrt(x - A(1)) * sqrt(x + A(1)));
  }
};

struct Atanh {
  static constexpr int kLanes = 2;

  template <class A>
  __device__ A operator()(A x) const {
    return atanh(x);
  }
  template <class A>
  __device__ A slope(A x) const {
    return A(1) / ((A(1) - x) * (A(1) + x));
  }
};

}  // namespace

void ops::sin(Context& ctx, const View& x, const View& out) { map<Inexact>(ctx, Sin{}, out, x); }

void ops::sin_grad(Context& ctx, const View& x, const View& dout, const View& dx) {
  map_gradient<Inexact>(ctx, Sin{}, dx, x, dout);
}

void ops::cos(Context& ctx, const View& x, const View& out) { map<Inexact>(ctx, Cos{}, out, x); }

void ops::cos_grad(Context& ctx, const View& x, const View& dout, const View& dx) {
  map_gradient<Inexact>(ctx, Cos{}, dx, x, dout);
}

void ops::tan(Context& ctx, const View& x, const View& out) { map<Inexact>(ctx, Tan{}, out, x); }

void ops::tan_grad(Context& ctx, const View& x, const View& dout, const View& dx) {
  map_gradient<Inexact>(ctx, Tan{}, dx, x, dout);
}

void ops::asin(Context& ctx, const View& x, const View& out) { map<Inexact>(ctx, Asin{}, out, x); }

void ops::asin_grad(Context& ctx, const View& x, const View& dout, const View& dx) {
  map_gradient<Inexact>(ctx, Asin{}, dx, x, dout);
}

void ops::acos(Context& ctx, const View& x, const View& out) { map<Inexact>(ctx, Acos{}, out, x); }

void ops::acos_grad(Context& ctx, const View& x, const View& dout, const View& dx) {
  map_gradient<Inexact>(ctx, Acos{}, dx, x, dout);
}

void ops::atan(Context& ctx, const View& x, const View& out) { map<Inexact>(ctx, Atan{}, out, x); }

void ops::atan_grad(Context& ctx, const View& x, const View& dout, const View& dx) {
  map_gradient<Inexact>(ctx, Atan{}, dx, x, dout);
}

void ops::sinh(Context& ctx, const View& x, const View& out) { map<Inexact>(ctx, Sinh{}, out, x); }

void ops::sinh_grad(Context& ctx, const View& x, const View& dout, const View& dx) {
  map_gradient<Inexact>(ctx, Sinh{}, dx, x, dout);
}

void ops::cosh(Context& ctx, const View& x, const View& out) { map<Inexact>(ctx, Cosh{}, out, x); }

void ops::cosh_grad(Context& ctx, const View& x, const View& dout, const View& dx) {
  map_gradient<Inexact>(ctx, Cosh{}, dx, x, dout);
}

void ops::tanh(Context& ctx, const View& x, const View& out) { map<Inexact>(ctx, Tanh{}, out, x); }

void ops::tanh_grad(Context& ctx, const View& out, const View& dout, const View& dx) {
  map_gradient<Inexact>(ctx, Tanh{}, dx, out, dout);
}

void ops::asinh(Context& ctx, const View& x, const View& out) {
  map<Inexact>(ctx, Asinh{}, out, x);
}

void ops::asinh_grad(Context& ctx, const View& x, const View& dout, const View& dx) {
  map_gradient<Inexact>(ctx, Asinh{}, dx, x, dout);
}

void ops::acosh(Context& ctx, const View& x, const View& out) {
  map<Inexact>(ctx, Acosh{}, out, x);
}

void ops::acosh_grad(Context& ctx, const View& x, const View& dout, const View& dx) {
  map_gradient<Inexact>(ctx, Acosh{}, dx, x, dout);
}

void ops::atanh(Context& ctx, const View& x, const View& out) {
  map<Inexact>(ctx, Atanh{}, out, x);
}

void ops::atanh_grad(Context& ctx, const View& x, const View& dout, const View& dx) {
  map_gradient<Inexact>(ctx, Atanh{}, dx, x, dout);
}

}  // namespace nvgpu
