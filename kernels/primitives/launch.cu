#include <cstring>
#include <memory>
#include <unordered_map>
#include <vector>

#include "kernels/primitives/base/cards.h"
#include "kernels/primitives/base/launch_queue.h"
#include "kernels/primitives/base/recording.h"
#include "kernels/primitives/launch.cuh"

#ifndef NVGPU_EMULATOR
#include <cuda.h>
#endif

namespace nvgpu {
namespace {

void prepare(const void* kernel, const LaunchShape& shape) {
  if (shape.blocks > INT32_MAX) {
    fail(ErrorKind::kUnsupported, "the tensor needs ", shape.blocks, " blocks; CUDA allows ",
         INT32_MAX);
  }
  if (shape.shared_bytes > kMaxSharedBytes) {
    if (imitated_card() && shape.shared_bytes > imitated_card()->shared_bytes) {
      throw_cuda_error(cudaErrorInvalidValue, "reserve shared memory");
    }
    check_cuda(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                    static_cast<int>(shape.shared_bytes)),
               "reserve shared memory");
  }
}

void launch_by_runtime(cudaStream_t stream, const void* kernel, const LaunchShape& shape,
                       void** arguments) {
  check_cuda(cudaLaunchKernel(kernel, grid_of(shape), block_of(shape), arguments,
                              shape.shared_bytes, stream),
             "launch a kernel");
}

// A copy of a launch's arguments, which outlives the caller's.
class KeptArguments {
 public:
  KeptArguments(void* const* arguments, const size_t* sizes) : sizes_(sizes) {
    size_t words = 0;
    for (const size_t* size = sizes; *size; ++size) words += words_for(*size);
    words_.resize(words);
    for_each([&](int i, void* kept) { memcpy(kept, arguments[i], sizes[i]); });
  }

  std::vector<void*> pointers() {
    std::vector<void*> all;
    for_each([&](int, void* kept) { all.push_back(kept); });
    return all;
  }

 private:
  using Word = std::max_align_t;
  static size_t words_for(size_t bytes) { return (bytes + sizeof(Word) - 1) / sizeof(Word); }

  template <class Visit>
  void for_each(Visit visit) {
    Word* kept = words_.data();
    for (int i = 0; sizes_[i]; kept += words_for(sizes_[i++])) visit(i, kept);
  }

  const size_t* sizes_;
  std::vector<Word> words_;
};

struct DriverFunction {
  const void* function;  // null if the runtime does not know the kernel
  bool has_run;
};

#ifdef NVGPU_EMULATOR
DriverFunction& driver_function(Context&, const void*) {
  thread_local DriverFunction none{nullptr, true};
  return none;
}
bool try_driver_launch(cudaStream_t, const void*, const LaunchShape&, void**) { return false; }
bool try_early_launch(cudaStream_t, const void*, const LaunchShape&, void**) { return false; }
#else
DriverFunction& driver_function(Context& ctx, const void* kernel) {
  thread_local std::vector<std::unordered_map<const void*, DriverFunction> > by_device;
  if (ctx.device >= static_cast<int>(by_device.size())) by_device.resize(ctx.device + 1);
  DriverFunction& known = by_device[ctx.device][kernel];
  cudaFunction_t function;
  if (!known.function && cudaGetFuncBySymbol(&function, kernel) == cudaSuccess) {
    known.function = function;
  }
  return known;
}

// Saves the runtime's own lookups, which are a twentieth of a launch's host time.
bool try_driver_launch(cudaStream_t stream, const void* function, const LaunchShape& shape,
                       void** arguments) {
  static const auto launch_function = [] {
    constexpr unsigned kOldestDriver = 12000;
    void* found = nullptr;
    cudaGetDriverEntryPointByVersion("cuLaunchKernel", &found, kOldestDriver, cudaEnableDefault);
    return reinterpret_cast<decltype(&cuLaunchKernel)>(found);
  }();
  return launch_function && function &&
         launch_function(static_cast<CUfunction>(const_cast<void*>(function)),
                         static_cast<unsigned>(shape.blocks), shape.blocks_y, shape.blocks_z,
                         shape.threads, shape.threads_y, shape.threads_z,
                         static_cast<unsigned>(shape.shared_bytes), stream, arguments,
                         nullptr) == CUDA_SUCCESS;
}

bool try_early_launch(cudaStream_t stream, const void* kernel, const LaunchShape& shape,
                      void** arguments) {
  if (!shape.starts_early) return false;
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{grid_of(shape), block_of(shape), shape.shared_bytes,
                                  stream,         &early,          1};
  check_cuda(cudaLaunchKernelExC(&config, kernel, arguments), "launch a kernel");
  return true;
}
#endif

void launch_now(cudaStream_t stream, const void* kernel, const void* function,
                const LaunchShape& shape, void** arguments) {
  prepare(kernel, shape);
  if (!try_driver_launch(stream, function, shape, arguments)) {
    launch_by_runtime(stream, kernel, shape, arguments);
  }
}

std::function<void()> launch_for_later(cudaStream_t stream, const void* kernel,
                                       const void* function, const LaunchShape& shape,
                                       [[maybe_unused]] void** arguments,
                                       [[maybe_unused]] const size_t* sizes) {
#ifdef NVGPU_EMULATOR  // whose kernels come bound to their arguments
  const auto bound = *static_cast<const emulator::Kernel*>(kernel);
  void* const body = const_cast<void*>(bound.body());
  const std::shared_ptr<size_t[]> size(new size_t[2]{bound.size(), 0});
  return [=, size = size, kept = KeptArguments(&body, size.get())]() mutable {
    const emulator::Kernel copy = bound.with_body(kept.pointers()[0]);
    launch_now(stream, &copy, function, shape, nullptr);
  };
#else
  return [=, kept = KeptArguments(arguments, sizes)]() mutable {
    launch_now(stream, kernel, function, shape, kept.pointers().data());
  };
#endif
}

// A larger launch may be refused, and its op should be the one to say so.
bool is_usual(const LaunchShape& shape) {
  return shape.blocks <= INT32_MAX && shape.shared_bytes <= kMaxSharedBytes;
}

}  // namespace

#ifdef NVGPU_EMULATOR
const bool kEmulated = true;
#else
const bool kEmulated = false;
#endif

void launch_untyped(Context& ctx, const void* kernel, const LaunchShape& shape, void** arguments,
                    const size_t* sizes) {
  DriverFunction& known = driver_function(ctx, kernel);
  if (known.has_run && is_usual(shape) && launch_queue::takes(ctx)) {
    launch_queue::push(
        ctx, launch_for_later(ctx.stream, kernel, known.function, shape, arguments, sizes));
  } else {
    launch_queue::flush(ctx.stream);
    launch_now(ctx.stream, kernel, known.function, shape, arguments);
    known.has_run = true;
  }
  ++launch_count;
  Recording::add_kernel(ctx, kernel, shape, arguments);
}

void launch_loaded(Context& ctx, const void* kernel, const LaunchShape& shape, void** arguments) {
  launch_queue::flush(ctx.stream);
  prepare(kernel, shape);
  if (!try_early_launch(ctx.stream, kernel, shape, arguments) &&
      !try_driver_launch(ctx.stream, kernel, shape, arguments)) {
    launch_by_runtime(ctx.stream, kernel, shape, arguments);
  }
  ++launch_count;
  Recording::add_kernel(ctx, kernel, shape, arguments);
}

}  // namespace nvgpu
