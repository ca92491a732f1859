#pragma once

#include <stdexcept>
#include <string>
#include <type_traits>

#include "headers/dims.h"
#include "headers/dtype.h"

namespace nvgpu {

// The registration layer adds the op's name, and Python sees the exception named here.
enum class ErrorKind {
  kInvalidArgument,  // ValueError
  kOutOfRange,       // IndexError
  kUnsupported,      // NotImplementedError
  kOutOfMemory,      // MemoryError
  kDevice,           // OSError: CUDA or one of its libraries failed
};

struct Error : std::runtime_error {
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind(kind) {}
  ErrorKind kind;
};

void append(std::string& text, const char* part);
void append(std::string& text, const std::string& part);
void append(std::string& text, const Dims& part);
void append(std::string& text, DType part);
void append(std::string& text, double part);
void append(std::string& text, int64_t part);
template <class T, class = std::enable_if_t<std::is_integral_v<T>>>
void append(std::string& text, T part) {
  append(text, static_cast<int64_t>(part));
}

// Joins strings, numbers, shapes and dtypes into a message.
template <class... Parts>
std::string describe(const Parts&... parts) {
  std::string text;
  (append(text, parts), ...);
  return text;
}

template <class... Parts>
[[noreturn]] __attribute__((noinline, cold)) void fail(ErrorKind kind, const Parts&... parts) {
  throw Error(kind, describe(parts...));
}

template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) fail(ErrorKind::kInvalidArgument, parts...);
}

}  // namespace nvgpu
