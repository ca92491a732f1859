#pragma once

#include <cstddef>
#include <cstdint>

#include "headers/error.h"
#include "headers/scalar.h"
#include "headers/view.h"

struct CUstream_st;

namespace nvgpu {

struct FaultRecord;

// What one op needs from the framework.
class Context {
 public:
  const char* op = "";
  CUstream_st* stream = nullptr;
  int device = 0;
  int sm_count = 0;
  FaultRecord* faults = nullptr;

  // Uninitialised memory, aligned to 256 bytes, that lives until the op has run.
  virtual void* scratch_bytes(size_t size) = 0;
  View scratch(DType dtype, const Dims& shape) {
    return View::dense(scratch_bytes(dense_bytes(dtype, shape)), dtype, shape);
  }
  template <class T>
  T* scratch_array(int64_t count) {
    return static_cast<T*>(scratch_bytes(dense_bytes(DType::kUInt8, {count, sizeof(T)})));
  }

  // Copies host data into scratch memory. The source may be freed at once.
  void* upload(const void* source, size_t size);

  // Waits for the device, so it is only for ops whose shape or error depends on the data.
  void download(void* target, const void* source, size_t size);
  template <class T>
  T download(const T* source) {
    T value;
    download(&value, source, sizeof value);
    return value;
  }

 protected:
  ~Context() = default;
};

// An output whose shape depends on the data, so that the op itself must allocate it.
class LateOutput {
 public:
  virtual View allocate(const Dims& shape) const = 0;

 protected:
  ~LateOutput() = default;
};

// True in the build that runs kernels on the CPU.
extern const bool kEmulated;

}  // namespace nvgpu
