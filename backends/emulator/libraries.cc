// Loads kernels at run time. The code is a shared library, made by kernels/jit/host_compiler.cc.

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <elf.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "headers/error.h"

namespace {

// Like a cubin, the code tells its own size: the table of sections comes last.
ssize_t size_of_library(const void* code) {
  Elf64_Ehdr header;
  std::memcpy(&header, code, sizeof header);
  return header.e_shoff + header.e_shnum * header.e_shentsize;
}

}  // namespace

cudaError_t cudaLibraryLoadData(cudaLibrary_t* library, const void* code, cudaJitOption*, void**,
                                unsigned, cudaLibraryOption*, void**, unsigned) {
  std::string path = std::filesystem::temp_directory_path() / "nvgpu-kernel-XXXXXX";
  const int file = mkstemp(path.data());
  const bool is_written = write(file, code, size_of_library(code)) == size_of_library(code);
  void* const handle = is_written ? dlopen(path.c_str(), RTLD_NOW) : nullptr;
  const std::string reason = handle ? "" : is_written ? dlerror() : strerror(errno);
  close(file);
  unlink(path.c_str());
  if (!handle)
    nvgpu::fail(nvgpu::ErrorKind::kDevice, "cannot load a kernel from ", path, ": ", reason);
  *library = static_cast<cudaLibrary_t>(handle);
  return cudaSuccess;
}

// The kernel is a KernelEntry.
cudaError_t cudaLibraryGetKernel(cudaKernel_t* kernel, cudaLibrary_t library, const char* name) {
  *kernel = static_cast<cudaKernel_t>(dlsym(library, name));
  return *kernel ? cudaSuccess : cudaErrorSymbolNotFound;
}
