#include "backends/gpu/runtime/parallel_copy.h"

#include <sched.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstring>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace nvgpu {
namespace {

constexpr size_t kChunk = 64 << 10;
// Waking a thread costs about as much as copying this.
constexpr size_t kBytesPerThread = 256 << 10;
// A busy server gives each thread under 2 GB/s, and PCIe 5 takes 30 or more.
constexpr int kMostHelpers = 8;

// The device reads memory three times as slowly while the processors' caches hold it.
void copy_past_cache(char* target, const char* source, size_t size) {
  size_t done = 0;
#ifdef __SSE2__
  if (reinterpret_cast<uintptr_t>(target) % sizeof(__m128i) == 0) {
    for (; done + sizeof(__m128i) <= size; done += sizeof(__m128i)) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(target + done),
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(source + done)));
    }
    _mm_sfence();
  }
#endif
  memcpy(target + done, source + done, size - done);
}

// A helper that comes late finds no chunk left, and touches nothing but this.
struct Copying {
  Copying(void* target, const void* source, size_t size)
      : target(static_cast<char*>(target)),
        source(static_cast<const char*>(source)),
        size(size),
        has_arrived((size + kChunk - 1) / kChunk) {}

  bool copy_a_chunk() {
    const size_t chunk = next++, start = chunk * kChunk;
    if (start >= size) return false;
    copy_past_cache(target + start, source + start, std::min(kChunk, size - start));
    has_arrived[chunk] = true;
    return true;
  }

  char* const target;
  const char* const source;
  const size_t size;
  std::atomic<size_t> next{0};
  std::vector<std::atomic<bool>> has_arrived;
};

class Helpers {
 public:
  // They leave the program half of its processors.
  Helpers() {
    cpu_set_t allowed;
    const int processors = sched_getaffinity(0, sizeof allowed, &allowed) ? 1 : CPU_COUNT(&allowed);
    count_ = std::min(processors / 2, kMostHelpers);
    for (int i = 0; i < count_; ++i) std::thread(&Helpers::serve, this).detach();
  }

  void offer(std::shared_ptr<Copying> copying) {
    const int wanted = std::min<size_t>(count_, copying->size / kBytesPerThread);
    {
      const std::lock_guard lock(mutex_);
      offered_ = std::move(copying), vacancies_ = wanted;
    }
    if (wanted > 0) wake_.notify_all();
  }

 private:
  void serve() {
    while (true) {
      std::unique_lock lock(mutex_);
      wake_.wait(lock, [&] { return vacancies_ > 0; });
      --vacancies_;
      const std::shared_ptr<Copying> copying = offered_;
      lock.unlock();
      while (copying->copy_a_chunk()) continue;
    }
  }

  int count_, vacancies_ = 0;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::shared_ptr<Copying> offered_;
};

}  // namespace

void copy_in_parallel(void* target, const void* source, size_t size,
                      const std::function<void(size_t)>& on_progress) {
  static Helpers& helpers = *new Helpers;
  const auto copying = std::make_shared<Copying>(target, source, size);
  helpers.offer(copying);
  const size_t chunks = copying->has_arrived.size();
  std::exception_ptr failure;  // thrown only once no helper uses the caller's memory
  for (size_t arrived = 0; arrived < chunks;) {
    if (!copying->copy_a_chunk()) std::this_thread::yield();
    const size_t before = arrived;
    while (arrived < chunks && copying->has_arrived[arrived]) ++arrived;
    try {
      if (arrived > before && !failure) on_progress(std::min(arrived * kChunk, size));
    } catch (...) {
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace nvgpu
