#pragma once

#include <cstdint>
#include <type_traits>

namespace nvgpu {

// An op's numeric attribute. It is converted ahead of time to every type that kernels compute
// in, so an int64 keeps all its digits and float kernels do no double arithmetic.
struct Scalar {
  Scalar(double real = 0, double imag = 0);
  template <class T, class = std::enable_if_t<std::is_integral_v<T>>>
  Scalar(T value) : Scalar(static_cast<double>(value)) {
    integer = static_cast<int64_t>(value);
  }

  int64_t integer;
  double real, imag;
  float real32, imag32;
};

}  // namespace nvgpu
