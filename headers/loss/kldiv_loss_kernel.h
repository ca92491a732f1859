#pragma once

#include <string>

#include "headers/context.h"

namespace nvgpu::ops {

// `x` holds log-probabilities, and `label` probabilities or, with log_target, their logarithms.
// `reduction` is none, sum, mean or batchmean.
void kldiv_loss(Context& ctx, const View& x, const View& label, const std::string& reduction,
                bool log_target, const View& out);
void kldiv_loss_grad(Context& ctx, const View& label, const View& dout,
                     const std::string& reduction, bool log_target, const View& dx);

}  // namespace nvgpu::ops
