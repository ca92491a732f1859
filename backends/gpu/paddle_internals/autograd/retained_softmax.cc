// A cross entropy's node writes its gradient over the softmax that it saved, if nothing else holds
// that. It does so under `retain_graph` too, and the next pass is wrong. So while a pass retains
// the graph, a copy of the node holds the softmax as well. `paddle.grad` runs copies in any case.

#include <memory>

#include "backends/gpu/paddle_internals/autograd/mends.h"
#include "backends/gpu/paddle_internals/autograd/nodes.h"
#include "backends/gpu/paddle_internals/redirection.h"
#include "backends/gpu/paddle_internals/trick.h"

namespace nvgpu::autograd {
namespace {

using Tensors = std::vector<paddle::Tensor>;

const Redirection<void(const Tensors&, const Tensors&, bool, std::string)> run_pass(
    "libpaddle.so",
    "_ZN3egr8BackwardERKSt6vectorIN6paddle6TensorESaIS2_EES6_bNSt7__cxx1112basic_stringIcSt11char_"
    "traitsIcESaIcEEE");

struct Overwriter {
  explicit Overwriter(const std::string& node_class)
      : run(run_of(node_class)),
        copy(reinterpret_cast<decltype(copy)>(exported("_ZNK" + mangled(node_class) + "4CopyEv"))) {
  }
  explicit operator bool() const { return run && copy; }

  Override<Run> run;
  std::shared_ptr<Node> (*copy)(const Node*);
};

const Overwriter plain("CrossEntropyWithSoftmaxGradNode"),
    sharded("CSoftmaxWithCrossEntropyGradNode"), with_margin("MarginCrossEntropyGradNode");

thread_local bool is_retaining = false;

void backward(const Tensors& losses, const Tensors& gradients, bool retain_graph,
              std::string dump) {
  const Setting setting(is_retaining, retain_graph);
  run_pass.original()(losses, gradients, retain_graph, std::move(dump));
}

template <const Overwriter& kClass>
Gradients run(Node* node, Gradients& gradients, bool create_graph, bool is_new_grad) {
  const std::shared_ptr<Node> holder = is_retaining ? kClass.copy(node) : nullptr;
  return kClass.run.original()(node, gradients, create_graph, is_new_grad);
}

const Trick trick("retained_softmax", "keeps a second backward pass through cross_entropy right",
                  [] { return run_pass && plain && sharded && with_margin; });

}  // namespace

void retain_softmax() {
  if (!trick.works()) return;
  run_pass.point_at(backward);
  plain.run.point_at(run<plain>);
  sharded.run.point_at(run<sharded>);
  with_margin.run.point_at(run<with_margin>);
}

}  // namespace nvgpu::autograd
