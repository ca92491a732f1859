#pragma once

// The dense kernels, which also serve the values of sparse tensors.

#include "backends/gpu/register/call.h"

namespace nvgpu {

void BatchNorm(Call& call, const Tensor& x, const Tensor& mean, const Tensor& variance,
               const OptionalTensor& scale, const OptionalTensor& bias, bool is_test,
               float momentum, float epsilon, const std::string& data_layout, bool use_global_stats,
               bool trainable_statistics, Tensor* out, Tensor* mean_out, Tensor* variance_out,
               Tensor* saved_mean, Tensor* saved_variance, Tensor* reserve_space);

void BatchNormGrad(Call& call, const Tensor& x, const OptionalTensor& scale,
                   const OptionalTensor& bias, const OptionalTensor& mean,
                   const OptionalTensor& variance, const Tensor& saved_mean,
                   const Tensor& saved_variance, const OptionalTensor& reserve_space,
                   const Tensor& dout, float momentum, float epsilon,
                   const std::string& data_layout, bool is_test, bool use_global_stats,
                   bool trainable_statistics, Tensor* dx, Tensor* dscale, Tensor* dbias);

}  // namespace nvgpu
