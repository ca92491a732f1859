#include "kernels/primitives/base/launch_queue.h"

#include <immintrin.h>
#include <pthread.h>
#include <semaphore.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <mutex>
#include <optional>
#include <thread>

#include "kernels/primitives/base/capture.h"
#include "kernels/primitives/base/cuda_status.h"
#include "kernels/primitives/base/recording.h"

namespace nvgpu::launch_queue {
namespace {

constexpr uint64_t kSlots = 64;
// A few ops now and then are not worth a thread.
constexpr int kLaunchesBeforeWaking = 16;
// Waking takes longer than a launch, so the thread looks for work for this long before it sleeps.
constexpr std::chrono::microseconds kPatience{300};
constexpr int kSpinsBetweenYields = 64;
constexpr size_t kCacheLine = 64;

// The top bit of the count of pushed work, so that no work is pushed as the thread falls asleep.
constexpr uint64_t kAsleep = uint64_t{1} << 63;

struct Slot {
  std::function<void()> work;
  const char* op;
};

// A ring that one thread fills. All the work in it is for one stream.
struct Queue {
  alignas(kCacheLine) std::atomic<uint64_t> pushed{kAsleep};
  alignas(kCacheLine) std::atomic<uint64_t> done{0};
  std::mutex running;
  alignas(kCacheLine) std::atomic<CUstream_st*> stream{nullptr};
  std::atomic<int> device{0};
  std::atomic<int> pauses{0};
  std::atomic<bool> has_ended{false}, has_failed{false};
  Mode mode = Mode::kWhenBusy;
  bool has_begun = false, has_thread = false;
  sem_t alarm;
  std::mutex failure_mutex;
  std::optional<Error> failure;
  alignas(kCacheLine) uint64_t launches_while_asleep = 0;
  Slot slots[kSlots];

  uint64_t count() const { return pushed & ~kAsleep; }
};

Queue& queue = *new Queue;  // Paddle waits for its streams at exit
thread_local bool is_owner = false, is_running_work = false;

void keep_failure(const char* op, const std::exception& error) {
  const std::lock_guard lock(queue.failure_mutex);
  if (queue.failure) return;
  queue.failure.emplace(ErrorKind::kDevice, describe("an earlier ", op, " failed: ", error.what()));
  queue.has_failed = true;
}

// False if there is no work, or another thread is at it.
template <class Prepare>
bool try_run_next(Prepare prepare) {
  const std::unique_lock lock(queue.running, std::try_to_lock);
  const uint64_t next = queue.done;
  if (!lock || next == queue.count()) return false;
  const Slot& slot = queue.slots[next % kSlots];
  is_running_work = true;
  try {
    prepare(), slot.work();
  } catch (const std::exception& error) {
    keep_failure(slot.op, error);
  }
  is_running_work = false;
  queue.done.store(next + 1, std::memory_order_release);
  return true;
}

void relax(int spins) {
  spins % kSpinsBetweenYields == 0 ? std::this_thread::yield() : _mm_pause();
}

void serve() {
  using Clock = std::chrono::steady_clock;
  pthread_setname_np(pthread_self(), "nvgpu launches");
  sigset_t signals;  // which are the program's
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGCHLD, SIGALRM}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  int device = -1;
  const auto follow_device = [&] {
    if (device != queue.device) check_cuda(cudaSetDevice(queue.device), "select a device");
    device = queue.device;
  };
  for (;;) {
    while (sem_wait(&queue.alarm) != 0) continue;
    queue.pushed &= ~kAsleep;
    Clock::time_point last_work = Clock::now();
    for (int spins = 1;; ++spins) {
      uint64_t done = queue.done;
      if (done != queue.count()) {
        if (!try_run_next(follow_device)) relax(spins);
        last_work = Clock::now();
      } else if (Clock::now() - last_work < kPatience) {
        relax(spins);
      } else if (queue.pushed.compare_exchange_strong(done, done | kAsleep)) {
        break;
      }
    }
  }
}

void wake() {
  if (!queue.has_thread) {
    try {
      std::thread(serve).detach();
    } catch (const std::system_error&) {  // the process may start no more threads
      return end();
    }
    queue.has_thread = true;
  }
  sem_post(&queue.alarm);
}

bool is_on_queues_device() {
  int device = -1;
  return cudaGetDevice(&device) == cudaSuccess && device == queue.device;
}

// The owner does the work itself where it can, since a busy machine may leave the thread waiting.
void wait_until(uint64_t count) {
  if (queue.done >= count || is_running_work) return;
  const bool is_late = queue.mode == Mode::kLate;
  const bool helps = is_late || (is_owner && is_on_queues_device());
  int own_device = 0;
  if (is_late) cudaGetDevice(&own_device);
  const auto follow_device = [&] { is_late ? cudaSetDevice(queue.device) : cudaSuccess; };
  for (int spins = 1; queue.done < count; ++spins) {
    if (!helps || !try_run_next(follow_device)) relax(spins);
  }
  if (is_late) cudaSetDevice(own_device);
}

// A forked child has neither the thread nor a device.
void forget() {
  queue.has_ended = true;
  queue.done = queue.count();
}

// These name another stream in each thread, or one that orders others.
bool is_default(CUstream_st* stream) {
  return !stream || stream == cudaStreamLegacy || stream == cudaStreamPerThread;
}

}  // namespace

void begin(Mode mode) {
  if (std::exchange(queue.has_begun, true)) return;
  queue.mode = mode;
  if (mode == Mode::kLate) queue.pushed = 0;
  sem_init(&queue.alarm, 0, 0);
  pthread_atfork(nullptr, nullptr, forget);
  is_owner = true;
}

void end() {
  queue.has_ended = true;
  flush();
}

void flush() { wait_until(queue.count()); }

void flush(CUstream_st* stream) {
  const uint64_t count = queue.count();
  if (stream == queue.stream) wait_until(count);
}

void raise_failure() {
  if (!queue.has_failed) return;
  const std::lock_guard lock(queue.failure_mutex);
  queue.has_failed = false;
  if (const auto failure = std::exchange(queue.failure, std::nullopt)) throw *failure;
}

Pause::Pause() { ++queue.pauses, flush(); }
Pause::~Pause() { --queue.pauses; }

bool takes(const Context& ctx) {
  if (!is_owner || is_running_work || queue.has_ended || queue.pauses > 0 ||
      is_default(ctx.stream) || Recording::current() || Capture::captured_stream()) {
    return false;
  }
  if (!(queue.pushed & kAsleep)) return true;
  if (++queue.launches_while_asleep % kLaunchesBeforeWaking == 0) wake();
  return false;
}

void push(const Context& ctx, std::function<void()> work) {
  if (queue.has_failed) raise_failure();
  if (ctx.stream != queue.stream) {
    flush();
    queue.stream = ctx.stream;
    queue.device = ctx.device;
  }
  uint64_t count = queue.count();
  if (count >= kSlots) wait_until(count - kSlots + 1);
  // The slot's last work is destroyed here, by the thread that allocated it.
  Slot& slot = queue.slots[count % kSlots] = {std::move(work), ctx.op};
  if (!queue.pushed.compare_exchange_strong(count, count + 1)) return slot.work();
  if (queue.has_ended || queue.pauses > 0) flush();  // another thread has just asked
}

int64_t count() { return queue.count(); }

}  // namespace nvgpu::launch_queue
