// A PyLayer's node lets go of its Python context as soon as it has run, even with `retain_graph`,
// and the next pass crashes. Here it lets go when other nodes free what they have saved.

#include <algorithm>
#include <memory>
#include <utility>

#include "backends/gpu/paddle_internals/autograd/mends.h"
#include "backends/gpu/paddle_internals/autograd/nodes.h"
#include "backends/gpu/paddle_internals/trick.h"
#include "paddle/common/enforce.h"

struct _object;  // Python's

extern "C" {
_object* PyDict_New();
void Py_IncRef(_object*);
void Py_DecRef(_object*);
int PyGILState_Ensure();
void PyGILState_Release(int);
}

namespace nvgpu::autograd {
namespace {

const std::string kTable = "_ZTVN3egr15GradNodePyLayerE", kClass = "3egr15GradNodePyLayer";

const Override<Run> run_node(
    kTable, "_ZN" + kClass + "clERN6paddle12small_vectorISt6vectorINS1_6TensorESaIS4_EELj15EEEbb");
const Override<void(Node*)> clear_node(kTable, "_ZN" + kClass + "19ClearTensorWrappersEv");
// `paddle.grad` runs copies of the nodes.
const Override<std::shared_ptr<Node>(Node*)> copy_node(kTable, "_ZNK" + kClass + "4CopyEv");

// Each slot is a vector of descriptions, and each of those begins with its `stop_gradient`.
const auto describe_inputs = reinterpret_cast<const Slots<std::vector<char>>& (*)(const Node*)>(
    exported("_ZNK3egr12GradNodeBase10OutputMetaEv"));

bool is_installed = false;
thread_local const Node* running = nullptr;

struct HoldingTheGil {
  ~HoldingTheGil() { PyGILState_Release(state); }
  const int state = PyGILState_Ensure();
};

// Where the context lies in a node, in words.
size_t context_position;

// Builds a node around an object, and looks for that object in it.
bool find_context() {
  constexpr size_t kAmpleWords = 1024;
  const auto construct = reinterpret_cast<void (*)(void*, _object*, size_t, size_t)>(
      exported("_ZN" + kClass + "C1EP7_objectmm"));
  const auto destroy = reinterpret_cast<void (*)(void*)>(exported("_ZN" + kClass + "D1Ev"));
  if (!construct || !destroy) return false;
  const HoldingTheGil gil;
  _object* const context = PyDict_New();
  std::vector<_object*> node(kAmpleWords);
  construct(node.data(), context, 1, 1);
  context_position = std::find(node.begin(), node.end(), context) - node.begin();
  destroy(node.data());
  Py_DecRef(context);
  return context_position < kAmpleWords;
}

_object*& context_of(Node* node) { return reinterpret_cast<_object**>(node)[context_position]; }

void require_context(Node* node) {
  if (context_of(node)) return;
  PADDLE_THROW(common::errors::PreconditionNotMet(
      "A backward pass has already freed this PyLayer's context. To go through it a second time, "
      "give the first pass retain_graph=True."));
}

Gradients run(Node* node, Gradients& gradients, bool create_graph, bool is_new_grad) {
  const HoldingTheGil gil;
  require_context(node);
  Py_IncRef(context_of(node));
  const Node* const outer = std::exchange(running, node);
  // Paddle has dropped its own reference only if it got to the end.
  const std::shared_ptr<_object> kept(context_of(node), [node, outer](_object* context) {
    running = outer;
    Py_DecRef(std::exchange(context_of(node), context));
  });
  return run_node.original()(node, gradients, create_graph, is_new_grad);
}

void clear(Node* node) {
  const HoldingTheGil gil;
  Py_DecRef(std::exchange(context_of(node), nullptr));
}

std::shared_ptr<Node> copy(Node* node) {
  const HoldingTheGil gil;
  require_context(node);
  return copy_node.original()(node);
}

const Trick trick("retained_python_layers", "lets a second backward pass go through a PyLayer", [] {
  return run_node && clear_node && copy_node && describe_inputs && find_context();
});

}  // namespace

void retain_python_layers() {
  if (!trick.works()) return;
  run_node.point_at(run), clear_node.point_at(clear), copy_node.point_at(copy);
  is_installed = true;
}

bool are_python_layers_retained() { return is_installed; }

std::vector<bool> unwanted_gradients() {
  if (!running) PADDLE_THROW(common::errors::PreconditionNotMet("No PyLayer is going backward."));
  std::vector<bool> unwanted;
  for (const std::vector<char>& slot : describe_inputs(running)) unwanted.push_back(slot.at(0));
  return unwanted;
}

}  // namespace nvgpu::autograd
