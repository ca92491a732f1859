#include "backends/gpu/paddle_internals/autograd/program_nodes.h"

#include "backends/gpu/paddle_internals/trick.h"
#include "headers/error.h"

namespace nvgpu::autograd {
namespace {

const Override<Run> run_node = run_of("GradNodeRunProgram");
const auto node_of = reinterpret_cast<std::shared_ptr<Node> (*)(const paddle::Tensor&)>(
    exported("_ZN3egr10EagerUtils9grad_nodeERKN6paddle6TensorE"));

const Trick trick("program_nodes", "records the backward pass of to_static by itself",
                  [] { return run_node && node_of; });

}  // namespace

bool ProgramNode::is_available() { return trick.works(); }

ProgramNode::ProgramNode(const paddle::Tensor& output) {
  trick.require();
  node_ = node_of(output);
  require(node_ != nullptr, "the output has no backward pass");
}

std::vector<paddle::Tensor> ProgramNode::run(std::vector<paddle::Tensor> of_outputs) const {
  Gradients given{std::move(of_outputs)};
  Gradients found =
      run_node.original()(node_.get(), given, /*create_graph=*/false, /*is_new_grad=*/false);
  found[0].insert(found[0].end(), found[1].begin(), found[1].end());
  return found[0];
}

}  // namespace nvgpu::autograd
