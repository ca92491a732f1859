#pragma once

#include "headers/nn/conv_kernel.h"

namespace nvgpu {

// y = convolution(x, w) ties three tensors together. Each pass computes one from the other two.
enum class ConvPass { kForward, kInputGrad, kWeightGrad };

struct ConvOperands {
  View x, w, y;

  View& result(ConvPass pass) {
    return pass == ConvPass::kForward ? y : pass == ConvPass::kInputGrad ? x : w;
  }
};

// The operands are aligned, dense in one channel order and not empty, and the padding is the same
// at both ends. Returns false, having written nothing, if cuDNN has no algorithm for the case.
bool try_cudnn_convolution(Context& ctx, ConvPass pass, const ConvOperands& operands,
                           const Convolution& how);

// The same, for float32 forward passes, channels first, that would not repay a plan from cuDNN.
bool try_gemm_convolution(Context& ctx, ConvPass pass, const ConvOperands& operands,
                          const Convolution& how);

// The same, for two-dimensional layers in which each filter reads one channel.
bool try_depthwise_channels_first(Context& ctx, ConvPass pass, const ConvOperands& operands,
                                  const Convolution& how);
bool try_depthwise_channels_last(Context& ctx, ConvPass pass, const ConvOperands& operands,
                                 const Convolution& how);

// Restates a layer that has very few channels as one with more, and has `run` compute that. These
// operands may have any strides and padding.
using ConvRunner = void (*)(Context&, ConvPass, ConvOperands, const Convolution&, ChannelOrder);
bool gains_from_folding(ConvPass pass, const ConvOperands& operands, const Convolution& how);
void folded_convolution(Context& ctx, ConvPass pass, const ConvOperands& operands,
                        const Convolution& how, ConvRunner run);

// One thread per result, for the emulator and for what cuDNN refuses.
void direct_convolution(Context& ctx, ConvPass pass, const ConvOperands& operands,
                        const Convolution& how);

}  // namespace nvgpu
