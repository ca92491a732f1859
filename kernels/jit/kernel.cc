#include "kernels/jit/kernel.h"

#include <map>
#include <mutex>
#include <tuple>

#include "headers/flags.h"
#include "kernels/jit/disk_cache.h"
#include "kernels/jit/embedded_headers.h"
#include "kernels/jit/host_compiler.h"
#include "kernels/jit/nvrtc.h"
#include "kernels/primitives/base/cuda_status.h"

namespace nvgpu::jit {
namespace {

int architecture_of(int device) {
  cudaDeviceProp properties;
  check_cuda(cudaGetDeviceProperties(&properties, device), "describe the GPU");
  return 10 * properties.major + properties.minor;
}

Binary compile(const Source& source, int architecture) {
  if (!environment_flag("NVGPU_COMPILE", true)) {
    fail(ErrorKind::kUnsupported, source.kernel,
         " is not in the cache, and NVGPU_COMPILE=0 forbids compiling it");
  }
  Binary binary = kEmulated ? host_compiler::compile(source) : nvrtc::compile(source, architecture);
  ++counts.compiled;
  return binary;
}

const void* load(const Source& source, int device) {
  const int architecture = architecture_of(device);
  const std::string compiler =
      kEmulated ? host_compiler::identity() : nvrtc::identity(architecture);
  const std::string key =
      compiler + '\0' + kHeadersDigest + '\0' + source.kernel + '\0' + source.text;
  const std::string entry = cached_on_disk(key, [&] {
    const Binary binary = compile(source, architecture);
    return binary.symbol + '\0' + binary.code;
  });
  const char* const symbol = entry.c_str();
  // A copy, to align it. The driver may read it when a device first uses the kernel, so it stays.
  const auto& code = *new std::string(entry, entry.find('\0') + 1);

  cudaLibrary_t library;
  cudaKernel_t kernel;
  check_cuda(cudaLibraryLoadData(&library, code.data(), nullptr, nullptr, 0, nullptr, nullptr, 0),
             "load a generated kernel");
  check_cuda(cudaLibraryGetKernel(&kernel, library, symbol), "find a generated kernel");
  ++counts.loaded;
  return kernel;
}

}  // namespace

Counts counts;

const Kernel& Kernel::of(const Source& source, int device) {
  struct Slot {
    std::mutex loading;
    Kernel kernel;
  };
  static std::mutex finding;
  static auto& slots = *new std::map<std::tuple<int, std::string, std::string>, Slot, std::less<>>;

  std::unique_lock lock(finding);
  const auto key = std::tie(device, source.kernel, source.text);
  auto found = slots.find(key);
  if (found == slots.end()) found = slots.try_emplace(key).first;
  Slot& slot = found->second;
  lock.unlock();

  const std::lock_guard loading(slot.loading);
  if (!slot.kernel.handle_) slot.kernel.handle_ = load(source, device);
  return slot.kernel;
}

void Kernel::launch(Context& ctx, const LaunchShape& shape, void** arguments) const {
  void* none = nullptr;
  if (shape.blocks != 0) launch_loaded(ctx, handle_, shape, arguments ? arguments : &none);
}

}  // namespace nvgpu::jit
