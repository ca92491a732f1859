#include "backends/gpu/register/fusion/tiled.h"

#include <map>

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

  void run(Call& call, std::vector<View> inputs, const Targets& outputs) const override {
    op_.run(call, inputs, NewOutputs(call, outputs));
  }

 private:
  const fusion::TiledOp op_;
};

// One run of a named task.
struct Work {
  View result(int index, const Dims& shape) const {
    return allocate_result(call, outputs, index, results.at(index), shape);
  }

  Call& call;
  const NewOutputs outputs;
  const std::vector<fusion::Result>& results;
  const std::vector<double>& settings;
  std::vector<View> operands;
};

void product(const Work& work) {
  const View &a = work.operands.at(0), &b = work.operands.at(1);
  const View out = work.result(0, ops::matmul_shape(a, b, false, false));
  work.operands.size() > 2 ? ops::linear(work.call, a, b, work.operands[2], false, out)
                           : ops::matmul(work.call, a, b, false, false, out);
}

void copies(const Work& work) {
  std::vector<View> targets;
  for (const View& source : work.operands)
    targets.push_back(work.result(targets.size(), source.shape));
  copy_each(work.call, work.operands, targets);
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

ops::CrossEntropyOptions of_hard_labels(const Work& work) {
  return {false, true, static_cast<int64_t>(work.settings.at(0)), -1};
}

void loss(const Work& work) {
  const View& logits = work.operands.at(0);
  const bool is_saved = work.results.size() > 1;
  ops::cross_entropy_with_softmax(
      work.call, logits, work.operands.at(1), of_hard_labels(work),
      is_saved ? work.result(1, logits.shape) : work.call.scratch(logits.dtype, logits.shape),
      work.result(0, logits.shape.with(logits.rank() - 1, 1)));
}

void loss_gradient(const Work& work) {
  const View& softmax = work.operands.at(1);
  ops::cross_entropy_with_softmax_grad(work.call, work.operands[0], softmax, work.operands.at(2),
                                       of_hard_labels(work), work.result(0, softmax.shape));
}

struct NamedTask final : Task {
  void run(Call& call, std::vector<View> inputs, const Targets& outputs) const override {
    call.op = op;
    Work work{call, {call, outputs}, results, settings, {}};
    for (const fusion::Operand& each : operands)
      work.operands.push_back(view_of(call, inputs, each));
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
      {"statistics", {"batch_norm", statistics}},
      {"mask", {"dropout", mask}},
      {"loss", {"cross_entropy_with_softmax", loss}},
      {"loss_gradient", {"cross_entropy_with_softmax_grad", loss_gradient}}};
  require(known.count(name), "there is no task '", name, "'");
  auto task = std::make_unique<NamedTask>();
  std::tie(task->op, task->function) = known.at(name);
  task->operands = std::move(operands);
  task->results = std::move(results);
  task->settings = std::move(settings);
  return task;
}

}  // namespace nvgpu
