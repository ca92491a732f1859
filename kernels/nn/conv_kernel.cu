#include <algorithm>

#include "headers/math/arithmetic_kernel.h"
#include "headers/nn/conv_kernel.h"
#include "kernels/nn/convolution/paths.h"
#include "kernels/primitives/base/architecture.h"
#include "kernels/primitives/base/recording.h"
#include "kernels/primitives/base/slow_path.h"
#include "kernels/primitives/copy.h"

namespace nvgpu {
namespace {

void check_operands(const ConvOperands& operands, const Convolution& how) {
  const auto& [x, w, y] = operands;
  require(x.dtype == w.dtype && y.dtype == w.dtype, "the weight is ", w.dtype,
          ", but the input is ", x.dtype == w.dtype ? y.dtype : x.dtype);
  require(x.shape[0] == y.shape[0] && x.shape[1] == w.shape[1] * how.groups &&
              y.shape[1] == w.shape[0] && w.shape[0] % how.groups == 0,
          "a weight of shape ", w.shape, " in ", how.groups, " groups does not connect shapes ",
          x.shape, " and ", y.shape);
}

// How many positions of x one output reads across, along spatial axis `d`.
int64_t window(const View& w, const Convolution& how, int d) {
  return (w.shape[2 + d] - 1) * how.dilations[d] + 1;
}

bool pads_both_ends_alike(const ConvOperands& operands, const Convolution& how) {
  for (int d = 0; d < how.strides.size(); ++d) {
    const int64_t room = operands.x.shape[2 + d] + 2 * how.padding[d] - window(operands.w, how, d);
    if (how.padding[d] < 0 || room < 0) return false;
    if (room / how.strides[d] + 1 != operands.y.shape[2 + d]) return false;
  }
  return true;
}

void run_in_order(Context&, ConvPass, ConvOperands, const Convolution&, ChannelOrder);

bool try_in_float32(Context& ctx, ConvPass pass, ConvOperands operands, const Convolution& how) {
  const View result = operands.result(pass);
  if (!is_foreign_to_gpu(ctx, result.dtype)) return false;
  constexpr ChannelOrder order = ChannelOrder::kFirst;
  for (View* view : {&operands.x, &operands.w, &operands.y}) {
    *view = view == &operands.result(pass) ? scratch_in(ctx, order, DType::kFloat32, view->shape)
                                           : arranged(ctx, *view, order, DType::kFloat32);
  }
  run_in_order(ctx, pass, operands, how, order);
  copy(ctx, operands.result(pass), result);
  return true;
}

void warn_of_refusal(const Context& ctx, const ConvOperands& operands) {
  const auto& [x, w, y] = operands;
  warn_of_slow_path(ctx, products_of(w, y), "cuDNN has no kernel for a ", x.dtype,
                    " input of shape ", x.shape, " and a weight of shape ", w.shape);
}

void run_in_order(Context& ctx, ConvPass pass, ConvOperands operands, const Convolution& how,
                  ChannelOrder order) {
  const View result = operands.result(pass);
  for (View* view : {&operands.x, &operands.w, &operands.y}) {
    const bool written = view == &operands.result(pass);
    *view = written ? staging_for(ctx, *view, order) : arranged(ctx, *view, order);
  }
  if (!try_gemm_convolution(ctx, pass, operands, how) &&
      !try_depthwise_in_packs(ctx, pass, operands, how) &&
      !try_depthwise_channels_first(ctx, pass, operands, how) &&
      !try_depthwise_channels_last(ctx, pass, operands, how) &&
      !try_in_float32(ctx, pass, operands, how) &&
      !try_cudnn_convolution(ctx, pass, operands, how)) {
    // Channels-first has the more general algorithms.
    if (order == ChannelOrder::kLast && !kEmulated) {
      run_in_order(ctx, pass, operands, how, ChannelOrder::kFirst);
    } else {
      if (!kEmulated) warn_of_refusal(ctx, operands);
      direct_convolution(ctx, pass, operands, how);
    }
  }
  copy(ctx, operands.result(pass), result);
}

// cuDNN's fast algorithms cannot pad unevenly, so they get a copy of x that is padded already.
void run_on_padded_copy(Context& ctx, ConvPass pass, const ConvOperands& operands, Convolution how,
                        ChannelOrder order) {
  const auto& [x, w, y] = operands;
  Dims shape = x.shape;
  for (int d = 0; d < how.strides.size(); ++d) {
    shape[2 + d] = (y.shape[2 + d] - 1) * how.strides[d] + window(w, how, d);
  }
  const View padded = scratch_in(ctx, order, x.dtype, shape);
  View part_of_x = x, part_of_padded = padded;
  for (int d = 0; d < how.strides.size(); ++d) {
    const int64_t first = std::max<int64_t>(-how.padding[d], 0);
    const int64_t end = std::min(x.shape[2 + d], shape[2 + d] - how.padding[d]);
    const int64_t length = std::max<int64_t>(end - first, 0);
    part_of_x = part_of_x.slice(2 + d, first, length);
    part_of_padded = part_of_padded.slice(2 + d, first + how.padding[d], length);
    how.padding[d] = 0;
  }

  if (pass != ConvPass::kInputGrad) {
    fill(ctx, 0, padded);
    copy(ctx, part_of_x, part_of_padded);
  }
  run_in_order(ctx, pass, {padded, w, y}, how, order);
  if (pass == ConvPass::kInputGrad) {
    if (part_of_x.shape != x.shape) fill(ctx, 0, x);
    copy(ctx, part_of_padded, part_of_x);
  }
}

void run(Context& ctx, ConvPass pass, ConvOperands operands, const Convolution& how,
         ChannelOrder order) {
  // First, since for an input without channels Paddle infers an output that the weight does not
  // fit.
  if (operands.result(pass).empty()) return;
  check_operands(operands, how);
  if (operands.x.empty() || operands.w.empty() || operands.y.empty()) {
    fill(ctx, 0, operands.result(pass));
  } else if (gains_from_folding(pass, operands, how)) {
    folded_convolution(ctx, pass, operands, how, run_in_order);
  } else if (cuts_into_patches(pass, operands, how)) {
    patch_convolution(ctx, pass, operands);
  } else if (pads_both_ends_alike(operands, how)) {
    run_in_order(ctx, pass, operands, how, order);
  } else {
    run_on_padded_copy(ctx, pass, operands, how, order);
  }
}

void run_widening(Context& ctx, ConvPass pass, const ConvOperands& operands, const Convolution& how,
                  ChannelOrder order) {
  const auto& [x, w, y] = operands;
  check_operands({View::dense(nullptr, w.dtype, x.shape), w, y}, how);
  if (!x.empty() && !y.empty() && try_depthwise_channels_last(ctx, pass, operands, how)) return;
  if (pass != ConvPass::kInputGrad) {
    return run(ctx, pass, {arranged(ctx, x, order, w.dtype), w, y}, how, order);
  }
  const View wide = staging_for(ctx, x, order, w.dtype);
  run(ctx, pass, {wide, w, y}, how, order);
  copy(ctx, wide, x);
}

template <auto run_pass>
void gradients(Context& ctx, const ConvOperands& operands, const Convolution& how,
               ChannelOrder order, const OptionalView& dx, const OptionalView& dweight) {
  const auto& [x, w, dout] = operands;
  const View dy = arranged(ctx, dout, order);
  if (dweight) {
    std::optional<SideBySide> branch;
    if (how.policy.leaves_weight_gradient && Recording::current())
      branch.emplace(ctx, products_of(w, dy), std::vector{x, dy}, std::vector{*dweight});
    run_pass(ctx, ConvPass::kWeightGrad, {x, *dweight, dy}, how, order);
  }
  if (dx) run_pass(ctx, ConvPass::kInputGrad, {*dx, w, dy}, how, order);
}

// For an op that is linear in x and in the weight.
template <auto forward, auto backward>
void double_grad(Context& ctx, const View& x, const View& weight, const View& dout,
                 const OptionalView& ddx, const OptionalView& ddweight, const Convolution& how,
                 const OptionalView& dx, const OptionalView& dweight, const OptionalView& ddout) {
  if (dx) ddweight ? backward(ctx, x, *ddweight, dout, how, dx, {}) : fill(ctx, 0, *dx);
  if (dweight) ddx ? backward(ctx, *ddx, weight, dout, how, {}, dweight) : fill(ctx, 0, *dweight);
  if (!ddout) return;
  ddx ? forward(ctx, *ddx, weight, how, *ddout) : fill(ctx, 0, *ddout);
  if (ddweight) {
    const View term = ctx.scratch(ddout->dtype, ddout->shape);
    forward(ctx, x, *ddweight, how, term);
    ops::add(ctx, *ddout, term, *ddout);
  }
}

}  // namespace

// Tensor cores read channels-last, and cuDNN's float64 kernels channels-first.
ChannelOrder conv_order(const View& activation) {
  if (is_half(activation.dtype)) return ChannelOrder::kLast;
  if (activation.dtype == DType::kFloat64) return ChannelOrder::kFirst;
  return activation.is_dense() ? ChannelOrder::kFirst : channel_order(activation);
}

void ops::conv(Context& ctx, const View& x, const View& weight, const Convolution& how,
               const View& out) {
  run(ctx, ConvPass::kForward, {x, weight, out}, how, conv_order(x));
}

void ops::conv_grad(Context& ctx, const View& x, const View& weight, const View& dout,
                    const Convolution& how, const OptionalView& dx, const OptionalView& dweight) {
  gradients<run>(ctx, {x, weight, dout}, how, conv_order(x), dx, dweight);
}

void ops::conv_double_grad(Context& ctx, const View& x, const View& weight, const View& dout,
                           const OptionalView& ddx, const OptionalView& ddweight,
                           const Convolution& how, const OptionalView& dx,
                           const OptionalView& dweight, const OptionalView& ddout) {
  double_grad<conv, conv_grad>(ctx, x, weight, dout, ddx, ddweight, how, dx, dweight, ddout);
}

void ops::widening_conv(Context& ctx, const View& x, const View& weight, const Convolution& how,
                        const View& out) {
  run_widening(ctx, ConvPass::kForward, {x, weight, out}, how, channel_order(x));
}

void ops::widening_conv_grad(Context& ctx, const View& x, const View& weight, const View& dout,
                             const Convolution& how, const OptionalView& dx,
                             const OptionalView& dweight) {
  gradients<run_widening>(ctx, {x, weight, dout}, how, channel_order(x), dx, dweight);
}

void ops::conv_transpose(Context& ctx, const View& x, const View& weight, const Convolution& how,
                         const View& out) {
  run(ctx, ConvPass::kInputGrad, {out, weight, x}, how, conv_order(x));
}

void ops::conv_transpose_grad(Context& ctx, const View& x, const View& weight, const View& dout,
                              const Convolution& how, const OptionalView& dx,
                              const OptionalView& dweight) {
  const ChannelOrder order = conv_order(x);
  const View dy = arranged(ctx, dout, order);
  if (dx) run(ctx, ConvPass::kForward, {dy, weight, *dx}, how, order);
  if (dweight) run(ctx, ConvPass::kWeightGrad, {dy, *dweight, x}, how, order);
}

void ops::conv_transpose_double_grad(Context& ctx, const View& x, const View& weight,
                                     const View& dout, const OptionalView& ddx,
                                     const OptionalView& ddweight, const Convolution& how,
                                     const OptionalView& dx, const OptionalView& dweight,
                                     const OptionalView& ddout) {
  double_grad<conv_transpose, conv_transpose_grad>(ctx, x, weight, dout, ddx, ddweight, how, dx,
                                                   dweight, ddout);
}

}  // namespace nvgpu
