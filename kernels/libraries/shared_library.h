#pragma once

// NVIDIA's libraries are opened on first use: they take long to load, and a missing one should
// fail only the ops that need it.

#include <atomic>

namespace nvgpu {

class SharedLibrary {
 public:
  // `package` is the PyPI package that an error tells the user to install.
  constexpr SharedLibrary(const char* file, const char* package) : file_(file), package_(package) {}

  // Throws if the library or the symbol is missing.
  void* symbol(const char* name);

 private:
  const char* file_;
  const char* package_;
  std::atomic<void*> handle_{nullptr};
};

// A library fills the tables of a new handle or plan through CUDA's default stream, which our
// streams do not wait for. On a busy GPU the first kernel could overtake that copy.
void await_library_setup();

}  // namespace nvgpu

// The function that `library` exports under a name that its header declares.
#define NVGPU_FUNCTION(library, name)                                                      \
  ([] {                                                                                    \
    static const auto function = reinterpret_cast<decltype(&name)>(library.symbol(#name)); \
    return function;                                                                       \
  }())
