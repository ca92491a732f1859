#include "headers/nn/softmax_kernel.h"
#include "kernels/nn/row_softmax.cuh"
#include "kernels/primitives/long_rows.cuh"

namespace nvgpu {
namespace {

template <bool kLogarithm>
struct Softmax {
  template <class Row>
  __device__ void operator()(Row& row) const {
    using A = typename Row::Value;
    const RowSoftmax<A> softmax(row);
    row.write([=](auto, A x) {
      return kLogarithm ? softmax.log_probability(x) : softmax.probability(x);
    });
  }
};

struct SoftmaxGrad {
  template <class Row>
  __device__ void operator()(Row& row) const {
    using A = typename Row::Value;
    const A expected = row.reduce(Plus{}, [](auto, A out, A dout) { return out * dout; });
    row.write([=](auto, A out, A dout) { return out * (dout - expected); });
  }
};

struct LogSoftmaxGrad {
  template <class Row>
  __device__ void operator()(Row& row) const {
    using A = typename Row::Value;
    const A total = row.reduce(Plus{}, [](auto, A, A dout) { return dout; });
    row.write([=](auto, A out, A dout) { return dout - fast_exp(out) * total; });
  }
};

template <class Op, class... Views>
void along_axis(Context& ctx, int axis, const View& out, const Views&... inputs) {
  dispatch<Floats>(out.dtype, [&](auto zero) {
    using T = decltype(zero);
    const int along = normalize_axis(axis, out.rank());
    if constexpr (sizeof...(inputs) == 1) {
      for_each_long_row<T>(ctx, Op{}, along, out.at_least_1d(), inputs.at_least_1d()...);
    } else {
      for_each_row<T>(ctx, Op{}, along, out.at_least_1d(), inputs.at_least_1d()...);
    }
  });
}

}  // namespace

void ops::softmax(Context& ctx, const View& x, int axis, const View& out) {
  along_axis<Softmax<false>>(ctx, axis, out, x);
}

void ops::softmax_grad(Context& ctx, const View& out, const View& dout, int axis, const View& dx) {
  along_axis<SoftmaxGrad>(ctx, axis, dx, out, dout);
}

void ops::log_softmax(Context& ctx, const View& x, int axis, const View& out) {
  along_axis<Softmax<true>>(ctx, axis, out, x);
}

void ops::log_softmax_grad(Context& ctx, const View& out, const View& dout, int axis,
                           const View& dx) {
  along_axis<LogSoftmaxGrad>(ctx, axis, dx, out, dout);
}

}  // namespace nvgpu
