#include "headers/math/logsumexp_kernel.h"
#include "kernels/math/unrounded.cuh"

namespace nvgpu {
namespace {

// In one pass: the sum is kept relative to the largest element so far, so that it cannot overflow.
template <class A>
struct LogSumExp {
  struct State {
    A largest, sum;  // of exp(x - largest)
  };

  __device__ State identity() const { return {-infinity<A>(), 0}; }
  __device__ State load(A x, int64_t) const { return {x, 1}; }
  __device__ State combine(State a, State b) const {
    // Equal infinities have no difference.
    const A ratio = a.largest == b.largest ? 1 : fast_exp(-fabs(a.largest - b.largest));
    return a.largest > b.largest ? State{a.largest, a.sum + b.sum * ratio}
                                 : State{b.largest, b.sum + a.sum * ratio};
  }
  __device__ A finish(State total, int64_t) const { return total.largest + log(total.sum); }
};

struct LogSumExpGrad {
  template <class A>
  __device__ A operator()(A x, A out, A dout) const {
    return dout * exp(x - out);
  }
};

}  // namespace

void ops::logsumexp(Context& ctx, const View& x, const View& out) {
  reduce_floats<LogSumExp>(ctx, out, x);
}

void ops::logsumexp_grad(Context& ctx, const View& x, const View& out, const View& dout,
                         const View& dx) {
  const View unrounded = is_half(x.dtype) ? ctx.scratch(DType::kFloat32, out.shape) : out;
  if (is_half(x.dtype)) logsumexp(ctx, x, unrounded);
  map_with_statistics(ctx, LogSumExpGrad{}, dx, x, unrounded, dout);
}

}  // namespace nvgpu
