#include <algorithm>
#include <numeric>

#include "backends/gpu/register/nn/channels.h"
#include "headers/tensor/concat_kernel.h"
#include "paddle/phi/kernels/concat_grad_kernel.h"
#include "paddle/phi/kernels/concat_kernel.h"
#include "paddle/phi/kernels/split_kernel.h"
#include "paddle/phi/kernels/stack_grad_kernel.h"
#include "paddle/phi/kernels/stack_kernel.h"
#include "paddle/phi/kernels/unbind_kernel.h"
#include "paddle/phi/kernels/unstack_grad_kernel.h"
#include "paddle/phi/kernels/unstack_kernel.h"

namespace nvgpu {
namespace {

using Outputs = std::vector<Tensor*>;

View allocate_piece(Call& call, Tensor* out, const Dims& shape, DType dtype) {
  return out ? call.allocate(out, shape, dtype) : View::dense(nullptr, dtype, shape);
}

// Networks join activations between convolutions, which want them to stay channels-last.
// Moves the channels of all the views last, and returns where `axis` has gone.
int move_channels_last(View& whole, std::vector<View>& pieces, int axis) {
  const int last = whole.rank() - 1;
  whole = whole.move_axis(1, last);
  for (View& piece : pieces) {
    if (!piece.empty()) piece = piece.move_axis(1, last);
  }
  return axis == 1 ? last : std::max(axis - 1, 0);
}

void join_pieces(Call& call, std::vector<View> pieces, int64_t given_axis, Tensor* out) {
  require(!pieces.empty(), "there is nothing to join");
  const auto filled = std::find_if_not(pieces.begin(), pieces.end(), std::mem_fn(&View::empty));
  const View& model = filled == pieces.end() ? pieces[0] : *filled;
  require(model.rank() > 0, "0-d tensors cannot be joined");
  const int axis = normalize_axis(given_axis, model.rank());
  int64_t length = 0;
  for (const View& piece : pieces) {
    const bool fits =
        piece.rank() == model.rank() && piece.shape.with(axis, 0) == model.shape.with(axis, 0);
    require(fits || piece.empty(), "shapes ", model.shape, " and ", piece.shape,
            " cannot be joined along axis ", axis);
    require(piece.dtype == model.dtype || piece.empty(), model.dtype, " and ", piece.dtype,
            " cannot be joined");
    if (fits) length += piece.shape[axis];
  }
  const Dims shape = model.shape.with(axis, length);
  if (!is_channels_last_activation(model) || shape != shape_of(*out)) {
    return ops::concat(call, pieces, axis, call.allocate(out, shape, model.dtype));
  }
  View whole = allocate_activation(call, out, DataFormat("NCHW"), ChannelOrder::kLast);
  const int stored_axis = move_channels_last(whole, pieces, axis);
  ops::concat(call, pieces, stored_axis, whole);
}

void Concat(Call& call, const Tensors& x, const phi::Scalar& axis, Tensor* out) {
  join_pieces(call, views(x), axis.to<int64_t>(), out);
}

void ConcatGrad(Call& call, const Tensors& x, const Tensor& dout, const phi::Scalar& axis,
                Outputs dx) {
  View whole = view(dout);
  const bool channels_last = is_channels_last_activation(whole);
  std::vector<View> pieces;
  for (size_t i = 0; i < x.size(); ++i) {
    const bool follows = channels_last && dx[i] && dx[i]->numel() > 0;
    pieces.push_back(follows ? call.allocate_moving(dx[i], 1)
                             : allocate_piece(call, dx[i], shape_of(*x[i]), whole.dtype));
  }
  int stored_axis = normalize_axis(axis.to<int64_t>(), whole.rank());
  if (channels_last) stored_axis = move_channels_last(whole, pieces, stored_axis);
  ops::split(call, whole, stored_axis, pieces);
}

// One of the lengths may be -1, for what the others leave.
void split_into(Call& call, const View& x, std::vector<int64_t> lengths, int axis,
                const Outputs& outs) {
  const int64_t total = std::accumulate(lengths.begin(), lengths.end(), int64_t{0});
  const auto open = std::find(lengths.begin(), lengths.end(), -1);
  if (open != lengths.end()) *open += x.shape[axis] - total;
  require(open != lengths.end() || total == x.shape[axis], "sections that total ", total,
          " do not cover axis ", axis, " of shape ", x.shape);
  std::vector<View> pieces;
  for (size_t i = 0; i < outs.size(); ++i) {
    pieces.push_back(allocate_piece(call, outs[i], x.shape.with(axis, lengths[i]), x.dtype));
  }
  ops::split(call, x, axis, pieces);
}

void Split(Call& call, const Tensor& x, const phi::IntArray& sections, const phi::Scalar& axis,
           Outputs outs) {
  const View whole = view(x);
  split_into(call, whole, sections.GetData(), normalize_axis(axis.to<int64_t>(), whole.rank()),
             outs);
}

void SplitWithNum(Call& call, const Tensor& x, int count, const phi::Scalar& given_axis,
                  Outputs outs) {
  const View whole = view(x);
  const int axis = normalize_axis(given_axis.to<int64_t>(), whole.rank());
  split_into(call, whole, std::vector(count, whole.shape[axis] / count), axis, outs);
}

void Stack(Call& call, const Tensors& x, int axis, Tensor* out) {
  std::vector<View> pieces = views(x);
  for (View& piece : pieces) piece = piece.unsqueeze(normalize_axis(axis, piece.rank() + 1));
  join_pieces(call, pieces, axis, out);
}

void Unbind(Call& call, const Tensor& x, int given_axis, Outputs outs) {
  const View whole = view(x);
  const int axis = normalize_axis(given_axis, whole.rank());
  require(whole.shape[axis] == static_cast<int64_t>(outs.size()), "axis ", axis, " of shape ",
          whole.shape, " does not hold ", outs.size(), " tensors");
  Dims shape = whole.shape;
  shape.erase(axis);
  std::vector<View> pieces;
  for (Tensor* out : outs) {
    pieces.push_back(allocate_piece(call, out, shape, whole.dtype).unsqueeze(axis));
  }
  ops::split(call, whole, axis, pieces);
}

void UnStack(Call& call, const Tensor& x, int axis, int, Outputs outs) {
  Unbind(call, x, axis, std::move(outs));
}

constexpr auto StackGrad = Unbind;
constexpr auto UnStackGrad = Stack;

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(concat, Concat, kStorageTypes) {}
NVGPU_VIEW_KERNEL(concat_grad, ConcatGrad, kStorageTypes) { nvgpu::input_stays_put(kernel); }
NVGPU_VIEW_KERNEL(split, Split, kAllTypes) {}
NVGPU_VIEW_KERNEL(split_with_num, SplitWithNum, kAllTypes) {}
NVGPU_VIEW_KERNEL(stack, Stack, kAllTypes) {}
NVGPU_VIEW_KERNEL(stack_grad, StackGrad, kAllTypes) {}
NVGPU_VIEW_KERNEL(unstack, UnStack, kAllTypes) {}
NVGPU_VIEW_KERNEL(unstack_grad, UnStackGrad, kAllTypes) {}
// Paddle has the form that returns views.
NVGPU_KERNEL(unbind, Unbind, kStorageTypes) {}
