#include "headers/dtype.h"

#include <cmath>
#include <cstring>
#include <iterator>
#include <limits>

#include "headers/error.h"
#include "kernels/device/scalar_constructor.h"

namespace nvgpu {
namespace {

struct DTypeFacts {
  const char* name;
  int size;
};

// In the order of the enum.
constexpr DTypeFacts kFacts[] = {
    {"bool", 1},          {"uint8", 1},       {"int8", 1},     {"int16", 2},   {"int32", 4},
    {"int64", 8},         {"float16", 2},     {"bfloat16", 2}, {"float32", 4}, {"float64", 8},
    {"complex64", 8},     {"complex128", 16}, {"uint16", 2},   {"uint32", 4},  {"uint64", 8},
    {"float8_e4m3fn", 1}, {"float8_e5m2", 1}};

}  // namespace

int size_of(DType dtype) { return kFacts[static_cast<int>(dtype)].size; }

const char* name_of(DType dtype) { return kFacts[static_cast<int>(dtype)].name; }

DType dtype_named(const char* name) {
  for (size_t i = 0; i < std::size(kFacts); ++i) {
    if (std::strcmp(kFacts[i].name, name) == 0) return static_cast<DType>(i);
  }
  fail(ErrorKind::kInvalidArgument, "there is no dtype named '", name, "'");
}

}  // namespace nvgpu
