#pragma once

// The tasks that python/paddle_nvgpu/compiler/training turns a program into: tiled groups, and
// what runs between them.

#include "backends/gpu/register/task.h"
#include "headers/fusion/tiled_kernel.h"

namespace nvgpu {

std::unique_ptr<Task> tiled_task(fusion::Group group, std::vector<fusion::Result> results);

// One that a precompiled kernel or a library does:
//
//   name             operands                     results                   settings
//   product          a, b and perhaps a bias      a @ b + bias
//   relu_product     the same                     its relu
//   copies           any number                   each, in its own dtype
//   alias            a reshaped tensor            the same, in its memory
//   statistics       x, running mean, variance    mean, inverse deviation   momentum, epsilon
//   moments          x                            each plane's mean, variance
//   attention        see tiled/attention.cc, as for attention_grad
//   pad, pad_grad    a batch of volumes           as pad3d and its gradient see tiled/images.cc
//   shuffle          [batch, a, b, rows, columns] a copy with a x b channels
//   mask             none, or one of its shape    1 where dropout keeps     rate, any fixed shape
//   loss             logits, labels               cross entropy, errors     ignore_index
//   product_loss     a, b, labels, perhaps a bias the same, of a @ b + bias ignore_index
//   depthwise        half x, float32 weight       their convolution         see Depthwise
//   depthwise_dx     x, weight, dout              x's gradient              the same
//   depthwise_dw     x, weight, dout              the weight's gradient     the same
std::unique_ptr<Task> named_task(const std::string& name, std::vector<fusion::Operand> operands,
                                 std::vector<fusion::Result> results, std::vector<double> settings);

}  // namespace nvgpu
