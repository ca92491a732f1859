#include "backends/gpu/runtime/lent_results.h"

#include "backends/gpu/runtime/recorded_run.h"

namespace nvgpu {

class LentResults::Memory final : public phi::Allocation {
 public:
  Memory(const View& result, std::shared_ptr<phi::Allocation> block)
      : Allocation(result.data, dense_bytes(result.dtype, result.shape), block->place()),
        original(result),
        owner_(std::move(block)) {}

  bool has_moved() const { return ptr_ != original.data; }
  void move_to(std::shared_ptr<phi::Allocation> copy) {
    ptr_ = copy->ptr();
    owner_ = std::move(copy);
  }

  const View original;

 private:
  std::shared_ptr<phi::Allocation> owner_;
};

Tensor LentResults::lend(const View& result, std::shared_ptr<phi::Allocation> block) {
  const auto memory = std::make_shared<Memory>(result, std::move(block));
  lent_.push_back(memory);
  const phi::DDim shape(result.shape.begin(), result.rank());
  return Tensor(memory, phi::DenseTensorMeta(paddle_dtype(result.dtype), shape));
}

void LentResults::move(const std::vector<std::shared_ptr<Memory>>& memories) {
  if (memories.empty()) return;
  Call call = call_on(memories[0]->place().GetDeviceId(), "replay");
  std::vector<View> sources;
  for (const auto& memory : memories) sources.push_back(memory->original);
  const std::vector<Tensor> copies = copies_of(call, sources);
  for (size_t i = 0; i < memories.size(); ++i) memories[i]->move_to(copies[i].Holder());
  call.finish();
}

void LentResults::move_out() {
  std::vector<std::shared_ptr<Memory>> in_use;
  for (const std::weak_ptr<Memory>& each : lent_) {
    if (const auto memory = each.lock(); memory && !memory->has_moved()) in_use.push_back(memory);
  }
  move(in_use);
  lent_.clear();
}

void LentResults::move_out(const Tensor& tensor) {
  const auto memory = std::dynamic_pointer_cast<Memory>(tensor.Holder());
  if (memory && !memory->has_moved()) move({memory});
}

}  // namespace nvgpu
