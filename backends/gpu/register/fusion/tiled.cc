#include "backends/gpu/register/fusion/tiled.h"

#include <map>

#include "backends/gpu/paddle_internals/hidden_order.h"
#include "backends/gpu/register/nn/conv/layer.h"
#include "backends/gpu/register/random_stream.h"
#include "headers/loss/cross_entropy_kernel.h"
#include "headers/math/matmul_kernel.h"
#include "headers/nn/channel_norm_kernel.h"
#include "headers/nn/dropout_kernel.h"
#include "kernels/primitives/copy.h"

namespace nvgpu {
namespace {

struct NewOutputs final : fusion::Outputs {
  NewOutputs(Call& call, const Task::Targets& targets) : call(call), targets(targets) {}

  View allocate(int index, const Dims& shape, DType dtype, bool channels_last) const override {
    targets.at(index)->clear();  // the program may hold what an earlier run left there
    return call.allocate_moving(targets[index], channels_last ? 1 : -1, shape, dtype);
  }

  Call& call;
  const Task::Targets& targets;
};

class TiledTask final : public Task {
 public:
  TiledTask(fusion::Group group, std::vector<fusion::Result> results)
      : op_(std::move(group), std::move(results)) {}

  void run(Call& call, const Tensors& inputs, const Targets& outputs) const override {
    op_.run(call, views(inputs), NewOutputs(call, outputs));
  }

 private:
  const fusion::TiledOp op_;
};

// One run of a named task.
struct Work {
  View result(int index, const Dims& shape, bool prefers_channels_last = false) const {
    return allocate_result(call, outputs, index, results.at(index), shape, prefers_channels_last);
  }

  Call& call;
  const Tensors& inputs;
  const NewOutputs outputs;
  const std::vector<fusion::Result>& results;
  const std::vector<double>& settings;
  std::vector<View> operands;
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

void product(const Work& work) { multiply(work, 2, work.result(0, product_shape(work))); }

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

void mask(const Work& work) {
  const std::vector<int64_t> shape(work.settings.begin() + 1, work.settings.end());
  ops::dropout_mask(work.call, next_random_stream(work.call), work.settings.at(0),
                    work.result(0, dims(shape)));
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

// Its settings are whether the channels are the last axis, two strides, two dilations, and four
// paddings or, for "SAME", none.
class Depthwise {
 public:
  explicit Depthwise(const Work& work)
      : work_(work),
        paddings_(settings(5, work.settings.size())),
        layer_(work.operands.at(0), work.operands.at(1), settings(1, 3),
               is_same() ? Ints{0, 0} : paddings_, is_same() ? "SAME" : "EXPLICIT",
               work.operands[1].shape[0], settings(3, 5), work.settings[0] ? "NHWC" : "NCHW") {}

  void forward() const {
    const auto& [format, x, weight, how] = layer_;
    Dims shape = x.shape;
    for (int d = 0; d < 2; ++d) {
      const int64_t window = (weight.shape[2 + d] - 1) * how.dilations[d] + 1;
      const int64_t added = is_same() ? window - 1 : paddings_[2 * d] + paddings_[2 * d + 1];
      require(shape[2 + d] + added >= window, "a weight of shape ", weight.shape,
              " does not fit an input of shape ", work_.operands[0].shape);
      shape[2 + d] = (shape[2 + d] + added - window) / how.strides[d] + 1;
    }
    ops::widening_conv(work_.call, x, weight, how, activation(shape));
  }
  void of_input() const { backward(activation(layer_.x.shape), {}); }
  void of_weight() const { backward({}, work_.result(0, layer_.weight.shape)); }

 private:
  using Ints = std::vector<int>;

  Ints settings(int first, int end) const {
    return Ints(work_.settings.begin() + first, work_.settings.begin() + end);
  }
  bool is_same() const { return paddings_.empty(); }

  View activation(const Dims& shape) const {
    if (!layer_.format.channels_last()) {
      return work_.result(0, shape, channel_order(layer_.x) == ChannelOrder::kLast);
    }
    return layer_.format(work_.result(0, {shape[0], shape[2], shape[3], shape[1]}));
  }
  void backward(const OptionalView& dx, const OptionalView& dweight) const {
    ops::widening_conv_grad(work_.call, layer_.x, layer_.weight,
                            layer_.format(work_.operands.at(2)), layer_.how, dx, dweight);
  }

  const Work& work_;
  const Ints paddings_;
  const ConvLayer layer_;
};

template <auto pass>
void depthwise(const Work& work) {
  (Depthwise(work).*pass)();
}

struct NamedTask final : Task {
  void run(Call& call, const Tensors& inputs, const Targets& outputs) const override {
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
      {"copies", {"cast", copies}},
      {"alias", {"reshape", alias}},
      {"statistics", {"batch_norm", statistics}},
      {"mask", {"dropout", mask}},
      {"loss", {"cross_entropy_with_softmax", loss}},
      {"product_loss", {"cross_entropy_with_softmax", product_loss}},
      {"depthwise", {"depthwise_conv2d", depthwise<&Depthwise::forward>}},
      {"depthwise_dx", {"depthwise_conv2d_grad", depthwise<&Depthwise::of_input>}},
      {"depthwise_dw", {"depthwise_conv2d_grad", depthwise<&Depthwise::of_weight>}}};
  require(known.count(name), "there is no task '", name, "'");
  auto task = std::make_unique<NamedTask>();
  std::tie(task->op, task->function) = known.at(name);
  task->operands = std::move(operands);
  task->results = std::move(results);
  task->settings = std::move(settings);
  return task;
}

}  // namespace nvgpu
