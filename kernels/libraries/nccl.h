#pragma once

// Collectives between processes. Every call only queues work on `stream`.

#include <cstddef>
#include <functional>
#include <memory>

#include "headers/dtype.h"

struct CUstream_st;
struct ncclComm;

namespace nvgpu::nccl {

enum class Reduction { kSum, kMean, kMax, kMin, kProduct };

// What a call moves. For all_gather and reduce_scatter, that is one rank's share.
struct Elements {
  size_t count;
  DType dtype;
};

// As 22809 for 2.28.9.
int version();

// One rank makes an id, and all that are given its bytes form a communicator.
constexpr size_t kIdBytes = 128;
void make_id(void* id);

// Sends and receives between these two make progress together, so they cannot block each other.
void begin_group();
void end_group();
void in_group(const std::function<void()>& calls);

// If the link to another rank breaks, this ends the process with an error. The alternative is a
// kernel that waits for ever, with the program waiting behind it.
class Communicator {
 public:
  // Joins on the current device, and returns once all ranks have.
  Communicator(const void* id, int rank, int ranks);
  // The work that was queued must have finished.
  ~Communicator();

  void all_reduce(const void* in, void* out, Elements elements, Reduction reduction,
                  CUstream_st* stream) const;
  void reduce(const void* in, void* out, Elements elements, Reduction reduction, int root,
              CUstream_st* stream) const;
  void reduce_scatter(const void* in, void* out, Elements elements, Reduction reduction,
                      CUstream_st* stream) const;
  void broadcast(void* data, Elements elements, int root, CUstream_st* stream) const;
  void all_gather(const void* in, void* out, Elements elements, CUstream_st* stream) const;
  void send(const void* in, Elements elements, int peer, CUstream_st* stream) const;
  void receive(void* out, Elements elements, int peer, CUstream_st* stream) const;

 private:
  class Watchdog;

  int checked(int rank) const;

  int ranks_;
  ncclComm* handle_ = nullptr;
  std::unique_ptr<Watchdog> watchdog_;
};

}  // namespace nvgpu::nccl
