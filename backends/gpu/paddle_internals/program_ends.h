#pragma once

// Paddle waits for a custom device at the end of each program, though not for its own GPU. The host
// could then prepare nothing while a compiled pass runs, so that wait is left out after one.

namespace nvgpu::program_ends {

void watch();

// The program that this thread is running has a compiled training kernel.
void note_compiled_work();

// True once, for the wait that follows such a program.
bool take_needless_wait();

}  // namespace nvgpu::program_ends
