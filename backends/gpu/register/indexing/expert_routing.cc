// Paddle has both kernels for every plugin, but they leave their results unwritten.

#include "backends/gpu/register/kernel.h"
#include "headers/indexing/expert_routing_kernel.h"
#include "headers/tensor/copy_kernel.h"
#include "paddle/phi/kernels/prune_gate_by_capacity_kernel.h"
#include "paddle/phi/kernels/random_routing_kernel.h"

namespace nvgpu {
namespace {

void PruneGateByCapacity(Call& call, const Tensor& gates, const Tensor& room, int64_t /*experts*/,
                         int64_t /*workers*/, Tensor* out) {
  const View chosen = view(gates);
  ops::prune_gates(call, chosen.flatten(), view(room).flatten(),
                   call.allocate(out, chosen.shape).flatten());
}

// Each token keeps its first expert, and may lose its second.
void RandomRouting(Call& call, const Tensor& draws, const Tensor& weights, const Tensor& gates,
                   Tensor* out) {
  const View chosen = view(gates);
  require(chosen.rank() == 2 && chosen.shape[1] >= 2 && shape_of(weights) == chosen.shape &&
              draws.numel() == chosen.shape[0],
          "topk_idx of shape ", chosen.shape, " does not fit topk_value of shape ",
          shape_of(weights), " and prob of shape ", shape_of(draws));
  const View result = call.allocate(out, chosen.shape, DType::kInt64);
  ops::assign(call, chosen, result);
  const View second = result.select(1, 1);
  ops::drop_light_gates(call, second, view(weights).select(1, 1), view(draws).flatten(), second);
}

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(prune_gate_by_capacity, PruneGateByCapacity, kIndices) {}
NVGPU_KERNEL(random_routing, RandomRouting, kFloats) {
  kernel->OutputAt(0).SetDataType(phi::DataType::INT64);
}
