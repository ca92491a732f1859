#include "backends/gpu/paddle_internals/program_ends.h"

#include <utility>

#include "backends/gpu/paddle_internals/redirection.h"
#include "backends/gpu/paddle_internals/trick.h"

namespace nvgpu::program_ends {
namespace {

// PirInterpreter::TraceRunImpl calls TraceRunInstructionList, and then waits.
const Redirection<void(void*)> whole("libpaddle.so",
                                     "_ZN6paddle9framework14PirInterpreter12TraceRunImplEv");
const Redirection<void(void*, const void*)> instructions(
    "libpaddle.so",
    "_ZN6paddle9framework14PirInterpreter23TraceRunInstructionListERKSt6vectorISt10unique_"
    "ptrINS0_15InstructionBaseESt14default_deleteIS4_EESaIS7_EE");

thread_local bool has_compiled_work = false, is_next_wait_needless = false;

void run_instructions(void* interpreter, const void* list) {
  has_compiled_work = false;
  instructions.original()(interpreter, list);
  is_next_wait_needless = std::exchange(has_compiled_work, false);
}

// A program for another place does not wait, and the user's next wait must not be taken for its.
void run_whole(void* interpreter) {
  struct Reset {
    ~Reset() { is_next_wait_needless = false; }
  } const reset;
  whole.original()(interpreter);
}

const Trick trick("program_ends", "lets the host run ahead of a compiled pass",
                  [] { return whole && instructions; });

}  // namespace

void watch() {
  if (!trick.works()) return;
  whole.point_at(run_whole);
  instructions.point_at(run_instructions);
}

void note_compiled_work() { has_compiled_work = true; }

bool take_needless_wait() { return std::exchange(is_next_wait_needless, false); }

}  // namespace nvgpu::program_ends
