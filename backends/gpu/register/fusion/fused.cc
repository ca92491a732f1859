#include "backends/gpu/register/fusion/fused.h"

#include <mutex>
#include <unordered_map>

#include "backends/gpu/register/kernel.h"
#include "backends/gpu/register/nn/conv_policy.h"
#include "headers/fusion/fused_kernel.h"

namespace phi {
template <class Context>
void NvgpuFusedKernel(const Context&, const nvgpu::Tensors& inputs, int64_t group,
                      DenseTensor* out);
}

namespace nvgpu {
namespace {

std::mutex groups_mutex;
auto& groups = *new std::unordered_map<int64_t, const CompiledGroup*>;
std::atomic<int64_t> next_number{0};

const CompiledGroup& group_numbered(int64_t number) {
  const std::lock_guard lock(groups_mutex);
  const auto found = groups.find(number);
  require(found != groups.end(), "the model that this program was compiled for no longer exists");
  return *found->second;
}

struct Result final : LateOutput {
  Result(Call& call, const CompiledGroup& group, Tensor* out)
      : call(call), group(group), out(out) {}

  View allocate(const Dims& shape) const override {
    const int moved_axis = group.prefers_channels_last && shape.size() == 4 ? 1 : -1;
    return call.allocate_moving(out, moved_axis, shape, group.op.group().dtype);
  }

  Call& call;
  const CompiledGroup& group;
  Tensor* out;
};

void NvgpuFused(Call& call, const Tensors& inputs, int64_t number, Tensor* out) {
  const CompiledGroup& group = group_numbered(number);
  std::vector<View> tensors;
  tensors.reserve(inputs.size() + group.constants.size());
  for (const Tensor* input : inputs) tensors.push_back(view(*input));
  for (const Tensor& constant : group.constants) tensors.push_back(view(constant));
  using Kind = fusion::Anchor::Kind;
  const Kind kind = group.op.group().anchor.kind;
  const bool convolves = kind == Kind::kConv || kind == Kind::kTransposedConv;
  group.op.run(call, tensors, convolves ? conv_policy(/*is_deployed=*/true) : ConvPolicy{},
               Result(call, group, out));
}

}  // namespace

CompiledGroup::CompiledGroup(fusion::Group group, std::vector<Tensor> constants,
                             bool prefers_channels_last)
    : number(next_number++),
      op(std::move(group)),
      constants(std::move(constants)),
      prefers_channels_last(prefers_channels_last) {
  const std::lock_guard lock(groups_mutex);
  groups[number] = this;
}

CompiledGroup::~CompiledGroup() {
  const std::lock_guard lock(groups_mutex);
  groups.erase(number);
}

}  // namespace nvgpu

NVGPU_VIEW_KERNEL(nvgpu_fused, NvgpuFused, DType::kFloat32) {
  kernel->InputAt(0).SetDataType(phi::DataType::UNDEFINED);
  output_dtype_varies(kernel);
}
