// The fortified longjmp refuses to leave the current stack.
#undef _FORTIFY_SOURCE

#include "backends/emulator/fiber.h"

#include <sys/mman.h>
#include <unistd.h>

#include <new>

namespace nvgpu::emulator {
namespace {

constexpr size_t kStackBytes = 256 * 1024;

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
  if (_setjmp(resume_)) return;
  if (next.started_) _longjmp(next.resume_, 1);
  next.started_ = true;
  setcontext(&next.start_);
}

}  // namespace nvgpu::emulator
