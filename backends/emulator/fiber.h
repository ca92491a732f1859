#pragma once

#include <ucontext.h>

namespace nvgpu::emulator {

// A stack of its own. libc's contexts start it, and jumps switch it afterwards, because
// swapcontext makes a system call each time.
class Fiber {
 public:
  // Stands for the calling thread's own stack.
  Fiber() = default;
  // `entry` must never return.
  explicit Fiber(void (*entry)());
  ~Fiber();
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;

  // Returns when some fiber switches back to this one.
  void switch_to(Fiber& next);

 private:
  void* stack_ = nullptr;
  bool started_ = true;
  ucontext_t start_;
  void* resume_[5];
};

}  // namespace nvgpu::emulator
