#pragma once

#include <vector>

#include "paddle/phi/core/dense_tensor.h"
#include "paddle/utils/optional.h"
#include "paddle/utils/small_vector.h"

namespace nvgpu {

using Tensor = phi::DenseTensor;
using OptionalTensor = paddle::optional<Tensor>;
using Tensors = std::vector<const Tensor*>;

// The dense tensors among a kernel's arguments. None is null.
struct Operands {
  Operands();
  ~Operands();

  void add(const Tensor& input);
  void add(const OptionalTensor& input);
  void add(const Tensors& inputs);
  void add(const paddle::optional<Tensors>& inputs);
  void add(const std::vector<const phi::TensorBase*>& inputs);
  void add(Tensor* output);
  void add(const std::vector<Tensor*>& outputs);
  template <class Attribute>
  void add(const Attribute&) {}

  paddle::small_vector<const Tensor*, 12> inputs;
  paddle::small_vector<Tensor*, 8> outputs;
};

// Folds one input into the device that the op's inputs are on, which starts as -1.
void note_device(int& device, const Tensor* input);

}  // namespace nvgpu
