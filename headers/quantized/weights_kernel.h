#pragma once

// Linear layers whose weights [inputs, outputs] are stored in 8 or 4 bits, byte for byte as a CUDA
// build of Paddle stores them. A weight is its code times the scale of its output and its group.

#include "headers/context.h"

namespace nvgpu {

enum class WeightOrder {
  // Signed bytes [outputs, inputs], for LLM.int8.
  kPlain,
  // For sm_70: row-major and unsigned. Each 32 bits hold their even elements before their odd ones.
  kVolta,
  // For later cards: runs of 64 inputs of 2 or 4 outputs take turns, in words as the tensor cores
  // want.
  kInterleaved,
};

struct QuantizedWeights {
  View codes;   // dense int8
  View scales;  // dense [groups, outputs]
  int64_t inputs, outputs;
  int bits;
  WeightOrder order;
  // The inputs that share a scale.
  int64_t group_size;
};

namespace ops {

void quantize_weights(Context& ctx, const View& weights, const QuantizedWeights& out);

// [inputs, outputs] in scratch memory, of a half type or float32.
View dequantized_weights(Context& ctx, const QuantizedWeights& weights, DType dtype);

// `x` and `out` are dense matrices.
void weight_only_linear(Context& ctx, const View& x, const QuantizedWeights& weights,
                        const OptionalView& bias, const View& out);

// Rounds each row to 8 bits, but for the columns that anywhere pass `threshold`, as in Dettmers and
// others, "LLM.int8()" (2022). The result is in scratch memory.
View rounded_but_for_outliers(Context& ctx, const View& x, double threshold);

}  // namespace ops
}  // namespace nvgpu
