// Paddle's second derivative of `linear_v2` leaves out the bias's term, and fails for vectors and
// for parameters' gradients. So when a pass creates a graph, the node is told that it does not, and
// its call of the kernel is answered by ops that record their own history.

#include <memory>
#include <utility>

#include "backends/gpu/paddle_internals/autograd/mends.h"
#include "backends/gpu/paddle_internals/autograd/nodes.h"
#include "backends/gpu/paddle_internals/redirection.h"
#include "backends/gpu/paddle_internals/trick.h"

namespace nvgpu::autograd {
namespace {

using paddle::Tensor;
using Input = const Tensor&;

const Override<Run> run_node = run_of("LinearV2GradNode");
const Redirection<void(Input, Input, Input, Input, bool, Tensor*, Tensor*, Tensor*)> call_kernel(
    "libpaddle.so", "_ZN6paddle12experimental14linear_v2_gradERKNS_6TensorES3_S3_S3_bPS1_S4_S4_");

// Never destroyed, since it holds a Python function.
const LinearRule* rule;
thread_local bool is_creating_graph = false;

Gradients run(Node* node, Gradients& gradients, bool create_graph, bool is_new_grad) {
  const Setting setting(is_creating_graph, create_graph);
  return run_node.original()(node, gradients, false, is_new_grad);
}

void compute(Input x, Input weight, Input bias, Input dout, bool transposed, Tensor* dx,
             Tensor* dweight, Tensor* dbias) {
  if (!is_creating_graph) {
    return call_kernel.original()(x, weight, bias, dout, transposed, dx, dweight, dbias);
  }
  (*rule)(x, weight, dout, transposed, {dx, dweight, dbias});
}

const Trick trick("linear_gradients", "gives a fused linear layer its higher derivatives",
                  [] { return run_node && call_kernel; });

}  // namespace

void differentiate_linear_with(LinearRule given) {
  trick.require();
  rule = new LinearRule(std::move(given));
  call_kernel.point_at(compute), run_node.point_at(run);
}

}  // namespace nvgpu::autograd
