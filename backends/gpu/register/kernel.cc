#include "backends/gpu/register/kernel.h"

namespace nvgpu {

void run_kernel(KernelRecord& record, const phi::CustomContext& context, const Operands& operands,
                void (*function)(Call&, const void*), const void* state) {
  record.calls.fetch_add(1, std::memory_order_relaxed);
  try {
    int device = -1;
    if (device_count() > 1) {
      for (const Tensor* input : operands.inputs) note_device(device, input);
    }
    Call call(context, record.name, device);
    call.take(operands, record.strides == Strides::kAny);
    function(call, state);
    call.finish();
  } catch (const Error& error) {
    throw_to_paddle(error, record.name);
  }
}

void output_dtype_varies(phi::Kernel* kernel, int output) {
  kernel->OutputAt(output).SetDataType(phi::DataType::UNDEFINED);
}

void input_stays_put(phi::Kernel* kernel, int input) {
  kernel->InputAt(input).SetBackend(phi::Backend::ALL_BACKEND);
}

}  // namespace nvgpu
