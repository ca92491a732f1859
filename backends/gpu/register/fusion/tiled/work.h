#pragma once

// What the tasks of tiled.h share.

#include "backends/gpu/register/fusion/tiled.h"

namespace nvgpu::tasks {

struct NewOutputs final : fusion::Outputs {
  NewOutputs(Call& call, const Task::Targets& targets) : call(call), targets(targets) {}

  View allocate(int index, const Dims& shape, DType dtype, bool channels_last) const override {
    targets.at(index)->clear();  // the program may hold what an earlier run left there
    return call.allocate_moving(targets[index], channels_last ? 1 : -1, shape, dtype);
  }

  Call& call;
  const Task::Targets& targets;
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

// attention.cc
void attention(const Work& work);
void attention_grad(const Work& work);

// images.cc
void pad(const Work& work);
void pad_grad(const Work& work);
void shuffle(const Work& work);

}  // namespace nvgpu::tasks
