#pragma once

#include <complex>

#include "backends/gpu/register/call.h"

namespace nvgpu {

// Puts an attribute's list of numbers on the device, in a type that loses nothing of `dtype`.
inline View upload_numbers(Call& call, const std::vector<phi::Scalar>& numbers, const Dims& shape,
                           DType dtype) {
  require(shape.product() == static_cast<int64_t>(numbers.size()), numbers.size(),
          " values do not fill shape ", shape);
  const auto upload_as = [&](DType wide, auto element_of) {
    std::vector<decltype(element_of(Scalar{}))> host;
    for (const phi::Scalar& number : numbers) host.push_back(element_of(scalar(number)));
    return View::dense(call.upload(host.data(), host.size() * size_of(wide)), wide, shape);
  };
  if (is_complex(dtype)) {
    return upload_as(DType::kComplex128, [](Scalar z) { return std::complex(z.real, z.imag); });
  }
  if (is_floating(dtype) || dtype == DType::kBool) {
    return upload_as(DType::kFloat64, [](Scalar x) { return x.real; });
  }
  return upload_as(DType::kInt64, [](Scalar n) { return n.integer; });
}

}  // namespace nvgpu
