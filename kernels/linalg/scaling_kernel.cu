// sources: ignore, since this is a step of the factorisations and no op of Paddle's.

#include "headers/math/min_max_kernel.h"
#include "kernels/linalg/matrices.h"
#include "kernels/linalg/scaling.h"
#include "kernels/primitives/map.cuh"

namespace nvgpu {
namespace {

struct ChooseScale {
  static constexpr int kLanes = 1;
  template <class R>
  __device__ void operator()(R& scale, R& validity, R largest) const {
    validity = largest < infinity<R>() ? 1 : not_a_number<R>();
    scale = validity * ldexp(R(1), ilogb(fmax(largest, std::numeric_limits<R>::min())));
  }
};

struct DivideOrClear {
  static constexpr int kLanes = 1;
  template <class A, class R>
  __device__ A operator()(A x, R scale) const {
    return is_nan(scale) ? A(0) : x / scale;
  }
};

}  // namespace

void ops::scale_matrices(Context& ctx, const View& a, const View& out, const View& scale,
                         const View& validity) {
  const View largest = reduce_each_matrix(max, magnitudes({ctx, a})).view();
  dispatch<Join<WideFloats, Complexes>>(a.dtype, [&](auto zero) {
    using T = decltype(zero);
    using R = Real<T>;
    for_each(ctx, ChooseScale{}, write<R>(scale), write<R>(validity), read<R>(largest));
    map_as<T, T, R>(ctx, DivideOrClear{}, out, a, scale);
  });
}

}  // namespace nvgpu
