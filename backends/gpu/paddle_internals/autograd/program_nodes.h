#pragma once

#include <memory>

#include "backends/gpu/paddle_internals/autograd/nodes.h"

namespace nvgpu::autograd {

// The backward pass of one run of a `to_static` program.
class ProgramNode {
 public:
  static bool is_available();

  // Python's `grad_fn` would never let go of the node.
  explicit ProgramNode(const paddle::Tensor& output);

  // Runs outside of autograd's engine, so that no gradient is accumulated and no hook is called.
  // Returns the gradients of the inputs, and then those of the parameters.
  std::vector<paddle::Tensor> run(std::vector<paddle::Tensor> of_outputs) const;

 private:
  std::shared_ptr<Node> node_;
};

}  // namespace nvgpu::autograd
