#include "headers/loss/kldiv_loss_kernel.h"
#include "kernels/device/functors/kldiv_loss.cuh"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/map.cuh"
#include "kernels/primitives/reduce.cuh"

namespace nvgpu {
namespace {

template <class A>
struct TotalDivergence : Fold<A, Plus> {
  Divergence term;
  A divisor;

  __device__ A load(A x, A label, int64_t) const { return term(x, label); }
  __device__ A finish(A total, int64_t) const { return total / divisor; }
};

int64_t divisor_of(const std::string& reduction, const Dims& shape) {
  if (reduction == "mean") return shape.product();
  if (reduction == "batchmean") return shape.empty() ? 1 : shape[0];
  require(reduction == "none" || reduction == "sum", "reduction is '", reduction,
          "', and must be none, sum, mean or batchmean");
  return 1;
}

}  // namespace

void ops::kldiv_loss(Context& ctx, const View& x, const View& label, const std::string& reduction,
                     bool log_target, const View& out) {
  require(x.shape == label.shape, "the input has shape ", x.shape, " and the label ", label.shape);
  const int64_t divisor = divisor_of(reduction, x.shape);
  if (reduction == "none") return map<Floats>(ctx, Divergence{log_target}, out, x, label);
  if (x.empty()) return fill(ctx, not_a_number<double>(), out);
  dispatch<Floats>(x.dtype, [&](auto zero) {
    using T = decltype(zero);
    using A = Compute<T>;
    const View total = out.reshape(Dims::filled(x.rank(), 1));
    reduce_as<T, T>(ctx, TotalDivergence<A>{{}, {log_target}, A(divisor)}, total, x, label);
  });
}

void ops::kldiv_loss_grad(Context& ctx, const View& label, const View& dout,
                          const std::string& reduction, bool log_target, const View& dx) {
  const double share = 1.0 / divisor_of(reduction, label.shape);
  map<Floats>(ctx, DivergenceGrad{log_target, share}, dx, label, dout);
}

}  // namespace nvgpu
