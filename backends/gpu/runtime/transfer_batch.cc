#include "backends/gpu/runtime/transfer_batch.h"

#include <set>
#include <utility>
#include <vector>

#include "backends/gpu/runtime/ordering.h"
#include "kernels/libraries/nccl.h"

namespace nvgpu {
namespace {

struct Batch {
  int depth = 0;
  std::vector<std::function<void()>> transfers;
  std::set<cudaStream_t> streams;
};

thread_local Batch open_batch;

}  // namespace

void begin_transfer_batch() { ++open_batch.depth; }

void end_transfer_batch(int device, cudaStream_t consumer) {
  if (--open_batch.depth > 0) return;
  const Batch batch = std::exchange(open_batch, {});
  nccl::in_group([&] {
    for (const auto& transfer : batch.transfers) transfer();
  });
  for (const cudaStream_t stream : batch.streams) order_streams(device, stream, consumer);
}

void run_or_batch(cudaStream_t stream, std::function<void()> transfer) {
  if (open_batch.depth == 0) return transfer();
  open_batch.transfers.push_back(std::move(transfer));
  open_batch.streams.insert(stream);
}

}  // namespace nvgpu
