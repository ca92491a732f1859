#include "backends/gpu/register/graph_arguments.h"

#include "paddle/phi/common/tensor_ref.h"

namespace nvgpu {

const phi::TensorBase& GraphArguments::next_input() {
  return *packed_.MutableInputAt(packed_.InputRangeAt(inputs_++).first);
}

phi::TensorBase* GraphArguments::next_output() {
  return packed_.MutableOutputAt(packed_.OutputRangeAt(outputs_++).first);
}

OptionalTensor GraphArguments::take(Type<OptionalTensor>) {
  return packed_.OptionalInputAt<Tensor>(packed_.InputRangeAt(inputs_++).first);
}

Tensors GraphArguments::take(Type<Tensors>) {
  const auto [first, end] = packed_.InputRangeAt(inputs_++);
  return packed_.InputsBetween<Tensor>(first, end);
}

paddle::optional<Tensors> GraphArguments::take(Type<paddle::optional<Tensors>>) {
  const auto [first, end] = packed_.InputRangeAt(inputs_++);
  return packed_.OptionalInputsBetween<Tensor>(first, end);
}

std::vector<const phi::TensorBase*> GraphArguments::take(
    Type<std::vector<const phi::TensorBase*>>) {
  const auto [first, end] = packed_.InputRangeAt(inputs_++);
  return packed_.InputsBetween<phi::TensorBase>(first, end);
}

// A graph may compute these two kinds of attribute, which then arrive as tensors.
phi::Scalar GraphArguments::take(Type<phi::Scalar>) {
  const phi::Attribute& given = packed_.AttrAt(attributes_++);
  if (const auto* tensor = paddle::get_if<phi::TensorRef>(&given)) {
    return phi::Scalar(*tensor->Get());
  }
  return paddle::get<phi::Scalar>(given);
}

phi::IntArray GraphArguments::take(Type<phi::IntArray>) {
  const phi::Attribute& given = packed_.AttrAt(attributes_++);
  if (const auto* tensor = paddle::get_if<phi::TensorRef>(&given)) {
    return phi::IntArray(*tensor->Get());
  }
  if (const auto* tensors = paddle::get_if<std::vector<phi::TensorRef>>(&given)) {
    return phi::IntArray(*tensors);
  }
  return paddle::get<phi::IntArray>(given);
}

std::vector<Tensor*> GraphArguments::take(Type<std::vector<Tensor*>>) {
  const auto [first, end] = packed_.OutputRangeAt(outputs_++);
  return packed_.MutableOutputBetween<Tensor>(first, end);
}

}  // namespace nvgpu
