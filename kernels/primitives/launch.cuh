#pragma once

#include "headers/context.h"
#include "kernels/device/dynamic_shared.cuh"
#include "kernels/device/sizes.h"
#include "kernels/primitives/base/cuda_status.h"
#include "kernels/primitives/base/index_width.h"
#include "kernels/primitives/dispatch.cuh"
#include "kernels/primitives/launch_shape.h"

namespace nvgpu {

template <class T>
struct NotDeduced {
  using type = T;
};

// Every kernel starts here. Grids have one dimension, since y and z stop at 65535.
template <class... Parameters>
void launch(Context& ctx, void (*kernel)(Parameters...), const LaunchShape& shape,
            typename NotDeduced<Parameters>::type... arguments) {
  if (shape.blocks == 0) return;
#ifdef NVGPU_EMULATOR
  const auto thread_body = [=] { kernel(arguments...); };
  const emulator::Kernel bound{thread_body};
  launch_untyped(ctx, &bound, shape, nullptr, nullptr);
#else
  void* pointers[] = {&arguments...};
  static constexpr size_t kSizes[] = {sizeof(Parameters)..., 0};
  launch_untyped(ctx, reinterpret_cast<const void*>(kernel), shape, pointers, kSizes);
#endif
}

}  // namespace nvgpu
