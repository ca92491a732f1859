#include "backends/gpu/register/fusion/fused.h"

#include "backends/gpu/register/kernel.h"
#include "backends/gpu/register/nn/conv_policy.h"

namespace phi {
template <class Context>
void NvgpuFusedKernel(const Context&, const nvgpu::Tensors& inputs, int64_t task,
                      std::vector<DenseTensor*> outputs);
}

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

void NvgpuFused(Call& call, const Tensors& inputs, int64_t number, Task::Targets outputs) {
  Task::numbered(number).run(call, inputs, outputs);
}

}  // namespace

void CompiledGroup::run(Call& call, const Tensors& inputs, const Targets& outputs) const {
  std::vector<View> operands = views(inputs);
  for (const Tensor& constant : constants_) operands.push_back(view(constant));
  using Kind = fusion::Anchor::Kind;
  const Kind kind = op_.group().anchor.kind;
  const bool convolves = kind == Kind::kConv || kind == Kind::kTransposedConv;
  op_.run(call, operands, convolves ? conv_policy(/*is_deployed=*/true) : ConvPolicy{},
          Result(call, outputs[0], op_.group().dtype, prefers_channels_last_));
}

}  // namespace nvgpu

NVGPU_VIEW_KERNEL(nvgpu_fused, NvgpuFused, DType::kFloat32) {
  kernel->InputAt(0).SetDataType(phi::DataType::UNDEFINED);
  output_dtype_varies(kernel);
}
