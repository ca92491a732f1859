#include "backends/gpu/paddle_internals/hidden_order.h"

#include <map>
#include <shared_mutex>

#include "backends/gpu/paddle_internals/trick.h"
#include "backends/gpu/register/call.h"
#include "backends/gpu/register/moved_axis.h"
#include "backends/gpu/runtime/ordering.h"
#include "backends/gpu/runtime/recorded_memory.h"
#include "backends/gpu/runtime/thread_streams.h"
#include "kernels/primitives/base/capture.h"
#include "kernels/primitives/base/cuda_status.h"
#include "kernels/primitives/copy.h"
#include "paddle/phi/core/memory/allocation/stream_safe_custom_device_allocator.h"

namespace nvgpu::hidden_order {
namespace {

std::atomic<bool> allowed{false};
std::atomic<uint64_t> settled{0}, settled_all{0};

// Shared by leases, and held alone by a thread that settles.
std::shared_mutex& orders = *new std::shared_mutex;
thread_local bool leased = false;

// Reordering must not fail for want of device memory, since Allocation::size() cannot throw.
void reorder(Call& call, const View& stored) {
  const size_t bytes = dense_bytes(stored.dtype, stored.shape);
  std::unique_ptr<void, decltype(&cudaFreeHost)> on_host(nullptr, cudaFreeHost);
  void* spare = nullptr;
  try {
    spare = call.scratch_bytes(bytes);
  } catch (const paddle::memory::allocation::BadAlloc&) {
    refuse_capture(call.stream, "there is no memory to reorder a tensor in");
    check_cuda(cudaHostAlloc(&spare, bytes, cudaHostAllocMapped), "allocate pinned memory");
    on_host.reset(spare);
  }
  const View dense = View::dense(spare, stored.dtype, stored.shape);
  copy(call, stored, dense);
  copy(call, dense, View::dense(stored.data, stored.dtype, stored.shape));
  if (on_host) check_cuda(cudaStreamSynchronize(call.stream), "finish the stream's work");
}

class Block final : public phi::Allocation {
 public:
  Block(std::shared_ptr<phi::Allocation> memory, const MovedAxis& order, cudaStream_t stream)
      : Allocation(memory->ptr(), memory->size(), memory->place()),
        order(order),
        memory_(std::move(memory)),
        stream_(stream) {}
  ~Block() override;

  size_t size() const noexcept override {
    try {
      if (!leased) settle();
    } catch (const Error&) {  // the copy or the kernel that uses the memory will raise it
    }
    return size_;
  }

  bool is_hidden() const { return hidden_; }
  bool holds(const void* address) const {
    return address >= ptr_ && address < static_cast<char*>(ptr_) + size_;
  }
  void note_kernel_on(cudaStream_t stream) const {
    if (stream != stream_) used_on_other_streams_ = true;
  }
  void record(cudaStream_t stream) const {
    using paddle::memory::allocation::StreamSafeCustomDeviceAllocation;
    auto* const cached = dynamic_cast<StreamSafeCustomDeviceAllocation*>(memory_.get());
    if (cached) cached->RecordStream(stream);
  }

  void settle() const {
    if (!hidden_) return;
    require(!leased, "a kernel reads a channels-last tensor in a way that it did not declare");
    const std::lock_guard lock(orders);
    if (!hidden_) return;
    const int device = place_.GetDeviceId();
    if (RecordedMemory* const recorded = RecordedMemory::current()) recorded->note_reorder(ptr_);
    Call call = call_on(device, "reorder");
    // The program has ordered its streams for its own reads and writes, but knows nothing of this.
    const bool is_alone = Capture::captured_stream() != nullptr;
    note_kernel_on(call.stream);
    if (used_on_other_streams_ && !is_alone) order_all_streams(device);
    reorder(call, order.whole(ptr_));
    if (!is_alone) order_all_streams_after(device, call.stream);
    hidden_ = false;
    ++settled;
  }

  const MovedAxis order;

 private:
  std::shared_ptr<phi::Allocation> memory_;
  cudaStream_t stream_;
  mutable std::atomic<bool> hidden_{true}, used_on_other_streams_{false};
};

// The blocks that exist, by address.
class Blocks {
 public:
  void add(const std::shared_ptr<Block>& block) {
    const std::lock_guard lock(mutex_);
    blocks_[block->ptr()] = block;
  }
  void remove(const Block& block) {
    const std::lock_guard lock(mutex_);
    blocks_.erase(block.ptr());
  }

  std::shared_ptr<Block> at(const void* address) {
    std::shared_ptr<Block> found;  // outlives the lock, which its destructor takes
    const std::lock_guard lock(mutex_);
    const auto next = blocks_.upper_bound(address);
    if (next != blocks_.begin()) found = std::prev(next)->second.lock();
    return found && found->holds(address) ? found : nullptr;
  }

  std::vector<std::shared_ptr<Block>> all() {
    std::vector<std::shared_ptr<Block>> found;
    const std::lock_guard lock(mutex_);
    for (const auto& [address, block] : blocks_) {
      if (auto alive = block.lock()) found.push_back(std::move(alive));
    }
    return found;
  }

 private:
  std::mutex mutex_;
  std::map<const void*, std::weak_ptr<Block>> blocks_;
};

Blocks& blocks = *new Blocks;

Block::~Block() { blocks.remove(*this); }

const Block* hiding_block(const Tensor& tensor) {
  const phi::Allocation* const memory = tensor.Holder().get();
  if (!memory || typeid(Block) != typeid(*memory)) return nullptr;
  const auto* const block = static_cast<const Block*>(memory);
  return block->is_hidden() ? block : nullptr;
}

bool data_asks_for_size() {
  struct Spy final : phi::Allocation {
    using Allocation::Allocation;
    size_t size() const noexcept override { return asked = true, size_; }
    mutable bool asked = false;
  };
  float element;
  const auto spy = std::make_shared<Spy>(&element, sizeof element, phi::CPUPlace());
  Tensor tensor(spy, phi::DenseTensorMeta(phi::DataType::FLOAT32, {1}));
  const auto asks = [&](auto read) { return spy->asked = false, read(), spy->asked; };
  return asks([&] { tensor.data(); }) && asks([&] { std::as_const(tensor).data(); });
}

const Trick trick("hidden_order", "keeps activations channels-last where no program can see it",
                  data_asks_for_size);

}  // namespace

void allow() {
  trick.require();
  allowed = true;
}

bool is_hidden(const Tensor& tensor) { return hiding_block(tensor); }

View as_stored(const Tensor& tensor, const View& as_declared) {
  const Block* const block = hiding_block(tensor);
  if (!block) return as_declared;
  if (leased) {
    if (const OptionalView stored = block->order.find(block->ptr(), as_declared)) return *stored;
  }
  block->settle();
  return as_declared;
}

OptionalView whole_block(const Tensor& tensor) {
  const Block* const block = hiding_block(tensor);
  if (!block || !leased || tensor.numel() != block->order.count()) return std::nullopt;
  return block->order.find(block->ptr(), declared_view(tensor));
}

void settle(const Tensor& tensor) {
  if (const Block* const block = hiding_block(tensor)) block->settle();
}

void settle_at(const void* address, cudaStream_t stream) {
  const std::shared_ptr<Block> block = blocks.at(address);
  if (!block || !block->is_hidden()) return;
  block->settle();
  const int device = block->place().GetDeviceId();
  order_streams(device, current_stream(device), stream);  // which CUDA may only now create
}

uint64_t general_settlings() { return settled_all; }

void settle_all() {
  ++settled_all;
  for (const std::shared_ptr<Block>& block : blocks.all()) block->settle();
}

void note_use(const void* address, cudaStream_t stream) {
  const std::shared_ptr<Block> block = blocks.at(address);
  if (!block) return;
  block->settle();
  block->record(stream);
}

uint64_t settled_count() { return settled; }

Lease::Lease() { require(!leased, "a kernel that takes any strides cannot run another"); }

void Lease::begin(const Operands& operands, cudaStream_t stream) {
  stream_ = stream;
  begun_ = true;
  bool any_hidden = false;
  const auto prepare = [&](const Tensor& tensor) {
    const Block* const block = hiding_block(tensor);
    if (!block) return;
    const bool is_described = tensor.dims().size() >= 0 && tensor.numel() >= 0 &&
                              tensor.dtype() != phi::DataType::UNDEFINED;
    if (!is_described || !block->order.find(block->ptr(), declared_view(tensor))) {
      return block->settle();
    }
    block->note_kernel_on(stream);
    any_hidden = true;
  };
  for (const Tensor* input : operands.inputs) prepare(*input);
  for (const Tensor* output : operands.outputs) prepare(*output);
  if (any_hidden) lock();
}

void Lease::lock() {
  if (locked_) return;
  orders.lock_shared();
  locked_ = leased = true;
}

void Lease::end() {
  begun_ = false;
  if (!locked_) return;
  locked_ = leased = false;
  orders.unlock_shared();
}

void Lease::hide(Tensor* out, int axis) {
  const cudaStream_t captured = Capture::captured_stream();
  if (!begun_ || !allowed || (captured && captured != stream_)) return;
  const MovedAxis order(dtype_of(out->dtype()), shape_of(*out), axis);
  if (order.is_dense()) return;
  lock();
  const auto block = std::make_shared<Block>(out->Holder(), order, stream_);
  blocks.add(block);
  out->ShareDataWith(Tensor(block, out->meta()));
}

}  // namespace nvgpu::hidden_order
