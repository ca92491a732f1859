#include "backends/gpu/register/fusion/tiled.h"

#include <map>

#include "backends/gpu/paddle_internals/hidden_order.h"
#include "backends/gpu/paddle_internals/program_ends.h"
#include "backends/gpu/register/fusion/tiled/work.h"
#include "backends/gpu/register/nn/conv_policy.h"
#include "backends/gpu/register/random_stream.h"
#include "headers/loss/cross_entropy_kernel.h"
#include "headers/math/matmul_kernel.h"
#include "headers/nn/channel_norm_kernel.h"
#include "headers/nn/dropout_kernel.h"
#include "kernels/libraries/gemm.h"
#include "kernels/primitives/base/recording.h"
#include "kernels/primitives/copy.h"

namespace nvgpu {
namespace {

using namespace tasks;

class TiledTask final : public Task {
 public:
  TiledTask(fusion::Group group, std::vector<fusion::Result> results)
      : op_(std::move(group), std::move(results)) {}

  void run(Call& call, const Tensors& inputs, const Targets& outputs) const override {
    program_ends::note_compiled_work();
    op_.run(call, views(inputs), NewOutputs(call, outputs));
  }

 private:
  const fusion::TiledOp op_;
};

// Of the first two operands, and a bias if there is one at `bias_index`.
void multiply(const Work& work, size_t bias_index, const View& out) {
  const View &a = work.operands.at(0), &b = work.operands.at(1);
  if (bias_index >= work.operands.size()) return ops::matmul(work.call, a, b, false, false, out);
  ops::linear(work.call, a, b, work.operands[bias_index], false, out);
}

Dims product_shape(const Work& work) {
  return ops::matmul_shape(work.operands.at(0), work.operands.at(1), false, false);
}

SideBySide branch_for_product(const Work& work, const View& out) {
  return {work.call, 1.0 * out.numel() * work.operands[0].shape.back(), work.operands, {out}};
}

void product(const Work& work) {
  const View out = work.result(0, product_shape(work));
  const SideBySide branch = branch_for_product(work, out);
  multiply(work, 2, out);
}

void relu_product(const Work& work) {
  GemmOptions options;
  options.rectify = true;
  if (work.operands.size() > 2) options.bias = work.operands[2];
  const View out = work.result(0, product_shape(work));
  const SideBySide branch = branch_for_product(work, out);
  gemm(work.call, work.operands[0], work.operands[1], out, options);
}

void copies(const Work& work) {
  std::vector<View> targets;
  for (const View& source : work.operands)
    targets.push_back(work.result(targets.size(), source.shape));
  copy_each(work.call, work.operands, targets);
}

void alias(const Work& work) {
  const Tensor& whole = *work.inputs.at(0);
  const View& reshaped = work.operands.at(0);
  if (hidden_order::is_hidden(whole) || !view(whole).is_dense()) return copies(work);
  Tensor& out = *work.outputs.targets.at(0);
  out.ShareDataWith(whole);
  out.Resize(phi::DDim(reshaped.shape.begin(), reshaped.rank()));
}

void statistics(const Work& work) {
  const View& x = work.operands.at(0);
  const int64_t channels = x.shape[1];
  ops::channel_norm(
      work.call, x, {channels, false, work.settings.at(1), {}, {}},
      RunningStatistics{work.operands.at(1), work.operands.at(2), work.settings[0], false},
      {work.result(0, {channels}), work.result(1, {channels}), Spread::kInverseDeviation}, {});
}

void moments(const Work& work) {
  const View& x = work.operands.at(0);
  const Dims sets = x.shape.range(0, 2);
  ops::channel_norm(work.call, x, {sets[1], true, 0, {}, {}}, {},
                    {work.result(0, sets), work.result(1, sets), Spread::kVariance}, {});
}

void mask(const Work& work) {
  const std::vector<int64_t> shape(work.settings.begin() + 1, work.settings.end());
  ops::dropout_mask(work.call, next_random_stream(work.call), work.settings.at(0),
                    work.result(0, work.operands.empty() ? dims(shape) : work.operands[0].shape));
}

View allocate_errors(const Work& work, DType dtype, const Dims& shape) {
  return work.results.size() > 1 ? work.result(1, shape) : work.call.scratch(dtype, shape);
}

void loss_of(const Work& work, const View& logits, const View& labels, const View& errors) {
  ops::cross_entropy_with_errors(work.call, logits, labels,
                                 static_cast<int64_t>(work.settings.at(0)), errors,
                                 work.result(0, logits.shape.with(logits.rank() - 1, 1)));
}

void loss(const Work& work) {
  const View& logits = work.operands.at(0);
  loss_of(work, logits, work.operands.at(1), allocate_errors(work, logits.dtype, logits.shape));
}

void product_loss(const Work& work) {
  const View& labels = work.operands.at(2);
  const Dims shape = product_shape(work);
  const View logits = allocate_errors(
      work, work.operands[0].dtype, labels.shape.with(labels.rank() - 1, shape[shape.size() - 1]));
  multiply(work, 3, logits.reshape(shape));
  loss_of(work, logits, labels, logits);
}

// Its settings are whether the channels are the last axis, two strides, two dilations, and the
// padding of an Anchor.
struct Depthwise {
  explicit Depthwise(const Work& work) : work(work), weight(work.operands.at(1)) {
    const auto settings = [&](size_t first, size_t end) {
      return dims(std::vector<int64_t>(work.settings.begin() + first, work.settings.begin() + end));
    };
    anchor.channels_last = work.settings[0], anchor.groups = weight.shape[0];
    anchor.strides = settings(1, 3), anchor.dilations = settings(3, 5);
    anchor.padding = settings(5, work.settings.size());
    x = with_channels_second(anchor, work.operands[0]);
    how = convolution_of(anchor, x, weight, conv_policy(/*is_deployed=*/false));
  }

  // It lies in memory as x does.
  View activation(const Dims& shape) const {
    const bool hides_order = !anchor.channels_last && channel_order(x) == ChannelOrder::kLast;
    return with_channels_second(anchor, work.result(0, shape, hides_order));
  }
  void backward(const OptionalView& dx, const OptionalView& dweight) const {
    const View dout = with_channels_second(anchor, work.operands.at(2));
    ops::widening_conv_grad(work.call, x, weight, dout, how, dx, dweight);
  }

  const Work& work;
  fusion::Anchor anchor;
  View x, weight;
  Convolution how;
};

void depthwise(const Work& work) {
  const Depthwise layer(work);
  const Dims shape = convolved_shape(layer.anchor, work.operands[0], layer.weight);
  ops::widening_conv(work.call, layer.x, layer.weight, layer.how, layer.activation(shape));
}

void depthwise_dx(const Work& work) {
  const Depthwise layer(work);
  layer.backward(layer.activation(work.operands[0].shape), {});
}

void depthwise_dw(const Work& work) {
  const Depthwise layer(work);
  const View dweight = work.result(0, work.operands[1].shape);
  const SideBySide branch(work.call, products_of(layer.weight, work.operands.at(2)), work.operands,
                          {dweight});
  layer.backward({}, dweight);
}

struct NamedTask final : Task {
  void run(Call& call, const Tensors& inputs, const Targets& outputs) const override {
    program_ends::note_compiled_work();
    call.op = op;
    const std::vector<View> tensors = views(inputs);
    Work work{call, inputs, {call, outputs}, results, settings, {}};
    for (const fusion::Operand& each : operands)
      work.operands.push_back(view_of(call, tensors, each));
    function(work);
  }

  // The op that its errors name.
  const char* op;
  void (*function)(const Work&);
  std::vector<fusion::Operand> operands;
  std::vector<fusion::Result> results;
  std::vector<double> settings;
};

}  // namespace

std::unique_ptr<Task> tiled_task(fusion::Group group, std::vector<fusion::Result> results) {
  return std::make_unique<TiledTask>(std::move(group), std::move(results));
}

std::unique_ptr<Task> named_task(const std::string& name, std::vector<fusion::Operand> operands,
                                 std::vector<fusion::Result> results,
                                 std::vector<double> settings) {
  static const std::map<std::string, std::pair<const char*, void (*)(const Work&)>> known{
      {"product", {"matmul", product}},
      {"relu_product", {"matmul", relu_product}},
      {"copies", {"cast", copies}},
      {"alias", {"reshape", alias}},
      {"statistics", {"batch_norm", statistics}},
      {"moments", {"group_norm", moments}},
      {"attention", {"attention", attention}},
      {"attention_grad", {"attention_grad", attention_grad}},
      {"pad", {"pad3d", pad}},
      {"pad_grad", {"pad3d_grad", pad_grad}},
      {"shuffle", {"reshape", shuffle}},
      {"mask", {"dropout", mask}},
      {"loss", {"cross_entropy_with_softmax", loss}},
      {"product_loss", {"cross_entropy_with_softmax", product_loss}},
      {"depthwise", {"depthwise_conv2d", depthwise}},
      {"depthwise_dx", {"depthwise_conv2d_grad", depthwise_dx}},
      {"depthwise_dw", {"depthwise_conv2d_grad", depthwise_dw}}};
  require(known.count(name), "there is no task '", name, "'");
  auto task = std::make_unique<NamedTask>();
  std::tie(task->op, task->function) = known.at(name);
  task->operands = std::move(operands);
  task->results = std::move(results);
  task->settings = std::move(settings);
  return task;
}

}  // namespace nvgpu
