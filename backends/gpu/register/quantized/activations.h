#pragma once

// Paddle's serving ops may take the int32 sums of a quantised product, and give int8 or float8.

#include "backends/gpu/register/call.h"
#include "headers/quantized/activations.h"

namespace nvgpu {

// `x` itself unless there are scales, one for each column.
inline View dequantized_input(Call& call, const View& x, const OptionalTensor& scales,
                              DType dtype) {
  require(!!scales == (x.dtype == DType::kInt32),
          "an input is int32 exactly if it has scales, but is ", x.dtype);
  if (!scales) return x;
  const View result = call.scratch(dtype, x.shape);
  ops::dequantize_sums(call, x, view(*scales).flatten(), result);
  return result;
}

// Write the result to `target`, and then call finish.
class QuantizedOutput {
 public:
  QuantizedOutput(Call& call, Tensor* out, const Dims& shape, DType dtype,
                  const ActivationQuantization& how)
      : call_(call),
        how_(how),
        out_(call.allocate(out, shape, how.scale > 0 ? narrow_dtype(how) : dtype)),
        target(how.scale > 0 ? call.scratch(dtype, shape) : out_) {}

  void finish() const {
    if (how_.scale > 0 || how_.shift) ops::quantize_activations(call_, target, how_, out_);
  }

 private:
  static DType narrow_dtype(const ActivationQuantization& how) {
    constexpr float kLargestFloat8 = 448;
    return how.largest == kLargestFloat8 ? DType::kFloat8E4M3 : DType::kInt8;
  }

  Call& call_;
  const ActivationQuantization how_;
  const View out_;

 public:
  const View target;
};

}  // namespace nvgpu
