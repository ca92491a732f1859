#pragma once

// Builds a CUDA graph of what one thread queues, while that work runs as usual. A capture would
// run nothing, could not back out halfway, and would fail other threads that wait for the device.

#include <any>
#include <functional>
#include <memory>
#include <shared_mutex>
#include <string>
#include <vector>

#include "headers/context.h"
#include "kernels/primitives/base/branches.h"
#include "kernels/primitives/launch_shape.h"

struct CUgraph_st;
struct CUgraphExec_st;

namespace nvgpu {

// It repeats the work on the same addresses, which its owner must keep.
class RecordedGraph {
 public:
  RecordedGraph(CUgraphExec_st* executable, std::vector<std::any> plans);
  void launch(Context& ctx) const;

 private:
  std::shared_ptr<CUgraphExec_st> executable_;
  std::vector<std::any> plans_;
};

class Recording {
 public:
  // Takes this thread's work on the stream of `ctx`, until it is destroyed.
  explicit Recording(const Context& ctx);
  ~Recording();
  Recording(const Recording&) = delete;

  // Null unless this thread has a recording that is not spoilt.
  static Recording* current() { return current_; }

  // For work that a graph cannot repeat. `why` completes "... because".
  static void spoil(const char* why);

  // `kernel` and `arguments` are as cudaLaunchKernel takes them.
  static void add_kernel(const Context& ctx, const void* kernel, const LaunchShape& shape,
                         void** arguments);

  // For work that a library has just queued, and that `repeat` queues again on the stream of `ctx`.
  // The graph keeps `plan`, which may own the library's kernels.
  static void add_library_call(Context& ctx, const std::function<void()>& repeat, std::any plan);

  // A library's call is briefly captured. Hold this around a call that waits for or orders all of a
  // device's streams, which CUDA refuses meanwhile.
  static std::shared_lock<std::shared_mutex> hold_off_captures();

  Branches& branches() { return branches_; }

  // Empty if the recording is spoilt.
  std::optional<RecordedGraph> finish();
  const std::string& why_spoilt() const { return why_spoilt_; }

 private:
  static Recording* taking(const Context& ctx);

  static inline thread_local Recording* current_ = nullptr;
  CUstream_st* stream_;
  CUgraph_st* graph_ = nullptr;
  Branches branches_;
  std::vector<std::any> plans_;
  std::string why_spoilt_;
};

// In a replay, the work that is queued while this exists may run beside later work. It must use no
// memory but that of these views and its own scratch, and its op must then leave `written` alone.
class SideBySide {
 public:
  // Work of many `products` fills the card by itself, and stays in the chain.
  SideBySide(const Context& ctx, double products, const std::vector<View>& read,
             const std::vector<View>& written);
  ~SideBySide();
  SideBySide(const SideBySide&) = delete;

 private:
  Branches* open_ = nullptr;
};

// Writes host data as the arguments of kernels, so that a recording keeps them.
void upload_by_kernels(Context& ctx, void* target, const void* source, size_t size);

// Beyond this an upload spoils a recording.
constexpr size_t kMostRecordedUploadBytes = 16 * 1024;

}  // namespace nvgpu
