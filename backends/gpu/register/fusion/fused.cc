#include "backends/gpu/register/fusion/fused.h"

#include "backends/gpu/register/nn/conv_policy.h"

namespace nvgpu {
namespace {

struct Result final : LateOutput {
  Result(Call& call, Tensor* out, DType dtype, bool prefers_channels_last)
      : call(call), out(out), dtype(dtype), prefers_channels_last(prefers_channels_last) {}

  View allocate(const Dims& shape) const override {
    const int moved_axis = prefers_channels_last && shape.size() == 4 ? 1 : -1;
    return call.allocate_moving(out, moved_axis, shape, dtype);
  }

  Call& call;
  Tensor* out;
  DType dtype;
  bool prefers_channels_last;
};

}  // namespace

void CompiledGroup::run(Call& call, std::vector<View> inputs, const Targets& outputs) const {
  for (const Tensor& constant : constants_) inputs.push_back(view(constant));
  using Kind = fusion::Anchor::Kind;
  const Kind kind = op_.group().anchor.kind;
  const bool convolves = kind == Kind::kConv || kind == Kind::kTransposedConv;
  op_.run(call, inputs, convolves ? conv_policy(/*is_deployed=*/true) : ConvPolicy{},
          Result(call, outputs[0], op_.group().dtype, prefers_channels_last_));
}

}  // namespace nvgpu
