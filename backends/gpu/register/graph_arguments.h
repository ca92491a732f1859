#pragma once

#include "backends/gpu/register/operands.h"
#include "paddle/phi/common/int_array.h"
#include "paddle/phi/common/scalar.h"
#include "paddle/phi/core/kernel_context.h"

namespace nvgpu {

// The arguments that a static graph has packed for a kernel, to be taken in order. Paddle's own
// templates for this would be most of the time that registration takes to compile.
class GraphArguments {
 public:
  explicit GraphArguments(phi::KernelContext& packed) : packed_(packed) {}

  template <class Parameter>
  decltype(auto) next() {
    return take(Type<std::decay_t<Parameter>>{});
  }

 private:
  template <class T>
  struct Type {};

  OptionalTensor take(Type<OptionalTensor>);
  Tensors take(Type<Tensors>);
  paddle::optional<Tensors> take(Type<paddle::optional<Tensors>>);
  std::vector<const phi::TensorBase*> take(Type<std::vector<const phi::TensorBase*>>);
  phi::Scalar take(Type<phi::Scalar>);
  phi::IntArray take(Type<phi::IntArray>);
  std::vector<Tensor*> take(Type<std::vector<Tensor*>>);

  template <class T>
  T* take(Type<T*>) {
    return static_cast<T*>(next_output());
  }
  template <class T>
  const T& take(Type<T>) {
    if constexpr (std::is_base_of_v<phi::TensorBase, T>) {
      return static_cast<const T&>(next_input());
    } else {
      return packed_.AttrAt<T>(attributes_++);
    }
  }

  const phi::TensorBase& next_input();
  phi::TensorBase* next_output();

  phi::KernelContext& packed_;
  size_t inputs_ = 0, attributes_ = 0, outputs_ = 0;
};

}  // namespace nvgpu
