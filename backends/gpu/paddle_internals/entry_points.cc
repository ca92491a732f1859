#include "backends/gpu/paddle_internals/entry_points.h"

#include "backends/gpu/paddle_internals/trick.h"

namespace nvgpu::cpu_route {

#ifdef __x86_64__

// Enough for every pair of a kernel and a dtype, even if none were native.
#define NVGPU_ENTRY_POINT_COUNT 8192
#define NVGPU_QUOTE(text) #text
#define NVGPU_AS_TEXT(macro) NVGPU_QUOTE(macro)

namespace {

constexpr int kEntryPointBytes = 16;
constexpr int kCheckSlot = NVGPU_ENTRY_POINT_COUNT - 1;

// More integers than there are registers for, with floats between them.
using Checked = void(bool* arrived, int, float, int64_t, double, int, int, int, int, int);

void check_arguments(CallFrame& frame) {
  bool& arrived = *frame.next<bool*>();
  arrived = frame.next<int>() == 1 && frame.next<float>() == 2 && frame.next<int64_t>() == 3 &&
            frame.next<double>() == 4;
  for (int expected = 5; expected <= 9; ++expected) arrived &= frame.next<int>() == expected;
}

bool arguments_arrive() {
  bool arrived = false;
  reinterpret_cast<Checked*>(entry_point(kCheckSlot))(&arrived, 1, 2, 3, 4, 5, 6, 7, 8, 9);
  return arrived;
}

}  // namespace

extern "C" {
__attribute__((visibility("hidden"))) extern char nvgpu_entry_points[];

__attribute__((used)) void nvgpu_enter(int slot, const CallFrame::Registers* registers,
                                       const uint64_t* stack) {
  CallFrame frame(*registers, stack);
  slot == kCheckSlot ? check_arguments(frame) : enter(slot, frame);
}
}

// Each entry point notes its slot and jumps to the common tail, which stores the argument registers
// as a CallFrame::Registers. The .cfi lines let exceptions pass through.
asm(".set .Lcount, " NVGPU_AS_TEXT(NVGPU_ENTRY_POINT_COUNT) R"(
    .pushsection .text
    .balign 16
nvgpu_entry_points:
    .cfi_startproc
    .set .Lslot, 0
    .rept .Lcount
      .balign 16
      endbr64
      movl $.Lslot, %eax
      jmp .Ltail
      .set .Lslot, .Lslot + 1
    .endr
.Ltail:
    subq $120, %rsp           # 14 registers, and 8 bytes that align the stack
    .cfi_adjust_cfa_offset 120
    .set .Loffset, 0
    .irp register, rdi, rsi, rdx, rcx, r8, r9, xmm0, xmm1, xmm2, xmm3, xmm4, xmm5, xmm6, xmm7
      movq %\register, .Loffset(%rsp)
      .set .Loffset, .Loffset + 8
    .endr
    movl %eax, %edi
    movq %rsp, %rsi
    leaq 128(%rsp), %rdx      # the other arguments lie above the return address
    call nvgpu_enter
    addq $120, %rsp
    .cfi_adjust_cfa_offset -120
    ret
    .cfi_endproc
    .popsection
)");

void* entry_point(int slot) { return nvgpu_entry_points + slot * kEntryPointBytes; }

#else

constexpr int kCheckSlot = 0;
static bool arguments_arrive() { return false; }
void* entry_point(int) { return nullptr; }

#endif

static const Trick trick("entry_points", "lets any kernel take the CPU route", arguments_arrive);

int usable_entry_points() { return trick.works() ? kCheckSlot : 0; }

}  // namespace nvgpu::cpu_route
