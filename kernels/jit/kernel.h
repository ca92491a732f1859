#pragma once

// A kernel that is compiled when it is first needed:
//
//   const auto& kernel = jit::Kernel::of({text, "scale<float>"}, ctx.device);
//   void* arguments[] = {&data, &count};
//   kernel.launch(ctx, {ceil_div(count, kBlockSize)}, arguments);
//
// Sizes belong in the arguments and not in the text, so that a new size compiles nothing.

#include <atomic>

#include "kernels/jit/source.h"
#include "kernels/primitives/launch_shape.h"

namespace nvgpu::jit {

class Kernel {
 public:
  // From memory, from the disk cache or from the compiler. Any thread may call it, and a
  // compilation holds up only those that want the same kernel. Kernels are never unloaded, since a
  // CUDA graph may hold them.
  static const Kernel& of(const Source& source, int device);

  // `arguments` points to the value of each parameter.
  void launch(Context& ctx, const LaunchShape& shape, void** arguments) const;

 private:
  const void* handle_ = nullptr;
};

// How many kernels this process has loaded, and how many of those it had to compile.
struct Counts {
  std::atomic<int64_t> loaded{0}, compiled{0};
};
extern Counts counts;

}  // namespace nvgpu::jit
