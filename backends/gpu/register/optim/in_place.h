#pragma once

// Paddle gives an optimizer each state twice, as an input and as an output. They are nearly always
// one tensor; where they are not, the output starts as a copy.

#include "backends/gpu/register/kernel.h"
#include "headers/optim/parameter.h"
#include "headers/tensor/copy_kernel.h"

namespace nvgpu {

using Outputs = std::vector<Tensor*>;
using OptionalTensors = paddle::optional<Tensors>;

inline View updated(Call& call, const Tensor& in, Tensor* out) {
  const View source = view(in);
  require(out != nullptr, "a state of shape ", source.shape, " has no output");
  if (out->Holder() == in.Holder() && out->meta() == in.meta()) return source;
  const View target = call.allocate(out, source.shape, source.dtype);
  if (target.data != source.data) ops::assign(call, source, target);
  return target;
}

// For a state that the op has only if `used`.
inline OptionalView updated_if(bool used, const char* name, Call& call, const Tensor* in,
                               Tensor* out) {
  if (!used) return std::nullopt;
  require(in != nullptr, name, " is missing");
  return updated(call, *in, out);
}

inline ops::Parameter parameter(Call& call, const Tensor& value, const Tensor& grad,
                                const Tensor& learning_rate, const Tensor* master,
                                bool multi_precision, Tensor* value_out, Tensor* master_out) {
  const bool has_master = multi_precision && is_half(dtype_of(value.dtype()));
  return {updated(call, value, value_out), view(grad), view(learning_rate),
          updated_if(has_master, "the master weight", call, master, master_out)};
}

// Entry i of a list that may be absent.
inline const Tensor* entry(const OptionalTensors& list, size_t i) {
  return list && i < list->size() ? (*list)[i] : nullptr;
}
inline Tensor* entry(const Outputs& list, size_t i) { return i < list.size() ? list[i] : nullptr; }

template <class... Lists>
void require_one_each(const Tensors& parameters, const Lists&... lists) {
  for (const size_t size : {lists.size()...}) {
    require(size == parameters.size(), "there are ", parameters.size(),
            " parameters, but another list has ", size, " tensors");
  }
}

// Entry i of a list that has one entry for all parameters, or one for each.
inline const Tensor& shared_or_own(const Tensors& list, size_t i, size_t count) {
  require(list.size() == 1 || list.size() == count, "there are ", count, " parameters and ",
          list.size(), " learning rates");
  return *list[list.size() == 1 ? 0 : i];
}

// Outputs after the first are states.
inline void state_dtypes_vary(phi::Kernel* kernel) {
  for (size_t i = 1; i < kernel->args_def().output_defs().size(); ++i) {
    output_dtype_varies(kernel, i);
  }
}
inline void states_may_be_wider(const phi::KernelKey& key, phi::Kernel* kernel) {
  if (is_half(dtype_of(key.dtype()))) state_dtypes_vary(kernel);
}

// For an input that Paddle converts to the kernel's dtype, which would round a learning rate.
inline void input_is_wide(const phi::KernelKey& key, phi::Kernel* kernel, int input) {
  kernel->InputAt(input).SetDataType(paddle_dtype(compute_dtype(dtype_of(key.dtype()))));
}

}  // namespace nvgpu
