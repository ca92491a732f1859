#include "backends/emulator/fiber.h"

#include <sys/mman.h>
#include <unistd.h>

#include <new>

namespace nvgpu::emulator {
namespace {

constexpr size_t kStackBytes = 256 * 1024;

// Fortified libc and AddressSanitizer both object when libc's longjmp leaves the current stack.
// The compiler's must not be in the function that called its setjmp.
[[noreturn]] __attribute__((noinline)) void jump_to(void** place) { __builtin_longjmp(place, 1); }

}  // namespace

Fiber::Fiber(void (*entry)()) : started_(false) {
  stack_ = mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (stack_ == MAP_FAILED) throw std::bad_alloc();
  mprotect(stack_, getpagesize(), PROT_NONE);  // an overflow faults and corrupts nothing
  getcontext(&start_);
  start_.uc_stack = {stack_, 0, kStackBytes};
  start_.uc_link = nullptr;
  makecontext(&start_, entry, 0);
}

Fiber::~Fiber() {
  if (stack_) munmap(stack_, kStackBytes);
}

void Fiber::switch_to(Fiber& next) {
  if (__builtin_setjmp(resume_)) return;
  if (next.started_) jump_to(next.resume_);
  next.started_ = true;
  setcontext(&next.start_);
}

}  // namespace nvgpu::emulator
