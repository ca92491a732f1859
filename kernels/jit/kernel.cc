#include "kernels/jit/kernel.h"

#include <map>
#include <tuple>

#include "headers/flags.h"
#include "kernels/jit/disk_cache.h"
#include "kernels/jit/embedded_headers.h"
#include "kernels/jit/host_compiler.h"
#include "kernels/jit/nvrtc.h"
#include "kernels/primitives/base/architecture.h"
#include "kernels/primitives/base/cuda_status.h"
#include "kernels/primitives/base/slow_path.h"

namespace nvgpu::jit {
namespace {

// The first that lets a kernel start before the last has ended.
constexpr int kEarlyStartArchitecture = 90;

bool may_compile() { return environment_flag("NVGPU_COMPILE", true); }

std::string key_of(const Source& source, int architecture) {
  const std::string compiler =
      kEmulated ? host_compiler::identity() : nvrtc::identity(architecture);
  return compiler + '\0' + kHeadersDigest + '\0' + source.kernel + '\0' + source.text;
}

std::string find_or_compile(const Source& source, int architecture) {
  return cached_on_disk(key_of(source, architecture), [&] {
    if (!may_compile()) {
      fail(ErrorKind::kUnsupported, source.kernel,
           " is not in the cache, and NVGPU_COMPILE=0 forbids compiling it");
    }
    const Binary binary =
        kEmulated ? host_compiler::compile(source) : nvrtc::compile(source, architecture);
    ++counts.compiled;
    return binary.symbol + '\0' + binary.code;
  });
}

void report_failure(const char* cause) {
  warn_once("some ops run unfused", describe("a kernel did not compile: ", cause));
}

}  // namespace

Counts counts;

Kernel::Kernel(const Source& source, int device)
    : source_(source), architecture_(true_architecture_of(device)) {}

const Kernel& Kernel::later(const Source& source, int device) {
  static std::mutex mutex;
  static auto& all = *new std::map<std::tuple<int, std::string, std::string>, Kernel, std::less<>>;
  const std::lock_guard lock(mutex);
  const auto key = std::tie(device, source.kernel, source.text);
  const auto found = all.find(key);
  return (found != all.end() ? found : all.try_emplace(key, source, device).first)->second;
}

const Kernel& Kernel::of(const Source& source, int device) {
  const Kernel& kernel = later(source, device);
  const std::lock_guard lock(kernel.mutex_);
  if (kernel.compiled_.empty()) kernel.compiled_ = find_or_compile(source, kernel.architecture_);
  kernel.load();
  return kernel;
}

bool Kernel::request(background::Need need, bool must_wait) const {
  const bool waits = must_wait || !environment_flag("NVGPU_COMPILE_IN_BACKGROUND", true);
  if (waits && need == background::Need::kLater) return false;
  std::unique_lock lock(mutex_, std::defer_lock);
  if (waits) {
    lock.lock();
  } else if (!lock.try_lock()) {
    submit(need);
    return false;
  }
  if (compiled_.empty() && !has_failed_) {
    try {
      if (waits && may_compile()) {
        compiled_ = find_or_compile(source_, architecture_);
      } else if (!is_requested_[0] && !is_requested_[1]) {
        compiled_ = found_on_disk(key_of(source_, architecture_)).value_or("");
      }
    } catch (const Error& error) {
      has_failed_ = true;
      report_failure(error.what());
    }
  }
  if (!compiled_.empty()) return load(), true;
  submit(need);
  return false;
}

void Kernel::submit(background::Need need) const {
  auto& is_requested = is_requested_[need == background::Need::kNow];
  if (is_requested.exchange(true) || !may_compile()) return;
  background::submit(need, [this] { compile_in_background(); });
}

void Kernel::compile_in_background() const {
  const std::lock_guard lock(mutex_);
  if (!compiled_.empty() || has_failed_) return;
  try {
    compiled_ = find_or_compile(source_, architecture_);
  } catch (const std::exception& error) {
    has_failed_ = true;
    report_failure(error.what());
  }
}

void Kernel::load() const {
  if (handle_) return;
  // A copy, to align it. The driver may read it when a device first uses the kernel, so it stays.
  const auto& code = *new std::string(compiled_, compiled_.find('\0') + 1);
  cudaLibrary_t library;
  cudaKernel_t kernel;
  check_cuda(cudaLibraryLoadData(&library, code.data(), nullptr, nullptr, 0, nullptr, nullptr, 0),
             "load a generated kernel");
  check_cuda(cudaLibraryGetKernel(&kernel, library, compiled_.c_str()), "find a generated kernel");
  ++counts.loaded;
  handle_ = kernel;
}

void Kernel::launch(Context& ctx, LaunchShape shape, void** arguments) const {
  void* none = nullptr;
  shape.starts_early &= architecture_ >= kEarlyStartArchitecture;
  if (shape.blocks != 0) launch_loaded(ctx, handle_, shape, arguments ? arguments : &none);
}

}  // namespace nvgpu::jit
