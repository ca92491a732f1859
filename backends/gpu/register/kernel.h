#pragma once

// Registering a function with Paddle:
//
//   void Silu(Call& call, const Tensor& x, Tensor* out) { ... }    // inside namespace nvgpu
//   NVGPU_VIEW_KERNEL(silu, Silu, NVGPU_FLOATS) {}                 // outside it
//
// The function has the name and the parameters of Paddle's phi::SiluKernel, with a Call in place
// of the context. The braces may adjust `kernel`, for example with output_dtype_varies.

#include "backends/gpu/register/call.h"
#include "backends/gpu/register/registry.h"
#include "backends/gpu/runtime/errors.h"
#include "paddle/phi/core/kernel_registry.h"

namespace nvgpu {

// Folds one argument into the device that the op's inputs are on.
void note_device(int& device, const Tensor* input);
inline void note_device(int& device, const Tensor& input) { note_device(device, &input); }
inline void note_device(int& device, const OptionalTensor& input) {
  note_device(device, input.get_ptr());
}
inline void note_device(int& device, const Tensors& inputs) {
  for (const Tensor* input : inputs) note_device(device, input);
}
template <class Attribute>
void note_device(int&, const Attribute&) {}

template <auto function, KernelRecord& record>
struct Entry;
template <class... Arguments, void (*function)(Call&, Arguments...), KernelRecord& record>
struct Entry<function, record> {
  static void run(const phi::CustomContext& context, Arguments... arguments) {
    record.calls.fetch_add(1, std::memory_order_relaxed);
    try {
      int device = -1;
      if (device_count() > 1) (note_device(device, arguments), ...);
      Call call(context, record.name, device);
      function(call, std::forward<Arguments>(arguments)...);
      call.finish();
    } catch (const Error& error) {
      throw_to_paddle(error, record.name);
    }
  }
};

// Static graphs take an output to have the kernel's dtype unless told otherwise.
inline void output_dtype_varies(phi::Kernel* kernel, int output = 0) {
  kernel->OutputAt(output).SetDataType(phi::DataType::UNDEFINED);
}

// Stops Paddle from moving an input to the device: its data is unused, or is read on the host.
inline void input_stays_put(phi::Kernel* kernel, int input = 0) {
  kernel->InputAt(input).SetBackend(phi::Backend::ALL_BACKEND);
}

}  // namespace nvgpu

// The same sets as in kernels/primitives/numbers/element.cuh.
#define NVGPU_INDICES int32_t, int64_t
#define NVGPU_INTEGERS uint8_t, int8_t, int16_t, NVGPU_INDICES
#define NVGPU_FLOATS float, double, phi::dtype::float16, phi::dtype::bfloat16
#define NVGPU_COMPLEXES phi::dtype::complex<float>, phi::dtype::complex<double>
#define NVGPU_REALS NVGPU_FLOATS, NVGPU_INTEGERS
#define NVGPU_INEXACT NVGPU_FLOATS, NVGPU_COMPLEXES
#define NVGPU_NUMBERS NVGPU_REALS, NVGPU_COMPLEXES
#define NVGPU_ALL_TYPES NVGPU_NUMBERS, bool
// For kernels that only move or fill data.
#define NVGPU_STORAGE_TYPES \
  NVGPU_ALL_TYPES, uint16_t, uint32_t, uint64_t, phi::dtype::float8_e4m3fn, phi::dtype::float8_e5m2

// A kernel whose inputs Paddle makes dense first.
#define NVGPU_KERNEL(name, Function, ...)     \
  NVGPU_ENTRY(name, Function);                \
  NVGPU_LAYOUT(name, ALL_LAYOUT, __VA_ARGS__) \
  NVGPU_CONFIGURE(name)

// A kernel that reads views in place, whatever their strides.
#define NVGPU_VIEW_KERNEL(name, Function, ...) \
  NVGPU_ENTRY(name, Function);                 \
  NVGPU_LAYOUT(name, ALL_LAYOUT, __VA_ARGS__)  \
  NVGPU_LAYOUT(name, STRIDED, __VA_ARGS__)     \
  NVGPU_CONFIGURE(name)

// Paddle calls kernels through a void*, so a wrong signature would otherwise crash at run time.
// Most of Paddle's declarations take a dtype as a template argument, and a few do not.
#define NVGPU_ENTRY(name, Function)                                                               \
  static nvgpu::KernelRecord record_##name(#name);                                                \
  using Entry_##name = nvgpu::Entry<nvgpu::Function, record_##name>;                              \
  template <class... T>                                                                           \
  static auto fits_##name(int) -> decltype(static_cast<decltype(&Entry_##name::run)>(             \
                                               &phi::Function##Kernel<T..., phi::CustomContext>), \
                                           std::true_type{});                                     \
  template <class... T>                                                                           \
  static std::false_type fits_##name(...);                                                        \
  static_assert(decltype(fits_##name<float>(0))::value || decltype(fits_##name<>(0))::value,      \
                #Function " does not have the parameters of phi::" #Function "Kernel");           \
  NVGPU_CONFIGURE(name)

// Paddle's macro wants a template over the dtype. This one maps every dtype to the same function,
// which compiles three times as fast.
#define NVGPU_LAYOUT(name, layout, ...)                                                  \
  template <class T, class Context>                                                      \
  constexpr auto& entry_##name##_##layout = Entry_##name::run;                           \
  PD_REGISTER_PLUGIN_KERNEL(name, nvgpu, layout, entry_##name##_##layout, __VA_ARGS__) { \
    configure_##name(kernel_key, kernel);                                                \
  }

#define NVGPU_CONFIGURE(name)                                                     \
  static void configure_##name([[maybe_unused]] const phi::KernelKey& kernel_key, \
                               [[maybe_unused]] phi::Kernel* kernel)
