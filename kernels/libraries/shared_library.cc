#include "kernels/libraries/shared_library.h"

#include <dlfcn.h>

#include "headers/error.h"
#include "kernels/primitives/base/cuda_status.h"

namespace nvgpu {

void* SharedLibrary::symbol(const char* name) {
  // The plugin's run path leads to the NVIDIA wheels. A copy that PyTorch has loaded is shared.
  if (!handle_) handle_ = dlopen(file_, RTLD_LAZY | RTLD_LOCAL);
  void* const found = handle_ ? dlsym(handle_, name) : nullptr;
  if (found) return found;
  const char* const reason = dlerror();
  fail(ErrorKind::kDevice, reason ? reason : file_, ". Run: pip install --upgrade '", package_,
       "'");
}

void await_library_setup() {
  check_cuda(cudaStreamSynchronize(cudaStreamLegacy), "set up a library");
}

}  // namespace nvgpu
