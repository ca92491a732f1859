#include "headers/math/arithmetic_kernel.h"
#include "headers/nn/rrelu_kernel.h"
#include "kernels/primitives/for_each.cuh"
#include "kernels/primitives/random.cuh"

namespace nvgpu {
namespace {

struct RandomLeak {
  static constexpr int kLanes = 1;
  RandomStream random;
  Scalar lower, upper;

  template <class A>
  __device__ void operator()(A& out, A& slope, A x, int64_t i) const {
    const A low = scalar_as<A>(lower), high = scalar_as<A>(upper);
    slope = x < 0 ? low + (high - low) * RandomSequence(random, i).uniform<A>() : 1;
    out = x * slope;
  }
};

}  // namespace

void ops::rrelu(Context& ctx, RandomStream random, const View& x, double lower, double upper,
                const View& out, const View& slopes) {
  dispatch<Floats>(x.dtype, [&](auto zero) {
    using T = decltype(zero);
    for_each(ctx, RandomLeak{random, lower, upper}, write<T>(out), write<T>(slopes), read<T>(x),
             flat_position(x.shape));
  });
}

void ops::rrelu_grad(Context& ctx, const View& slopes, const View& dout, const View& dx) {
  multiply(ctx, slopes, dout, dx);
}

}  // namespace nvgpu
