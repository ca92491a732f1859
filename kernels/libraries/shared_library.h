#pragma once

// NVIDIA's libraries are opened on first use: they take long to load, and a missing one should
// fail only the ops that need it.

#include <atomic>

#include "headers/error.h"
#include "kernels/primitives/base/launch_queue.h"

namespace nvgpu {

class SharedLibrary {
 public:
  // `package` is the PyPI package that an error tells the user to install.
  constexpr SharedLibrary(const char* file, const char* package) : file_(file), package_(package) {}

  // Throws if the library or the symbol is missing.
  void* symbol(const char* name);
  // Of the file that was opened.
  std::string path(const char* any_symbol);

 private:
  const char* file_;
  const char* package_;
  std::atomic<void*> handle_{nullptr};
};

namespace libraries {
extern SharedLibrary driver, cublas, cublaslt, cudnn, cufft, cupti, cusolver, cusparse, nccl,
    nvjpeg, nvrtc;
}

// A library's handles, plans and code lie outside the framework's cache, which may hold all of the
// device's memory. This empties the cache if little is free, and is false if that remains so.
bool make_room_for_library();
// What empties it. It returns at once where that cannot be done.
inline void (*release_framework_cache)() = [] {};

// Libraries report a lack of memory as all sorts of error.
ErrorKind kind_of_library_failure(bool says_out_of_memory);

// A library fills the tables of a new handle or plan through CUDA's default stream, which our
// streams do not wait for. On a busy GPU the first kernel could overtake that copy.
void await_library_setup();

}  // namespace nvgpu

// The function that `library` exports under a name that its header declares. Call it at once, so
// that its work follows the launches before it.
#define NVGPU_FUNCTION(library, name)                                                      \
  ([] {                                                                                    \
    static const auto function = reinterpret_cast<decltype(&name)>(library.symbol(#name)); \
    ::nvgpu::launch_queue::flush();                                                        \
    return function;                                                                       \
  }())
