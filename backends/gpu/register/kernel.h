#pragma once

// Registering a function with Paddle:
//
//   void Silu(Call& call, const Tensor& x, Tensor* out) { ... }    // inside namespace nvgpu
//   NVGPU_VIEW_KERNEL(silu, Silu, kFloats) {}                      // outside it
//
// The function has the name and the parameters of Paddle's phi::SiluKernel, with a Call in place
// of the context. The last arguments are dtypes, and sets from headers/dtype_sets.h. The braces may
// adjust `kernel`, for example with output_dtype_varies.

#include "backends/gpu/register/call.h"
#include "backends/gpu/register/graph_arguments.h"
#include "backends/gpu/register/registry.h"
#include "backends/gpu/runtime/errors.h"
#include "paddle/phi/core/kernel_factory.h"

namespace nvgpu {

// Calls function(call, state) with a Call of its own, and turns our errors into Paddle's.
void run_kernel(KernelRecord& record, const phi::CustomContext& context, const Operands& operands,
                void (*function)(Call&, const void*), const void* state);

// Shared by all the kernels that have these parameters.
template <class... Parameters>
struct Signature {
  using Function = void (*)(Call&, Parameters...);

  __attribute__((noinline)) static void run(KernelRecord& record, Function function,
                                            const phi::CustomContext& context,
                                            const Parameters&... arguments) {
    Operands operands;
    (operands.add(arguments), ...);
    const auto body = [&](Call& call) { function(call, arguments...); };
    const auto call_body = [](Call& call, const void* state) {
      (*static_cast<decltype(&body)>(state))(call);
    };
    run_kernel(record, context, operands, call_body, &body);
  }

  __attribute__((noinline)) static void unpack(KernelRecord& record, Function function,
                                               phi::KernelContext& packed) {
    struct InOrder {  // braces evaluate their arguments from left to right
      InOrder(KernelRecord& record, Function function, const phi::CustomContext& context,
              const Parameters&... arguments) {
        run(record, function, context, arguments...);
      }
    };
    GraphArguments arguments(packed);
    InOrder{record, function, packed.GetDeviceContext<phi::CustomContext>(),
            arguments.next<Parameters>()...};
  }

  static constexpr const std::type_info* kTypes[] = {&typeid(Parameters)...};
};

template <auto function, KernelRecord& record>
struct Entry;
template <class... Parameters, void (*function)(Call&, Parameters...), KernelRecord& record>
struct Entry<function, record> {
  using Shared = Signature<Parameters...>;

  static void eager(const phi::CustomContext& context, Parameters... arguments) {
    Shared::run(record, function, context, arguments...);
  }
  static void graph(phi::KernelContext* packed) { Shared::unpack(record, function, *packed); }

  static KernelRecord::Entries entries() {
    return {reinterpret_cast<void*>(eager), graph, Shared::kTypes, sizeof...(Parameters)};
  }
};

// Static graphs take an output to have the kernel's dtype unless told otherwise.
void output_dtype_varies(phi::Kernel* kernel, int output = 0);

// Stops Paddle from moving an input to the device: its data is unused, or is read on the host.
void input_stays_put(phi::Kernel* kernel, int input = 0);

}  // namespace nvgpu

// A kernel whose inputs Paddle makes dense first.
#define NVGPU_KERNEL(name, Function, ...) NVGPU_REGISTER(name, Function, kDense, __VA_ARGS__)

// A kernel that reads views in place, whatever their strides.
#define NVGPU_VIEW_KERNEL(name, Function, ...) NVGPU_REGISTER(name, Function, kAny, __VA_ARGS__)

// Paddle calls kernels through a void*, so a wrong signature would otherwise crash at run time.
// Most of Paddle's declarations take a dtype as a template argument, and a few do not.
#define NVGPU_REGISTER(name, Function, strides, ...)                                              \
  namespace nvgpu {                                                                               \
  static void configure_##name(const phi::KernelKey&, phi::Kernel*);                              \
  static KernelRecord record_##name(#name, Strides::strides, {__VA_ARGS__},                       \
                                    Entry<Function, record_##name>::entries(), configure_##name); \
  template <class... T>                                                                           \
  static auto fits_##name(int)                                                                    \
      -> decltype(static_cast<decltype(&Entry<Function, record_##name>::eager)>(                  \
                      &phi::Function##Kernel<T..., phi::CustomContext>),                          \
                  std::true_type{});                                                              \
  template <class... T>                                                                           \
  static std::false_type fits_##name(...);                                                        \
  static_assert(decltype(fits_##name<float>(0))::value || decltype(fits_##name<>(0))::value,      \
                #Function " does not have the parameters of phi::" #Function "Kernel");           \
  }                                                                                               \
  void nvgpu::configure_##name([[maybe_unused]] const phi::KernelKey& kernel_key,                 \
                               [[maybe_unused]] phi::Kernel* kernel)
