#include "backends/gpu/register/operands.h"

#include "headers/error.h"

namespace nvgpu {

// Here, so that they are not compiled again with every kernel.
Operands::Operands() = default;
Operands::~Operands() = default;

void Operands::add(const Tensor& input) { inputs.push_back(&input); }

void Operands::add(const OptionalTensor& input) {
  if (input) add(*input);
}

void Operands::add(const Tensors& list) {
  for (const Tensor* input : list) {
    if (input) add(*input);
  }
}

void Operands::add(const paddle::optional<Tensors>& list) {
  if (list) add(*list);
}

void Operands::add(const std::vector<const phi::TensorBase*>& list) {
  for (const phi::TensorBase* input : list) {
    if (input && Tensor::classof(input)) add(*static_cast<const Tensor*>(input));
  }
}

void Operands::add(Tensor* output) {
  if (output) outputs.push_back(output);
}

void Operands::add(const std::vector<Tensor*>& list) {
  for (Tensor* output : list) add(output);
}

void note_device(int& device, const Tensor* input) {
  if (!input || !input->initialized()) return;
  if (input->place().GetType() != phi::AllocationType::CUSTOM) return;
  const int found = input->place().GetDeviceId();
  require(device < 0 || device == found, "the inputs are on two devices, nvgpu:", device,
          " and nvgpu:", found);
  device = found;
}

}  // namespace nvgpu
