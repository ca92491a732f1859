#pragma once

// The structures that DLPack 1 passes between libraries. Paddle's wheel has no header for them.

#include <cstdint>

namespace nvgpu::dlpack {

constexpr int32_t kHost = 1, kCudaDevice = 2, kCudaManaged = 13;
constexpr uint32_t kMajorVersion = 1, kMinorVersion = 1;  // 1.1 added float8
constexpr uint64_t kReadOnly = 1, kIsCopy = 2;

struct Tensor {
  void* data;
  int32_t device_type, device;
  int32_t rank;
  uint8_t type_code, type_bits;
  uint16_t lanes;
  int64_t* shape;
  int64_t* strides;  // in elements, or null if dense
  uint64_t byte_offset;
};

// A consumer takes one of these from a capsule, renames the capsule, and later calls `deleter`.
struct Legacy {
  static constexpr const char *kName = "dltensor", *kUsedName = "used_dltensor";

  Tensor tensor;
  void* manager;
  void (*deleter)(Legacy*);
};

struct Versioned {
  static constexpr const char *kName = "dltensor_versioned", *kUsedName = "used_dltensor_versioned";

  uint32_t major, minor;
  void* manager;
  void (*deleter)(Versioned*);
  uint64_t flags;
  Tensor tensor;
};

}  // namespace nvgpu::dlpack
