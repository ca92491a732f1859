#include "headers/math/min_max_kernel.h"
#include "headers/math/where_kernel.h"
#include "kernels/math/working_dtype.h"
#include "kernels/primitives/indexing.h"
#include "kernels/primitives/map.cuh"
#include "kernels/primitives/reduce.cuh"
#include "kernels/primitives/sort.h"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace {

using Ordered = Join<Floats, Indices>;

template <class A>
using Max = Fold<A, Larger>;
template <class A>
using Min = Fold<A, Smaller>;

template <class A>
struct FirstExtreme {
  static constexpr bool kNeedsPosition = true;
  struct State {
    A key;
    int64_t position;
  };
  bool smallest;

  __device__ State identity() const { return {lowest<A>(), highest<int64_t>()}; }
  __device__ State load(A x, int64_t position) const {
    // -1 - x reverses the order of integers, and unlike -x it cannot overflow.
    return {!smallest ? x : std::is_integral_v<A> ? -1 - x : -x, position};
  }
  __device__ State combine(State a, State b) const {
    const bool tied = a.key == b.key || (is_nan(a.key) && is_nan(b.key));
    return (tied ? a.position < b.position : a.key > b.key || is_nan(a.key)) ? a : b;
  }
  __device__ int64_t finish(State best, int64_t) const { return best.position; }
};

// The same for floats, as one integer that is larger for a better value or an earlier position.
// Comparing those keeps up with memory, and comparing pairs does not.
struct FirstExtremeInOneWord : Fold<int64_t, Larger> {
  static constexpr bool kNeedsPosition = true;
  float sign;

  __device__ State load(float x, int64_t position) const {
    const int32_t bits = bit_cast<int32_t>(x * sign + 0);  // the sum makes -0 into 0
    const int32_t rank = is_nan(x) ? INT32_MAX : bits < 0 ? bits ^ INT32_MAX : bits;
    return rank * (int64_t{1} << 32) | ~static_cast<uint32_t>(position);
  }
  __device__ int64_t finish(State best, int64_t) const { return ~static_cast<uint32_t>(best); }
};

struct IsResult {
  template <class A>
  __device__ bool operator()(A x, A out) const {
    return x == out || is_nan(x);
  }
};

struct ShareAmong {
  static constexpr int kLanes = 1;

  template <class A>
  __device__ A operator()(A dout, int64_t ties) const {
    return ties > 1 ? dout / ties : dout;
  }
};

void require_elements(const View& x, const View& out) {
  require(!x.empty() || out.empty(), "cannot reduce shape ", x.shape, " to ", out.shape,
          ": there is no element to choose");
}

void find_extreme(Context& ctx, bool smallest, const View& x, const View& out) {
  require_elements(x, out);
  if (out.empty()) return;
  const bool narrow = !is_floating(x.dtype) && size_of(x.dtype) < size_of(DType::kInt32);
  const View keys = narrow ? converted(ctx, x, DType::kInt32) : x;
  write_as(ctx, DType::kInt64, out, [&](const View& positions) {
    if (compute_dtype(x.dtype) == DType::kFloat32 &&
        x.numel() / out.numel() <= narrow_index_limit()) {
      return dispatch<Join<Halves, Types<float>>>(x.dtype, [&](auto zero) {
        reduce_as<int64_t, decltype(zero)>(ctx, FirstExtremeInOneWord{{}, smallest ? -1.f : 1.f},
                                           positions, x);
      });
    }
    dispatch<Ordered>(keys.dtype, [&](auto zero) {
      using T = decltype(zero);
      reduce_as<int64_t, T>(ctx, FirstExtreme<Compute<T>>{smallest}, positions, keys);
    });
  });
}

}  // namespace

void ops::max(Context& ctx, const View& x, const View& out) {
  require_elements(x, out);
  reduce<Ordered, Max>(ctx, out, x);
}

void ops::min(Context& ctx, const View& x, const View& out) {
  require_elements(x, out);
  reduce<Ordered, Min>(ctx, out, x);
}

ops::IntegerRange ops::integer_range(Context& ctx, const View& x) {
  if (x.empty()) return {};
  const View values = converted(ctx, x, DType::kInt64);
  const Dims single = Dims::filled(x.rank(), 1);
  IntegerRange* const range = ctx.scratch_array<IntegerRange>(1);
  min(ctx, values, View::dense(&range->least, values.dtype, single));
  max(ctx, values, View::dense(&range->greatest, values.dtype, single));
  return ctx.download(range);
}

void ops::min_max_grad(Context& ctx, const View& x, const View& out, const View& dout,
                       const View& dx) {
  const View chosen = ctx.scratch(DType::kBool, x.shape);
  const View ties = ctx.scratch(DType::kInt64, out.shape);
  const View share = ctx.scratch(dout.dtype, out.shape);
  map_to<bool, Ordered>(ctx, IsResult{}, chosen, x, out);
  sum_to(ctx, chosen, ties);
  dispatch<Ordered>(dout.dtype, [&](auto zero) {
    using T = decltype(zero);
    map_as<T, T, int64_t>(ctx, ShareAmong{}, share, dout, ties);
  });
  keep_where(ctx, chosen, share, dx);
}

void ops::argmax(Context& ctx, const View& x, const View& out) { find_extreme(ctx, false, x, out); }

void ops::argmin(Context& ctx, const View& x, const View& out) { find_extreme(ctx, true, x, out); }

void ops::min_max_at_index(Context& ctx, const View& x, const View& index, int axis,
                           const View& out) {
  gather(ctx, x.at_least_1d(), axis, index.at_least_1d(), out.at_least_1d());
}

void ops::min_max_with_index_grad(Context& ctx, const View& index, const View& dout, int axis,
                                  const View& dx) {
  unsort(ctx, dout.at_least_1d(), index.at_least_1d(), axis, dx.at_least_1d());
}

}  // namespace nvgpu
