#pragma once

// The negative log-likelihood: it picks each label's entry from log-probabilities.

#include "headers/context.h"

namespace nvgpu::ops {

enum class LossReduction { kNone, kSum, kMean };

// Classes lie along axis 1 of `x`. `total_weight` has the compute type of `x`.
void nll_loss(Context& ctx, const View& x, const View& label, const OptionalView& weight,
              int64_t ignore_index, LossReduction reduction, const View& out,
              const View& total_weight);
void nll_loss_grad(Context& ctx, const View& label, const OptionalView& weight,
                   const View& total_weight, const View& dout, int64_t ignore_index,
                   LossReduction reduction, const View& dx);

}  // namespace nvgpu::ops
