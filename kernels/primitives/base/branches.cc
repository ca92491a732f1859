#include "kernels/primitives/base/branches.h"

#include <algorithm>
#include <utility>

namespace nvgpu {
namespace {

// CUDA gives each branch that may run a stream of its own.
constexpr size_t kMostWaiting = 8;

}  // namespace

void Branches::note(const std::shared_ptr<void>& owner, const void* start, size_t size, Use use) {
  const Block block{static_cast<const char*>(start), size, owner, use};
  Known& known = known_[block.start];
  if (known.owner.expired() || known.size < size) known = {size, owner};
  join_conflicting(block);
  if (open_) open_->blocks.push_back(block);
}

bool Branches::try_open(const std::vector<const void*>& read,
                        const std::vector<const void*>& written) {
  if (open_) return false;
  auto branch = std::make_unique<Branch>();
  for (const auto& [addresses, use] : {std::pair(&read, Use::kRead), {&written, Use::kWrite}}) {
    for (const void* address : *addresses) {
      if (!try_add_block(*branch, address, use)) return false;
    }
  }
  for (const Block& block : branch->blocks) join_conflicting(block);
  if (waiting_.size() == kMostWaiting) join(waiting_.begin());
  branch->fork = tail;
  open_ = std::move(branch);
  return true;
}

void Branches::close() {
  const std::unique_ptr<Branch> branch = std::move(open_);
  branch->end = std::exchange(tail, branch->fork);
  if (branch->end.nodes != tail.nodes) waiting_.push_back(std::move(*branch));
}

void Branches::limit_kept_bytes(size_t most) {
  while (kept_bytes() > most) join(waiting_.begin());
}

void Branches::join_all() {
  while (!waiting_.empty()) join(waiting_.begin());
}

bool Branches::try_add_block(Branch& branch, const void* address, Use use) {
  const char* const byte = static_cast<const char*>(address);
  for (auto after = known_.upper_bound(byte); after != known_.begin();) {
    const auto& [start, known] = *std::prev(after);
    if (std::shared_ptr<void> owner = known.owner.lock()) {
      if (byte >= start + known.size) return false;
      branch.blocks.push_back({start, known.size, std::move(owner), use});
      return true;
    }
    known_.erase(std::prev(after));
  }
  return false;
}

void Branches::join_conflicting(const Block& block) {
  const auto conflicts = [&](const Block& other) {
    return (block.use == Use::kWrite || other.use == Use::kWrite) &&
           block.start < other.start + other.size && other.start < block.start + block.size;
  };
  for (auto at = waiting_.begin(); at != waiting_.end();) {
    at = std::any_of(at->blocks.begin(), at->blocks.end(), conflicts) ? join(at) : std::next(at);
  }
}

Branches::Waiting::iterator Branches::join(Waiting::iterator branch) {
  const auto follow = [&](Tail& next) {
    if (next.nodes == branch->fork.nodes) {
      next = branch->end;
    } else {
      for (CUgraphNode_st* const node : branch->end.nodes) {
        if (!std::count(next.nodes.begin(), next.nodes.end(), node)) next.nodes.push_back(node);
      }
      next.is_one_kernel = false;
    }
  };
  follow(tail);
  if (open_) follow(open_->fork);  // which is where the chain goes on
  return waiting_.erase(branch);
}

// Of the blocks that nothing else holds.
size_t Branches::kept_bytes() const {
  std::map<const void*, int64_t> holds;
  size_t bytes = 0;
  for (const Branch& branch : waiting_) {
    for (const Block& block : branch.blocks) {
      if (++holds[block.owner.get()] == block.owner.use_count()) bytes += block.size;
    }
  }
  return bytes;
}

}  // namespace nvgpu
