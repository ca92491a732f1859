#pragma once

// Gradients of ops of one input. The op's functor also gives its derivative, as a function of
// whichever of x and out Paddle keeps for the backward pass:
//
//   struct Tanh {
//     template <class A> __device__ A operator()(A x) const { return tanh(x); }
//     template <class A> __device__ A slope(A out) const { return A(1) - out * out; }
//   };
//   map_gradient<Floats>(ctx, Tanh{}, dx, out, dout);

#include "kernels/primitives/map.cuh"

namespace nvgpu {

template <class Op>
struct ChainRule {
  static constexpr int kLanes = loop::kLanesAllowed<Op>;
  Op op;

  template <class A>
  __device__ A operator()(A kept, A dout) const {
    return dout * conjugate(op.slope(kept));
  }
};

template <class Set, class Op>
void map_gradient(Context& ctx, const Op& op, const View& dx, const View& kept, const View& dout) {
  map<Set>(ctx, ChainRule<Op>{op}, dx, kept, dout);
}

// What piecewise functions of a complex number compare with their thresholds.
template <class A>
__device__ Real<A> real_part(A x) {
  return convert<Real<A>>(x);
}

}  // namespace nvgpu
