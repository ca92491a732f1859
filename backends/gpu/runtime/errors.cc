#include "backends/gpu/runtime/errors.h"

#include "paddle/common/enforce.h"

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

}  // namespace

void throw_to_paddle(const Error& error, const char* op) {
  const std::string message = describe("nvgpu", op ? " " : "", op ? op : "", ": ", error.what());
  throw common::enforce::EnforceNotMet(common::ErrorSummary(paddle_code(error.kind), message),
                                       "paddle-nvgpu", 0);
}

}  // namespace nvgpu
