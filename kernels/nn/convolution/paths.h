#pragma once

// The ways to compute a convolution beside cuDNN's. Those named try_ take the operands that it
// takes, and return false, having written nothing, for a case that they do not serve.

#include "kernels/libraries/cudnn_convolution.h"

namespace nvgpu {

// For float32 forward passes, channels first, that would not repay a plan from cuDNN.
bool try_gemm_convolution(Context& ctx, ConvPass pass, const ConvOperands& operands,
                          const Convolution& how);

// For two-dimensional layers in which each filter reads one channel. With the channels last, x may
// be in a half type where the others are float32.
bool try_depthwise_in_packs(Context& ctx, ConvPass pass, const ConvOperands& operands,
                            const Convolution& how);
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

// For a first layer that cuts its image into patches. These operands may have any strides.
bool cuts_into_patches(ConvPass pass, const ConvOperands& operands, const Convolution& how);
void patch_convolution(Context& ctx, ConvPass pass, const ConvOperands& operands);

// One thread per result, for the emulator and for what cuDNN refuses.
void direct_convolution(Context& ctx, ConvPass pass, const ConvOperands& operands,
                        const Convolution& how);

}  // namespace nvgpu
