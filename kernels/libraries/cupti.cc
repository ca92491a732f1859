#include "kernels/libraries/cupti.h"

#include <cupti_activity.h>
#include <cxxabi.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <utility>

#include "headers/error.h"
#include "kernels/libraries/shared_library.h"

namespace nvgpu::cupti {
namespace {

SharedLibrary& library = libraries::cupti;

// Later releases only add fields at its end.
using KernelRecord = CUpti_ActivityKernel9;
#define CUPTI(name) NVGPU_FUNCTION(library, name)

// cuBLAS and cuDNN launch through the driver's API as well as the runtime's.
constexpr CUpti_ActivityKind kKinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                         CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMSET,
                                         CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_ACTIVITY_KIND_DRIVER};
constexpr size_t kBufferBytes = 8 << 20;  // some 30,000 launches

// CUPTI hands buffers back on a thread of its own. They are read once tracing has stopped.
struct Buffer {
  std::unique_ptr<uint8_t[]> records;
  size_t size;
};
std::mutex buffers_mutex;
// Never destroyed: a trace may still be running at exit.
auto& lent = *new std::set<uint8_t*>;
auto& filled = *new std::vector<Buffer>;

void lend_buffer(uint8_t** records, size_t* size, size_t* most_records) {
  *records = new uint8_t[kBufferBytes];
  *size = kBufferBytes;
  *most_records = 0;  // no limit
  const std::lock_guard lock(buffers_mutex);
  lent.insert(*records);
}

// CUPTI may still hold a buffer of an earlier profiler, such as PyTorch's, which frees it itself.
void return_buffer(CUcontext, uint32_t, uint8_t* records, size_t, size_t size) {
  const std::lock_guard lock(buffers_mutex);
  if (lent.erase(records)) filled.push_back({std::unique_ptr<uint8_t[]>(records), size});
}

std::vector<Buffer> take_buffers() {
  CUPTI(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  const std::lock_guard lock(buffers_mutex);
  return std::exchange(filled, {});
}

uint64_t nanoseconds_of_real_time() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

void check(CUptiResult status) {
  if (status == CUPTI_SUCCESS) return;
  const char* reason = "an unknown error";
  CUPTI(cuptiGetResultString)(status, &reason);
  fail(ErrorKind::kDevice, "CUPTI could not start tracing: ", reason);
}

// Paddle's tables cut names short, so the words that all of ours share are left out.
std::string readable_name(const char* symbol) {
  char* const demangled = abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr);
  std::string name = demangled ? demangled : symbol;
  std::free(demangled);
  if (name.rfind("void ", 0) == 0) name.erase(0, std::strlen("void "));
  for (const char* noise :
       {"nvgpu::", "ops::", "(anonymous namespace)::", "loop::", "_kernel<Engine"}) {
    for (size_t at; (at = name.find(noise)) != name.npos;) name.erase(at, std::strlen(noise));
  }
  return name;
}

const char* copy_name(int kind) {
  switch (kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD: return "MEMCPY_HtoD";
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH: return "MEMCPY_DtoH";
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOD: return "MEMCPY_DtoD";
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP: return "MEMCPY_PtoP";
    default: return "MEMCPY";
  }
}

template <class Record>
DeviceWork work_of(const Record& record, DeviceWork::Kind kind, std::string name) {
  return {kind,
          std::move(name),
          record.start,
          record.end,
          record.deviceId,
          record.contextId,
          record.streamId,
          record.correlationId};
}

DeviceWork kernel_of(const KernelRecord& record) {
  DeviceWork work = work_of(record, DeviceWork::Kind::kKernel, readable_name(record.name));
  work.grid = {record.gridX, record.gridY, record.gridZ};
  work.block = {record.blockX, record.blockY, record.blockZ};
  work.registers = record.registersPerThread;
  work.static_shared_bytes = record.staticSharedMemory;
  work.dynamic_shared_bytes = record.dynamicSharedMemory;
  return work;
}

DeviceWork copy_of(const CUpti_ActivityMemcpy6& record) {
  DeviceWork work = work_of(record, DeviceWork::Kind::kCopy, copy_name(record.copyKind));
  work.bytes = record.bytes;
  return work;
}

DeviceWork fill_of(const CUpti_ActivityMemset4& record) {
  DeviceWork work = work_of(record, DeviceWork::Kind::kFill, "MEMSET");
  work.bytes = record.bytes;
  work.value = record.value;
  return work;
}

HostCall call_of(const CUpti_ActivityAPI& record) {
  const bool runtime = record.kind == CUPTI_ACTIVITY_KIND_RUNTIME;
  const char* versioned = "";  // such as cudaLaunchKernel_v7000
  CUPTI(cuptiGetCallbackName)(runtime ? CUPTI_CB_DOMAIN_RUNTIME_API : CUPTI_CB_DOMAIN_DRIVER_API,
                              record.cbid, &versioned);
  std::string name(versioned, std::strcspn(versioned, "_"));
  return {std::move(name), record.start, record.end,          record.processId,
          record.threadId, record.cbid,  record.correlationId};
}

template <class Record>
const Record& as(const CUpti_Activity& record) {
  return reinterpret_cast<const Record&>(record);
}

void add(Trace& trace, const CUpti_Activity& record) {
  switch (record.kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      return trace.work.push_back(kernel_of(as<KernelRecord>(record)));
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return trace.work.push_back(copy_of(as<CUpti_ActivityMemcpy6>(record)));
    case CUPTI_ACTIVITY_KIND_MEMSET:
      return trace.work.push_back(fill_of(as<CUpti_ActivityMemset4>(record)));
    case CUPTI_ACTIVITY_KIND_RUNTIME:
    case CUPTI_ACTIVITY_KIND_DRIVER:
      return trace.calls.push_back(call_of(as<CUpti_ActivityAPI>(record)));
    default: return;
  }
}

bool can_stall(const HostCall& call) {
  for (const char* word : {"Synchronize", "Malloc", "Alloc", "Free"}) {
    if (call.name.find(word) != call.name.npos) return true;
  }
  return false;
}

// Queries outnumber everything else, and a runtime call is recorded again as the driver's.
void drop_noise(Trace& trace) {
  const auto unfinished = [](const DeviceWork& work) { return work.end == 0; };
  trace.work.erase(std::remove_if(trace.work.begin(), trace.work.end(), unfinished),
                   trace.work.end());
  std::set<uint32_t> queued_work;
  for (const DeviceWork& work : trace.work) queued_work.insert(work.correlation);

  std::map<uint32_t, HostCall> outermost;
  for (const HostCall& call : trace.calls) {
    if (!queued_work.count(call.correlation) && !can_stall(call)) continue;
    HostCall& kept = outermost.try_emplace(call.correlation, call).first->second;
    if (call.start < kept.start) kept = call;
  }
  trace.calls.clear();
  for (auto& [correlation, call] : outermost) trace.calls.push_back(std::move(call));
}

}  // namespace

void start() {
  // Paddle puts a call under the op that its thread was running, which it knows by this id.
  check(CUPTI(cuptiSetThreadIdType)(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM));
  // This clock is CUPTI's default, but PyTorch's profiler leaves its own in place.
  check(CUPTI(cuptiActivityRegisterTimestampCallback)(nanoseconds_of_real_time));
  check(CUPTI(cuptiActivityRegisterCallbacks)(lend_buffer, return_buffer));
  for (const CUpti_ActivityKind kind : kKinds) check(CUPTI(cuptiActivityEnable)(kind));
}

Trace stop() {
  for (const CUpti_ActivityKind kind : kKinds) CUPTI(cuptiActivityDisable)(kind);
  Trace trace;
  for (const auto& [records, size] : take_buffers()) {
    CUpti_Activity* record = nullptr;
    while (CUPTI(cuptiActivityGetNextRecord)(records.get(), size, &record) == CUPTI_SUCCESS) {
      add(trace, *record);
    }
  }
  drop_noise(trace);
  return trace;
}

}  // namespace nvgpu::cupti
