#pragma once

// Eager mode calls a kernel through a plain function pointer of that kernel's own signature. These
// entry points stand in for any signature, so that the route needs no compiled code per kernel.

#include <cstdint>
#include <cstring>
#include <type_traits>

namespace nvgpu::cpu_route {

// The arguments of one call, to be read in order. It follows the System V convention for x86-64.
class CallFrame {
 public:
  static constexpr int kIntegerRegisters = 6, kFloatRegisters = 8;
  struct Registers {
    uint64_t integers[kIntegerRegisters];
    uint64_t floats[kFloatRegisters];
  };

  CallFrame(const Registers& registers, const uint64_t* stack)
      : registers_(registers), stack_(stack) {}

  // References and classes with a destructor are passed as pointers, and numbers as themselves.
  template <class T>
  std::conditional_t<std::is_scalar_v<T>, T, const T&> next() {
    if constexpr (std::is_scalar_v<T>) {
      T value;
      std::memcpy(&value, next_word(std::is_floating_point_v<T>), sizeof value);
      return value;
    } else {
      return *next<const T*>();
    }
  }

 private:
  const uint64_t* next_word(bool floating) {
    if (floating && floats_read_ < kFloatRegisters) return &registers_.floats[floats_read_++];
    if (!floating && integers_read_ < kIntegerRegisters) {
      return &registers_.integers[integers_read_++];
    }
    return stack_++;
  }

  const Registers& registers_;
  const uint64_t* stack_;
  int integers_read_ = 0, floats_read_ = 0;
};

// Zero if their self-check fails, as on a processor whose calling convention is another.
int usable_entry_points();

// A function of any signature that calls enter(slot, its arguments).
void* entry_point(int slot);

// Defined by the user of the entry points.
void enter(int slot, CallFrame& frame);

}  // namespace nvgpu::cpu_route
