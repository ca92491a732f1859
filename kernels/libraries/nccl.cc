#include "kernels/libraries/nccl.h"

#include <nccl.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <future>
#include <thread>

#include "headers/context.h"
#include "kernels/libraries/shared_library.h"

namespace nvgpu::nccl {
namespace {

static_assert(sizeof(ncclUniqueId) == kIdBytes);

SharedLibrary& library = libraries::nccl;

#define NCCL(name, ...) check(NVGPU_FUNCTION(library, name)(__VA_ARGS__), #name)

constexpr std::chrono::milliseconds kWatchInterval{200};
// Long enough to hand over the last bytes sent, and short enough not to hold up a failed job.
constexpr std::chrono::seconds kLongestFarewell{3};

std::string explain(ncclResult_t status) {
  const char* const detail = NVGPU_FUNCTION(library, ncclGetLastError)(nullptr);
  return describe(NVGPU_FUNCTION(library, ncclGetErrorString)(status), *detail ? ". " : "", detail);
}

void check(ncclResult_t status, const char* function) {
  if (status != ncclSuccess) fail(ErrorKind::kDevice, function, " failed: ", explain(status));
}

size_t bytes(Elements elements) { return elements.count * size_of(elements.dtype); }

struct Arithmetic {
  size_t count;
  ncclDataType_t dtype;
  ncclRedOp_t op;
};

ncclRedOp_t nccl_op(Reduction reduction) {
  switch (reduction) {
    case Reduction::kSum: return ncclSum;
    case Reduction::kMean: return ncclAvg;
    case Reduction::kMax: return ncclMax;
    case Reduction::kMin: return ncclMin;
    default: return ncclProd;
  }
}

Arithmetic arithmetic_for(Elements elements, Reduction reduction) {
  const auto [count, dtype] = elements;
  const ncclRedOp_t op = nccl_op(reduction);
  if (is_complex(dtype)) {
    require(op == ncclSum || op == ncclAvg, "ranks can only sum or average ", dtype);
    return arithmetic_for({2 * count, real_dtype(dtype)}, reduction);
  }
  switch (dtype) {
    case DType::kBool:
      require(op != ncclAvg, "ranks cannot average bool");
      // Adding the bytes would give values other than 0 and 1.
      return {count, ncclUint8, op == ncclSum ? ncclMax : op};
    case DType::kUInt8: return {count, ncclUint8, op};
    case DType::kInt8: return {count, ncclInt8, op};
    case DType::kInt32: return {count, ncclInt32, op};
    case DType::kInt64: return {count, ncclInt64, op};
    case DType::kFloat16: return {count, ncclFloat16, op};
    case DType::kBFloat16: return {count, ncclBfloat16, op};
    case DType::kFloat32: return {count, ncclFloat32, op};
    case DType::kFloat64: return {count, ncclFloat64, op};
    default: fail(ErrorKind::kUnsupported, "ranks cannot reduce ", dtype, "; cast it first");
  }
}

}  // namespace

int version() {
  int found = 0;
  NCCL(ncclGetVersion, &found);
  return found;
}

void make_id(void* id) { NCCL(ncclGetUniqueId, static_cast<ncclUniqueId*>(id)); }

void begin_group() { NCCL(ncclGroupStart); }
void end_group() { NCCL(ncclGroupEnd); }

void in_group(const std::function<void()>& calls) {
  begin_group();
  try {
    calls();
  } catch (...) {
    NVGPU_FUNCTION(library, ncclGroupEnd)();  // or no later call would ever be launched
    throw;
  }
  end_group();
}

class Communicator::Watchdog {
 public:
  Watchdog(ncclComm_t handle, int rank)
      : thread_([handle, rank, stopped = stop_.get_future()] {
          while (stopped.wait_for(kWatchInterval) == std::future_status::timeout) {
            ncclResult_t status = ncclSuccess;
            const ncclResult_t asked =
                NVGPU_FUNCTION(library, ncclCommGetAsyncError)(handle, &status);
            if (asked != ncclSuccess) give_up(rank, asked);
            if (status != ncclSuccess && status != ncclInProgress) give_up(rank, status);
          }
        }) {}

  ~Watchdog() {
    stop_.set_value();
    thread_.join();
  }

 private:
  // An ordinary exit would wait for the device.
  [[noreturn]] static void give_up(int rank, ncclResult_t status) {
    std::fprintf(stderr, "paddle-nvgpu: rank %d stops because a collective failed: %s\n", rank,
                 explain(status).c_str());
    std::_Exit(EXIT_FAILURE);
  }

  std::promise<void> stop_;
  std::thread thread_;
};

Communicator::Communicator(const void* id, int rank, int ranks) : ranks_(ranks) {
  ncclUniqueId copy;
  std::memcpy(&copy, id, sizeof copy);
  NCCL(ncclCommInitRank, &handle_, ranks, copy, rank);
  watchdog_ = std::make_unique<Watchdog>(handle_, rank);
}

// ncclCommDestroy may wait for the other ranks to call it too. If this rank is leaving because of
// an error they never will, so it runs on a thread that can be left behind.
Communicator::~Communicator() {
  watchdog_.reset();
  std::packaged_task<ncclResult_t(ncclComm_t)> farewell(NVGPU_FUNCTION(library, ncclCommDestroy));
  const std::future<ncclResult_t> done = farewell.get_future();
  std::thread(std::move(farewell), handle_).detach();
  done.wait_for(kLongestFarewell);
}

int Communicator::checked(int rank) const {
  require(rank >= 0 && rank < ranks_, "there is no rank ", rank, " in a group of ", ranks_);
  return rank;
}

void Communicator::all_reduce(const void* in, void* out, Elements elements, Reduction reduction,
                              cudaStream_t stream) const {
  const auto [count, dtype, op] = arithmetic_for(elements, reduction);
  NCCL(ncclAllReduce, in, out, count, dtype, op, handle_, stream);
}

void Communicator::reduce(const void* in, void* out, Elements elements, Reduction reduction,
                          int root, cudaStream_t stream) const {
  const auto [count, dtype, op] = arithmetic_for(elements, reduction);
  NCCL(ncclReduce, in, out, count, dtype, op, checked(root), handle_, stream);
}

void Communicator::reduce_scatter(const void* in, void* out, Elements elements, Reduction reduction,
                                  cudaStream_t stream) const {
  const auto [count, dtype, op] = arithmetic_for(elements, reduction);
  NCCL(ncclReduceScatter, in, out, count, dtype, op, handle_, stream);
}

// The rest move bytes, so they serve the dtypes that NCCL lacks as well.

void Communicator::broadcast(void* data, Elements elements, int root, cudaStream_t stream) const {
  NCCL(ncclBroadcast, data, data, bytes(elements), ncclUint8, checked(root), handle_, stream);
}

void Communicator::all_gather(const void* in, void* out, Elements elements,
                              cudaStream_t stream) const {
  NCCL(ncclAllGather, in, out, bytes(elements), ncclUint8, handle_, stream);
}

void Communicator::send(const void* in, Elements elements, int peer, cudaStream_t stream) const {
  NCCL(ncclSend, in, bytes(elements), ncclUint8, checked(peer), handle_, stream);
}

void Communicator::receive(void* out, Elements elements, int peer, cudaStream_t stream) const {
  NCCL(ncclRecv, out, bytes(elements), ncclUint8, checked(peer), handle_, stream);
}

}  // namespace nvgpu::nccl
