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

}  // namespace nvgpu
