// The calls of CUDA that must follow the launches in the queue. The linker's --wrap puts these in
// their place throughout the plugin, so that no caller can forget.

#include <cuda_runtime_api.h>

#include <tuple>

#include "kernels/primitives/base/launch_queue.h"

namespace nvgpu {
namespace {

template <auto call>
struct After;

template <class... Parameters, cudaError_t (*call)(Parameters...)>
struct After<call> {
  static cudaError_t all(Parameters... arguments) {
    launch_queue::flush();
    return call(arguments...);
  }

  // Or a loader's copy on its own stream would wait for the training's launches.
  static cudaError_t stream(Parameters... arguments) {
    launch_queue::flush(std::get<cudaStream_t>(std::tuple(arguments...)));
    return call(arguments...);
  }
};

}  // namespace
}  // namespace nvgpu

// An indirect function gives a template's instance the C name that the linker wants.
#define WRAP(name, form)                                                                          \
  extern "C" decltype(name) __real_##name;                                                        \
  extern "C" decltype(&name) nvgpu_ordered_##name() { return nvgpu::After<__real_##name>::form; } \
  extern "C" decltype(name) __wrap_##name __attribute__((ifunc("nvgpu_ordered_" #name)));
#define AFTER_ALL(name) WRAP(name, all)
#define AFTER_STREAM(name) WRAP(name, stream)

AFTER_ALL(cudaDeviceSynchronize)
AFTER_ALL(cudaFree)
AFTER_ALL(cudaFreeHost)
AFTER_ALL(cudaHostUnregister)
AFTER_ALL(cudaIpcCloseMemHandle)
AFTER_ALL(cudaStreamBeginCapture)
AFTER_STREAM(cudaEventRecord)
AFTER_STREAM(cudaGraphLaunch)
AFTER_STREAM(cudaLaunchHostFunc)
AFTER_STREAM(cudaMemcpyAsync)
AFTER_STREAM(cudaMemsetAsync)
AFTER_STREAM(cudaStreamQuery)
AFTER_STREAM(cudaStreamSynchronize)
AFTER_STREAM(cudaStreamWaitEvent)
