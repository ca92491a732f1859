#include "backends/gpu/register/kernel.h"

namespace nvgpu {

void note_device(int& device, const Tensor* input) {
  if (!input || !input->initialized()) return;
  if (input->place().GetType() != phi::AllocationType::CUSTOM) return;
  const int found = input->place().GetDeviceId();
  require(device < 0 || device == found, "the inputs are on two devices, nvgpu:", device,
          " and nvgpu:", found);
  device = found;
}

}  // namespace nvgpu
