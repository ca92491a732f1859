#include "backends/gpu/register/kernel.h"

#include "kernels/primitives/base/capture.h"
#include "kernels/primitives/base/recording.h"

namespace nvgpu {
namespace {

bool works_in_place(const Operands& operands) {
  for (const Tensor* output : operands.outputs) {
    for (const Tensor* input : operands.inputs) {
      if (output->Holder() && output->Holder() == input->Holder()) return true;
    }
  }
  return false;
}

// A kernel's code and a library's handles need memory from outside Paddle's cache, which may hold
// all of it. An op can start again unless it may have changed an input.
bool makes_room_to_repeat(const Error& error, const Operands& operands, bool has_launched) {
  if (error.kind != ErrorKind::kOutOfMemory || Capture::captured_stream()) return false;
  if (has_launched && works_in_place(operands)) return false;
  Recording::spoil("memory ran out");
  return release_cached_memory();
}

}  // namespace

void run_kernel(KernelRecord& record, const phi::CustomContext& context, const Operands& operands,
                void (*function)(Call&, const void*), const void* state) {
  record.calls.fetch_add(1, std::memory_order_relaxed);
  for (bool is_first = true;; is_first = false) {
    const int64_t launches = launch_count;
    try {
      int device = -1;
      if (device_count() > 1) {
        for (const Tensor* input : operands.inputs) note_device(device, input);
      }
      Call call(context, record.name, device);
      call.take(operands, record.strides == Strides::kAny);
      function(call, state);
      return call.finish();
    } catch (const Error& error) {
      if (is_first && makes_room_to_repeat(error, operands, launch_count != launches)) continue;
      throw_to_paddle(error, record.name);
    }
  }
}

void output_dtype_varies(phi::Kernel* kernel, int output) {
  kernel->OutputAt(output).SetDataType(phi::DataType::UNDEFINED);
}

void input_stays_put(phi::Kernel* kernel, int input) {
  kernel->InputAt(input).SetBackend(phi::Backend::ALL_BACKEND);
}

}  // namespace nvgpu
