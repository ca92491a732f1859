#pragma once

#include <array>
#include <functional>
#include <vector>

namespace paddle {
class Tensor;
}

namespace nvgpu::autograd {

// Lets a loss use only some results of an op that has several, such as `qr` or `unstack`.
void give_unused_results_zeros();

// Lets a second backward pass go through a PyLayer.
void retain_python_layers();
bool are_python_layers_retained();

// For each input of the PyLayer whose backward function is running, whether that must return None
// for it, as it must for those that `paddle.grad` was not asked about. It needs the above.
std::vector<bool> unwanted_gradients();

// Keeps a pass that retains the graph from overwriting what a cross entropy has saved.
void retain_softmax();

// Gives a sparse tensor that is used twice both of its gradients.
void sum_sparse_gradients();

// From x, the weight, the result's gradient and whether the weight is transposed, to the gradients
// of x, the weight and the bias, computed by ops that autograd records. Unwanted ones are null.
using LinearRule =
    std::function<void(const paddle::Tensor&, const paddle::Tensor&, const paddle::Tensor&, bool,
                       const std::array<paddle::Tensor*, 3>&)>;

// `rule` stands for the kernel `linear_v2_grad` whenever a backward pass creates a graph.
void differentiate_linear_with(LinearRule rule);

}  // namespace nvgpu::autograd
