#include "headers/loss/kldiv_loss_kernel.h"
#include "headers/math/arithmetic_kernel.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/map.cuh"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace {

struct Divergence {
  bool log_target;

  template <class A>
  __device__ A operator()(A x, A label) const {
    if (log_target) return exp(label) * (label - x);
    // A masked class has label 0 and x = -inf, and adds 0.
    return label <= 0 ? 0 : label * (log(label) - x);
  }
};

struct DivergenceGrad {
  bool log_target;
  Scalar share;

  template <class A>
  __device__ A operator()(A label, A dout) const {
    if (!log_target && label <= 0) return 0;
    return -(log_target ? exp(label) : label) * dout * scalar_as<A>(share);
  }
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

  const View terms = ctx.scratch(x.dtype, x.shape);
  const View total = ctx.scratch(compute_dtype(x.dtype), {});
  map<Floats>(ctx, Divergence{log_target}, terms, x, label);
  sum_to(ctx, terms, total);
  div_scale(ctx, total, divisor, total);
  copy(ctx, total, out);
}

void ops::kldiv_loss_grad(Context& ctx, const View& label, const View& dout,
                          const std::string& reduction, bool log_target, const View& dx) {
  const double share = 1.0 / divisor_of(reduction, label.shape);
  map<Floats>(ctx, DivergenceGrad{log_target, share}, dx, label, dout);
}

}  // namespace nvgpu
