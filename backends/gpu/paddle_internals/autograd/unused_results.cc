// A node gets an empty gradient for each result that the loss does not use. Most nodes first fill
// those with zeros. These few pass a null pointer to their kernels, and crash.

#include <algorithm>
#include <iterator>
#include <utility>

#include "backends/gpu/paddle_internals/autograd/mends.h"
#include "backends/gpu/paddle_internals/autograd/nodes.h"
#include "backends/gpu/paddle_internals/trick.h"

namespace nvgpu::autograd {
namespace {

const Override<Run> runs[] = {
    run_of("BroadcastTensorsGradNode"), run_of("LuUnpackGradNode"),
    run_of("MeshgridGradNode"),         run_of("QrGradNode"),
    run_of("SlogdetV2GradNode"),        run_of("UnstackGradNode"),
};

// A vector of the shapes, dtypes and places of one slot's results.
using Descriptions = std::vector<char>;

const auto describe_results = reinterpret_cast<const Slots<Descriptions>& (*)(const Node*)>(
    exported("_ZNK3egr12GradNodeBase9InputMetaEv"));
const auto fill_with_zeros =
    reinterpret_cast<void (*)(std::vector<paddle::Tensor>*, const Descriptions&)>(
        exported("_ZN3egr10EagerUtils25FillZeroForEmptyGradInputEPSt6vectorIN6paddle6TensorESaIS3_"
                 "EERKS1_INS_12GradSlotMetaESaIS7_EE"));

template <size_t kWhich>
Gradients run(Node* node, Gradients& gradients, bool create_graph, bool is_new_grad) {
  for (size_t slot = 0; slot < gradients.size(); ++slot) {
    fill_with_zeros(&gradients[slot], describe_results(node)[slot]);
  }
  return runs[kWhich].original()(node, gradients, create_graph, is_new_grad);
}

template <size_t... kWhich>
void install(std::index_sequence<kWhich...>) {
  (runs[kWhich].point_at(run<kWhich>), ...);
}

const Trick trick("unused_results", "lets a loss use only some results of qr or unstack", [] {
  const auto is_found = [](const VirtualEntry& entry) { return bool(entry); };
  return describe_results && fill_with_zeros &&
         std::all_of(std::begin(runs), std::end(runs), is_found);
});

}  // namespace

void give_unused_results_zeros() {
  if (trick.works()) install(std::make_index_sequence<std::size(runs)>());
}

}  // namespace nvgpu::autograd
