#pragma once

// What Paddle's many attention ops have in common.

#include "backends/gpu/register/call.h"
#include "headers/nn/attention_kernel.h"

namespace nvgpu::attention_calls {

// Each is [batch, length, heads, width].
Attention problem_of(const View& q, const View& k, const View& v, const OptionalView& mask = {});

// [tokens, ...] as a batch of one.
View as_batch(const View& packed);

struct Randomness {
  const OptionalTensor& fixed_seed_offset;
  const std::string& generator;
};

// The gradient is not told of is_test, so an empty seed tells it that nothing was dropped.
void draw_dropout(Call& call, Attention& problem, double rate, bool is_test,
                  const Randomness& source, Tensor* seed);
void repeat_dropout(Attention& problem, double rate, const Tensor& seed);

// `out` gets that shape, which must have the result's elements in their order.
void run(Call& call, const Attention& problem, const Dims& shape, Tensor* out, Tensor* stats);

// Each gradient gets its input's shape.
struct Wanted {
  const Tensor& input;
  Tensor* gradient;
};
void run_grad(Call& call, const Attention& problem, const Tensor& out, const View& stats,
              const Tensor& dout, const Wanted& q, const Wanted& k, const Wanted& v,
              const OptionalView& dmask = {});

// The weights, which are never kept, are left empty.
void refuse_softmax(Call& call, bool is_wanted, Tensor* softmax, DType dtype);

}  // namespace nvgpu::attention_calls
