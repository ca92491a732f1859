#include "kernels/libraries/shared_library.h"

#include <dlfcn.h>

#include "headers/context.h"
#include "kernels/primitives/base/cuda_status.h"

namespace nvgpu {
namespace {

// cuDNN's handle and the code of its first kernels take about half of this.
constexpr size_t kRoomForLibraries = 256 << 20;

bool is_nearly_full() {
  size_t free = 0, total = 0;
  if (cudaMemGetInfo(&free, &total) == cudaSuccess) return free < kRoomForLibraries;
  return cudaGetLastError(), false;
}

}  // namespace

namespace libraries {

SharedLibrary driver("libcuda.so.1", "paddle-nvgpu");
#if CUDART_VERSION >= 13000
SharedLibrary cublas("libcublas.so.13", "nvidia-cublas<14");
SharedLibrary cublaslt("libcublasLt.so.13", "nvidia-cublas<14");
SharedLibrary cudnn("libcudnn.so.9", "nvidia-cudnn-cu13<10");
SharedLibrary cufft("libcufft.so.12", "nvidia-cufft<13");
SharedLibrary cupti("libcupti.so.13", "nvidia-cuda-cupti<14");
SharedLibrary cusolver("libcusolver.so.12", "nvidia-cusolver<13");
SharedLibrary cusparse("libcusparse.so.12", "nvidia-cusparse<13");
SharedLibrary nccl(kEmulated ? "libemulated_nccl.so" : "libnccl.so.2", "nvidia-nccl-cu13<3");
SharedLibrary nvjpeg("libnvjpeg.so.13", "nvidia-nvjpeg<14");
SharedLibrary nvrtc("libnvrtc.so.13", "nvidia-cuda-nvrtc<14");
#else
SharedLibrary cublas("libcublas.so.12", "nvidia-cublas-cu12");
SharedLibrary cublaslt("libcublasLt.so.12", "nvidia-cublas-cu12");
SharedLibrary cudnn("libcudnn.so.9", "nvidia-cudnn-cu12<10");
SharedLibrary cufft("libcufft.so.11", "nvidia-cufft-cu12");
SharedLibrary cupti("libcupti.so.12", "nvidia-cuda-cupti-cu12");
SharedLibrary cusolver("libcusolver.so.11", "nvidia-cusolver-cu12");
SharedLibrary cusparse("libcusparse.so.12", "nvidia-cusparse-cu12");
SharedLibrary nccl(kEmulated ? "libemulated_nccl.so" : "libnccl.so.2", "nvidia-nccl-cu12<3");
SharedLibrary nvjpeg("libnvjpeg.so.12", "nvidia-nvjpeg-cu12");
SharedLibrary nvrtc("libnvrtc.so.12", "nvidia-cuda-nvrtc-cu12");
#endif

}  // namespace libraries

bool make_room_for_library() {
  if (!is_nearly_full()) return true;
  release_framework_cache();
  return !is_nearly_full();
}

ErrorKind kind_of_library_failure(bool says_out_of_memory) {
  return says_out_of_memory || is_nearly_full() ? ErrorKind::kOutOfMemory : ErrorKind::kDevice;
}

void* SharedLibrary::symbol(const char* name) {
  // The plugin's run path leads to the NVIDIA wheels. A copy that PyTorch has loaded is shared.
  if (!handle_) handle_ = dlopen(file_, RTLD_LAZY | RTLD_LOCAL);
  void* const found = handle_ ? dlsym(handle_, name) : nullptr;
  if (found) return found;
  const char* const reason = dlerror();
  fail(ErrorKind::kDevice, reason ? reason : file_, ". Run: pip install --upgrade '", package_,
       "'");
}

std::string SharedLibrary::path(const char* any_symbol) {
  Dl_info info;
  dladdr(symbol(any_symbol), &info);
  return info.dli_fname;
}

void await_library_setup() {
  check_cuda(cudaStreamSynchronize(cudaStreamLegacy), "set up a library");
}

}  // namespace nvgpu
