#pragma once

#include "backends/gpu/register/call.h"

namespace nvgpu {

// What the op `nvgpu.fused` runs. A program names it by its number, and must not outlive it.
class Task {
 public:
  using Targets = std::vector<Tensor*>;

  Task();
  Task(const Task&) = delete;
  virtual ~Task();

  static const Task& numbered(int64_t number);

  virtual void run(Call& call, const Tensors& inputs, const Targets& outputs) const = 0;

  const int64_t number;
};

}  // namespace nvgpu
