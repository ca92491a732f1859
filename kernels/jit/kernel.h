#pragma once

// A kernel that is compiled when it is first needed:
//
//   const auto& kernel = jit::Kernel::of({text, "scale<float>"}, ctx.device);
//   void* arguments[] = {&data, &count};
//   kernel.launch(ctx, {ceil_div(count, kBlockSize)}, arguments);
//
// Sizes belong in the arguments and not in the text, so that a new size compiles nothing.

#include <atomic>
#include <mutex>

#include "kernels/jit/background.h"
#include "kernels/jit/source.h"
#include "kernels/primitives/launch_shape.h"

namespace nvgpu::jit {

class Kernel {
 public:
  // From memory, from the disk cache or from the compiler. Any thread may call it, and a
  // compilation holds up only those that want the same kernel. Kernels are never unloaded, since a
  // CUDA graph may hold them.
  static const Kernel& of(const Source& source, int device);

  // The same without waiting: it may be launched once it is ready.
  static const Kernel& later(const Source& source, int device);

  // Loads the kernel if the cache has it, and otherwise has it compiled in the background. One that
  // does not compile is reported on stderr, and never becomes ready.
  bool is_ready(background::Need need = background::Need::kNow) const {
    return handle_ || request(need, /*must_wait=*/false);
  }

  // The same, but it waits for the compiler.
  bool becomes_ready() const {
    return handle_ || request(background::Need::kNow, /*must_wait=*/true);
  }

  // `arguments` points to the value of each parameter.
  void launch(Context& ctx, LaunchShape shape, void** arguments) const;

  Kernel(const Source& source, int device);

 private:
  bool request(background::Need need, bool must_wait) const;
  void submit(background::Need need) const;
  void compile_in_background() const;
  void load() const;

  const Source source_;
  const int architecture_;
  // Held by the thread that compiles or loads.
  mutable std::mutex mutex_;
  // The symbol, a zero and the code.
  mutable std::string compiled_;
  // For later, and for now.
  mutable std::atomic<bool> is_requested_[2] = {};
  mutable bool has_failed_ = false;
  mutable std::atomic<const void*> handle_{nullptr};
};

// How many kernels this process has loaded, and how many of those it had to compile.
struct Counts {
  std::atomic<int64_t> loaded{0}, compiled{0};
};
extern Counts counts;

}  // namespace nvgpu::jit
