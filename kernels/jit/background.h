#pragma once

// The threads that compile while a program runs.

#include <functional>

namespace nvgpu::jit::background {

// kLater is for kernels that other sizes would use.
enum class Need { kLater, kNow };

// `work` must not throw.
void submit(Need need, std::function<void()> work);

bool has_work_needed_now();
void wait_until_idle();

// Drops what has not begun, waits for the rest, and takes no more. The compiler's library must not
// be at work when the process exits.
void stop();

}  // namespace nvgpu::jit::background
