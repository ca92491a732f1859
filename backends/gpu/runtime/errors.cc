#include "backends/gpu/runtime/errors.h"

#include "backends/gpu/runtime/devices.h"
#include "kernels/libraries/shared_library.h"
#include "kernels/primitives/base/capture.h"
#include "paddle/common/enforce.h"
#include "paddle/phi/core/memory/malloc.h"

namespace nvgpu {
namespace {

common::ErrorCode paddle_code(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::kInvalidArgument: return common::ErrorCode::INVALID_ARGUMENT;
    case ErrorKind::kOutOfRange: return common::ErrorCode::OUT_OF_RANGE;
    case ErrorKind::kUnsupported: return common::ErrorCode::UNIMPLEMENTED;
    case ErrorKind::kOutOfMemory: return common::ErrorCode::RESOURCE_EXHAUSTED;
    default: return common::ErrorCode::EXTERNAL;
  }
}

std::string free_memory() {
  release_cached_memory();
  size_t free = 0, total = 0;
  if (cudaMemGetInfo(&free, &total) != cudaSuccess) return "";
  return describe(". With the cache released, ", free >> 20, " of ", total >> 20, " MiB are free");
}

[[maybe_unused]] const bool is_hooked = (release_framework_cache = [] {
  if (!Capture::captured_stream()) release_cached_memory();
});

}  // namespace

bool release_cached_memory() {
  int device = 0;
  if (cudaGetDevice(&device) != cudaSuccess) return false;
  return paddle::memory::Release(phi::CustomPlace(kDeviceType, device)) > 0;
}

void throw_to_paddle(const Error& error, const char* op) {
  std::string message = describe("nvgpu", op ? " " : "", op ? op : "", ": ", error.what());
  if (op && error.kind == ErrorKind::kOutOfMemory) message += free_memory();
  throw common::enforce::EnforceNotMet(common::ErrorSummary(paddle_code(error.kind), message),
                                       "paddle-nvgpu", 0);
}

}  // namespace nvgpu
