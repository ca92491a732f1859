#include "kernels/jit/background.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <thread>

namespace nvgpu::jit::background {
namespace {

// NVRTC gains little from more.
constexpr int kMostThreads = 8;

// The program keeps half of its processors.
int thread_limit() {
  cpu_set_t allowed;
  const int processors = sched_getaffinity(0, sizeof allowed, &allowed) ? 1 : CPU_COUNT(&allowed);
  return std::clamp(processors / 2, 1, kMostThreads);
}

// A thread ends when it finds no work.
struct Pool {
  const pid_t process = getpid();
  std::mutex mutex;
  std::condition_variable idle;
  std::deque<std::function<void()>> now, later;
  int threads = 0, unfinished_now = 0;
  bool is_stopped = false;

  void serve() {
    std::unique_lock lock(mutex);
    while (!now.empty() || !later.empty()) {
      const bool is_needed_now = !now.empty();
      auto& queue = is_needed_now ? now : later;
      const std::function<void()> work = std::move(queue.front());
      queue.pop_front();
      lock.unlock();
      work();
      lock.lock();
      unfinished_now -= is_needed_now;
    }
    if (--threads == 0) idle.notify_all();
  }
};

Pool& pool = *new Pool;

}  // namespace

void submit(Need need, std::function<void()> work) {
  [[maybe_unused]] static const int stops_at_exit = atexit(stop);
  const std::lock_guard lock(pool.mutex);
  if (pool.is_stopped) return;
  (need == Need::kNow ? pool.now : pool.later).push_back(std::move(work));
  pool.unfinished_now += need == Need::kNow;
  if (pool.threads >= thread_limit()) return;
  std::thread(&Pool::serve, &pool).detach();
  ++pool.threads;
}

bool has_work_needed_now() {
  const std::lock_guard lock(pool.mutex);
  return pool.unfinished_now > 0;
}

void wait_until_idle() {
  std::unique_lock lock(pool.mutex);
  pool.idle.wait(lock, [] { return pool.threads == 0; });
}

void stop() {
  if (getpid() != pool.process) return;  // a forked child has none of the threads
  {
    const std::lock_guard lock(pool.mutex);
    pool.is_stopped = true;
    pool.now.clear();
    pool.later.clear();
  }
  wait_until_idle();
}

}  // namespace nvgpu::jit::background
