#pragma once

#include <deque>
#include <set>

#include "backends/gpu/register/call.h"
#include "paddle/phi/backends/cpu/cpu_context.h"

namespace nvgpu::cpu_route {

inline bool is_half(phi::DataType dtype) {
  return dtype == phi::DataType::FLOAT16 || dtype == phi::DataType::BFLOAT16;
}

// The host's copies of one op's tensors. Tensors that name the same elements share one copy, so a
// CPU kernel that works in place sees what it would on the CPU.
class HostCopies {
 public:
  // With `widens`, the copies of half tensors are float32.
  HostCopies(Call& call, const phi::CPUContext& host, bool widens)
      : call_(call), host_(host), widens_(widens) {}

  // Each maps null to null. Inputs must come first.
  const Tensor* input(const Tensor* original);
  Tensor* output(Tensor* original);

  // For ops whose results the old IR gives no type, which reads as float32. They then take the half
  // type of the inputs, unless one of those is float32.
  void presume_type_of_inputs();

  // Gives each output its result, in the memory that it already has if that is large enough.
  void write_back();

  // Gives `out` new memory on the device, with the values that the CPU kernel made. The two may be
  // one tensor.
  void upload(const Tensor& result, Tensor& out);

 private:
  struct Copy {
    const Tensor* original;
    Tensor on_host;
    Tensor* output = nullptr;  // the original, if the op writes to it
    bool in_place = false;
  };

  Copy& copy_of(const Tensor& original, bool is_input);
  Tensor download(const Tensor& original, bool is_input);
  Tensor converted(const Tensor& tensor, phi::DataType dtype) const;
  void write_back(const Copy& copy);

  Call& call_;
  const phi::CPUContext& host_;
  const bool widens_;
  std::deque<Copy> copies_;  // it keeps their addresses as it grows
  std::set<phi::DataType> input_types_;
  phi::DataType presumed_type_ = phi::DataType::FLOAT32;
};

}  // namespace nvgpu::cpu_route
