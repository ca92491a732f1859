// On a plugin's device, autograd drops the sum of two gradients of a COO tensor. On any device it
// takes two of a CSR tensor for selected rows.

#include <memory>

#include "backends/gpu/paddle_internals/autograd/mends.h"
#include "backends/gpu/paddle_internals/autograd/nodes.h"
#include "backends/gpu/paddle_internals/redirection.h"
#include "backends/gpu/paddle_internals/trick.h"
#include "paddle/phi/api/include/sparse_api.h"

namespace nvgpu::autograd {
namespace {

// The start of Paddle's GradTensorHolder.
struct Holder {
  Gradients buffers;
};

const Redirection<void(Holder*, size_t, size_t, const paddle::Tensor&, bool)> add(
    "libpaddle.so", "_ZN3egr16GradTensorHolder3addEmmRKN6paddle6TensorEb");
const Redirection<std::shared_ptr<paddle::Tensor>(const paddle::Tensor&, const paddle::Tensor&)>
    merge("libpaddle.so",
          "_ZN6paddle10imperative17SelectedRowsMergeINS_6TensorES2_EESt10shared_ptrIT_ERKT0_S8_");

bool is_coo(const paddle::Tensor& x) {
  return x.defined() && x.is_sparse_coo_tensor() && x.has_allocation();
}

void add_any(Holder* holder, size_t slot, size_t rank, const paddle::Tensor& gradient,
             bool create_graph) {
  if (is_coo(gradient) && gradient.is_custom_device() && rank < holder->buffers[slot].size()) {
    paddle::Tensor& so_far = holder->buffers[slot][rank];
    if (is_coo(so_far))
      return so_far.set_impl(paddle::experimental::sparse::add(so_far, gradient).impl());
  }
  add.original()(holder, slot, rank, gradient, create_graph);
}

std::shared_ptr<paddle::Tensor> merge_any(const paddle::Tensor& a, const paddle::Tensor& b) {
  if (!a.is_sparse_csr_tensor()) return merge.original()(a, b);
  auto sum = std::make_shared<paddle::Tensor>(b);  // for its name and its place in autograd
  sum->set_impl(paddle::experimental::sparse::add(a, b).impl());
  return sum;
}

const Trick trick("sparse_gradients", "sums the gradients of a sparse tensor that is used twice",
                  [] { return add && merge; });

}  // namespace

void sum_sparse_gradients() {
  if (!trick.works()) return;
  add.point_at(add_any);
  merge.point_at(merge_any);
}

}  // namespace nvgpu::autograd
