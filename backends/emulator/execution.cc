#include "backends/emulator/execution.h"

#include <algorithm>
#include <memory>
#include <mutex>
#include <vector>

#include "backends/emulator/fiber.h"
#include "backends/emulator/guard.h"
#include "headers/error.h"

namespace nvgpu::emulator {
namespace {

constexpr int kWarpSize = 32;
constexpr int kNobody = -1;

enum class State : uint8_t { kReady, kAtWarp, kAtBlock, kDone };

struct Thread {
  State state = State::kReady;
  uint32_t mask = 0;
  uint64_t offer = 0;
  Fiber* fiber = nullptr;
};

// Runs each warp alone up to the next block barrier. That is the worst legal schedule, so a
// missing __syncthreads gives a wrong answer every time.
class Machine {
 public:
  void run_block(const Kernel& kernel, int threads) {
    kernel_ = &kernel;
    threads_.assign(threads, Thread{});
    enter_warp(0);
    leave(host_, 0);
    if (!diverged_) return;
    // The stuck threads' stacks cannot be resumed or reused.
    diverged_ = false;
    idle_.clear();
    fibers_.clear();
    fail(ErrorKind::kDevice, "a shuffle or vote in block ", blockIdx.x,
         " was reached by only some of the lanes in its mask");
  }

  void wait(State state) {
    Thread& self = threads_[current_];
    self.state = state;
    const int next = schedule();
    if (next != current_) leave(*self.fiber, next);
  }

  const WarpOffers& meet_warp(uint32_t mask, uint64_t offer) {
    threads_[current_].mask = mask;
    threads_[current_].offer = offer;
    wait(State::kAtWarp);
    offers_.present = threads_[current_].mask;
    return offers_;
  }

  std::vector<uint4> shared_memory;

 private:
  static void fiber_entry();

  void become(unsigned thread) {
    current_ = thread;
    const unsigned row = thread < blockDim.x ? 0 : thread / blockDim.x;
    threadIdx =
        row ? uint3{thread % blockDim.x, row % blockDim.y, row / blockDim.y} : uint3{thread, 0, 0};
  }

  // A thread that ends without waiting hands its stack to the next, with no switch at all.
  [[noreturn]] void run_threads() {
    for (;;) {
      (*kernel_)();
      Fiber* const fiber = threads_[current_].fiber;
      threads_[current_].state = State::kDone;
      const int next = schedule();
      if (next != kNobody && !threads_[next].fiber) {
        threads_[next].fiber = fiber;
        become(next);
      } else {
        idle_.push_back(fiber);
        leave(*fiber, next);
      }
    }
  }

  void leave(Fiber& from, int next) {
    if (next == kNobody) return from.switch_to(host_);
    Thread& thread = threads_[next];
    if (!thread.fiber) {
      if (idle_.empty()) {
        idle_.push_back(fibers_.emplace_back(std::make_unique<Fiber>(fiber_entry)).get());
      }
      thread.fiber = idle_.back();
      idle_.pop_back();
    }
    become(next);
    from.switch_to(*thread.fiber);
  }

  void enter_warp(int first) {
    warp_begin_ = first;
    warp_end_ = std::min<int>(first + kWarpSize, threads_.size());
  }

  int first_in_warp(State state, int from) const {
    for (int t = from; t < warp_end_; ++t) {
      if (threads_[t].state == state) return t;
    }
    return kNobody;
  }

  int schedule() {
    for (int from = current_ + 1;; from = warp_begin_) {
      int next = first_in_warp(State::kReady, from);
      if (next == kNobody) next = first_in_warp(State::kReady, warp_begin_);
      if (next != kNobody) return next;
      if (first_in_warp(State::kAtWarp, warp_begin_) != kNobody) {
        diverged_ = !release_a_meeting();
        if (diverged_) return kNobody;
      } else if (warp_end_ < static_cast<int>(threads_.size())) {
        enter_warp(warp_end_);
      } else if (release_block_barrier()) {
        enter_warp(0);
      } else {
        return kNobody;
      }
    }
  }

  bool release_a_meeting() {
    Thread* const lanes = &threads_[warp_begin_];
    const int count = warp_end_ - warp_begin_;
    for (int host = 0; host < count; ++host) {
      if (lanes[host].state != State::kAtWarp) continue;
      const uint32_t mask = lanes[host].mask;
      uint32_t arrived = 0, awaited = 0;
      for (int lane = 0; lane < count; ++lane) {
        if (lanes[lane].state == State::kDone) continue;
        awaited |= mask & 1u << lane;
        if (lanes[lane].state == State::kAtWarp && lanes[lane].mask == mask) arrived |= 1u << lane;
      }
      if (arrived != awaited) continue;
      for (int lane = 0; lane < count; ++lane) {
        if (!(arrived >> lane & 1)) continue;
        offers_.values[lane] = lanes[lane].offer;
        lanes[lane].mask = arrived;
        lanes[lane].state = State::kReady;
      }
      return true;
    }
    return false;
  }

  bool release_block_barrier() {
    bool released = false;
    for (Thread& thread : threads_) {
      if (thread.state != State::kAtBlock) continue;
      thread.state = State::kReady;
      released = true;
    }
    return released;
  }

  const Kernel* kernel_ = nullptr;
  std::vector<Thread> threads_;
  int current_ = 0, warp_begin_ = 0, warp_end_ = 0;
  bool diverged_ = false;
  WarpOffers offers_;
  Fiber host_;
  std::vector<std::unique_ptr<Fiber>> fibers_;
  std::vector<Fiber*> idle_;
};

// Never destroyed: another thread may still be launching at exit.
Machine& machine = *new Machine;
std::mutex one_grid_at_a_time;

void Machine::fiber_entry() { machine.run_threads(); }

}  // namespace

void run_grid(const Kernel& kernel, dim3 grid, dim3 block, size_t shared_bytes) {
  const std::lock_guard lock(one_grid_at_a_time);
  const DeviceAccess access;
  gridDim = grid;
  blockDim = block;
  for (blockIdx.z = 0; blockIdx.z < grid.z; ++blockIdx.z) {
    for (blockIdx.y = 0; blockIdx.y < grid.y; ++blockIdx.y) {
      for (blockIdx.x = 0; blockIdx.x < grid.x; ++blockIdx.x) {
        // All ones is a NaN in every float type, so reading before writing shows.
        machine.shared_memory.assign((shared_bytes + sizeof(uint4) - 1) / sizeof(uint4),
                                     {~0u, ~0u, ~0u, ~0u});
        machine.run_block(kernel, block.x * block.y * block.z);
      }
    }
  }
}

void* dynamic_shared_memory() { return machine.shared_memory.data(); }
void wait_for_block() { machine.wait(State::kAtBlock); }
void yield_to_warp() { machine.wait(State::kReady); }
const WarpOffers& meet_warp(uint32_t mask, uint64_t offer) {
  return machine.meet_warp(mask, offer);
}

}  // namespace nvgpu::emulator
