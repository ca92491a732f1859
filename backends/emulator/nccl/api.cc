// The NCCL calls that the plugin makes, between processes on one machine. Each has finished when
// it returns, except for sends and receives within a group.

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <mutex>
#include <random>
#include <utility>

#pragma GCC visibility push(default)
#include <nccl.h>
#pragma GCC visibility pop

#include "backends/emulator/nccl/mesh.h"

using nvgpu::emulator::BrokenLink;
using nvgpu::emulator::Mesh;
using nvgpu::emulator::Transfer;

struct ncclComm {
  Mesh mesh;
};

namespace {

constexpr int kEveryRank = -1;

thread_local int group_depth = 0;
thread_local std::vector<Transfer> grouped;

char last_error[256];
std::atomic<bool> broken{false};

void note(const BrokenLink& error) {
  static std::once_flag first;
  std::call_once(first, [&] { std::snprintf(last_error, sizeof last_error, "%s", error.what()); });
}

// As on a GPU, work on a broken link never ends, and only ncclCommGetAsyncError tells.
ncclResult_t run(const std::vector<Transfer>& transfers) {
  try {
    nvgpu::emulator::exchange(transfers);
  } catch (const BrokenLink& error) {
    note(error);
    for (broken = true;;) pause();
  }
  return ncclSuccess;
}

ncclResult_t run_or_group(const Transfer& transfer) {
  if (group_depth == 0) return run({transfer});
  grouped.push_back(transfer);
  return ncclSuccess;
}

template <class T, class Wide>
Wide combine(Wide total, T element, ncclRedOp_t op) {
  const Wide value = element;
  if (op == ncclMax) return std::max(total, value);
  if (op == ncclMin) return std::min(total, value);
  return op == ncclProd ? total * value : total + value;
}

// Rank r gets the reduction of the `count` elements that start at r * step on each rank.
template <class T, class Wide = T>
ncclResult_t reduce_as(const void* in, size_t step, void* out, size_t count, ncclRedOp_t op,
                       int root, const Mesh& mesh) {
  const auto receives = [&](int rank) { return root == kEveryRank || root == rank; };
  const size_t size = count * sizeof(T);
  std::vector<T> parts(receives(mesh.rank) ? count * mesh.ranks : 0);
  std::vector<Transfer> transfers;
  for (int peer = 0; peer < mesh.ranks; ++peer) {
    const T* const share = static_cast<const T*>(in) + peer * step;
    if (receives(peer)) transfers.push_back(mesh.to(peer, share, size));
    if (receives(mesh.rank))
      transfers.push_back(mesh.from(peer, parts.data() + peer * count, size));
  }
  run(transfers);
  for (size_t i = 0; receives(mesh.rank) && i < count; ++i) {
    Wide total = parts[i];
    for (int peer = 1; peer < mesh.ranks; ++peer)
      total = combine(total, parts[peer * count + i], op);
    if (op == ncclAvg) total /= mesh.ranks;
    static_cast<T*>(out)[i] = total;
  }
  return ncclSuccess;
}

template <class... Arguments>
ncclResult_t reduce(ncclDataType_t dtype, const Arguments&... arguments) {
  switch (dtype) {
    case ncclUint8: return reduce_as<uint8_t>(arguments...);
    case ncclInt8: return reduce_as<int8_t>(arguments...);
    case ncclInt32: return reduce_as<int32_t>(arguments...);
    case ncclInt64: return reduce_as<int64_t>(arguments...);
    case ncclFloat16: return reduce_as<__half, float>(arguments...);
    case ncclBfloat16: return reduce_as<__nv_bfloat16, float>(arguments...);
    case ncclFloat32: return reduce_as<float>(arguments...);
    case ncclFloat64: return reduce_as<double>(arguments...);
    default: return ncclInvalidArgument;
  }
}

}  // namespace

ncclResult_t ncclGetVersion(int* version) { return *version = NCCL_VERSION_CODE, ncclSuccess; }

const char* ncclGetErrorString(ncclResult_t status) {
  return status == ncclInvalidArgument ? "invalid argument" : "the link between ranks failed";
}
const char* ncclGetLastError(ncclComm_t) { return last_error; }
ncclResult_t ncclCommGetAsyncError(ncclComm_t, ncclResult_t* status) {
  return *status = broken ? ncclRemoteError : ncclSuccess, ncclSuccess;
}

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  std::random_device random;
  *id = {};
  std::snprintf(id->internal, sizeof id->internal, "paddle-nvgpu-%08x%08x", random(), random());
  return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* group, int ranks, ncclUniqueId id, int rank) {
  try {
    *group = new ncclComm{Mesh(id.internal, rank, ranks)};
    return ncclSuccess;
  } catch (const BrokenLink& error) {
    note(error);
    return ncclSystemError;
  }
}
ncclResult_t ncclCommDestroy(ncclComm_t group) { return delete group, ncclSuccess; }

ncclResult_t ncclGroupStart() { return ++group_depth, ncclSuccess; }
ncclResult_t ncclGroupEnd() {
  return --group_depth > 0 ? ncclSuccess : run(std::exchange(grouped, {}));
}

ncclResult_t ncclAllReduce(const void* in, void* out, size_t count, ncclDataType_t dtype,
                           ncclRedOp_t op, ncclComm_t group, cudaStream_t) {
  return reduce(dtype, in, 0, out, count, op, kEveryRank, group->mesh);
}
ncclResult_t ncclReduce(const void* in, void* out, size_t count, ncclDataType_t dtype,
                        ncclRedOp_t op, int root, ncclComm_t group, cudaStream_t) {
  return reduce(dtype, in, 0, out, count, op, root, group->mesh);
}
ncclResult_t ncclReduceScatter(const void* in, void* out, size_t count, ncclDataType_t dtype,
                               ncclRedOp_t op, ncclComm_t group, cudaStream_t) {
  return reduce(dtype, in, count, out, count, op, kEveryRank, group->mesh);
}

// The plugin calls the rest on bytes only, and broadcasts in place.

ncclResult_t ncclSend(const void* in, size_t size, ncclDataType_t, int peer, ncclComm_t group,
                      cudaStream_t) {
  return run_or_group(group->mesh.to(peer, in, size));
}
ncclResult_t ncclRecv(void* out, size_t size, ncclDataType_t, int peer, ncclComm_t group,
                      cudaStream_t) {
  return run_or_group(group->mesh.from(peer, out, size));
}

ncclResult_t ncclBroadcast(const void*, void* data, size_t size, ncclDataType_t, int root,
                           ncclComm_t group, cudaStream_t) {
  const Mesh& mesh = group->mesh;
  if (mesh.rank != root) return run({mesh.from(root, data, size)});
  std::vector<Transfer> transfers;
  for (int peer = 0; peer < mesh.ranks; ++peer) {
    if (peer != root) transfers.push_back(mesh.to(peer, data, size));
  }
  return run(transfers);
}

ncclResult_t ncclAllGather(const void* in, void* out, size_t size, ncclDataType_t, ncclComm_t group,
                           cudaStream_t) {
  const Mesh& mesh = group->mesh;
  std::vector<Transfer> transfers;
  for (int peer = 0; peer < mesh.ranks; ++peer) {
    transfers.push_back(mesh.to(peer, in, size));
    transfers.push_back(mesh.from(peer, static_cast<char*>(out) + peer * size, size));
  }
  return run(transfers);
}
