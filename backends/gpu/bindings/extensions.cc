// The plugin's side of backends/extension/plugin.h.

#include <dlfcn.h>

#include <map>
#include <string_view>

#include "backends/gpu/bindings/bindings.h"
#include "backends/gpu/runtime/devices.h"
#include "backends/gpu/runtime/stream_supply.h"
#include "backends/gpu/runtime/thread_streams.h"
#include "headers/context.h"

namespace nvgpu {
namespace {

#define NAMED(function) {#function, reinterpret_cast<void*>(&function)}

// Extensions that users have built call these, so a name keeps its meaning. One for a GPU has a
// CUDA runtime of its own, and needs only the first two.
void* plugin_function(const char* name) {
  static const std::map<std::string_view, void*> functions{NAMED(current_device),
                                                           NAMED(current_stream),
                                                           NAMED(cudaDeviceSynchronize),
                                                           NAMED(cudaFree),
                                                           NAMED(cudaGetDevice),
                                                           NAMED(cudaGetDeviceProperties),
                                                           NAMED(cudaGetErrorString),
                                                           NAMED(cudaLaunchKernel),
                                                           NAMED(cudaMalloc),
                                                           NAMED(cudaMemcpyAsync),
                                                           NAMED(cudaMemsetAsync),
                                                           NAMED(cudaSetDevice),
                                                           NAMED(cudaStreamSynchronize)};
  const auto found = functions.find(name);
  return found == functions.end() ? nullptr : found->second;
}

void connect_extension(const std::string& path) {
  void* const library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  const auto* const is_emulated =
      library ? static_cast<bool*>(dlsym(library, "nvgpu_is_emulated")) : nullptr;
  if (!is_emulated) return;
  const auto name = [](bool emulated) { return emulated ? "the emulator" : "a GPU"; };
  require(*is_emulated == kEmulated, path, " was built for ", name(*is_emulated),
          ", but this process runs on ", name(kEmulated));
  follow_default_stream();
  *static_cast<decltype(&plugin_function)*>(dlsym(library, "nvgpu_plugin_function")) =
      plugin_function;
}

const Bindings bindings([](pybind11::module_& module) {
  module.def("connect_extension", connect_extension,
             "For a library that Paddle has loaded. One without CUDA in it is left alone.");
});

}  // namespace
}  // namespace nvgpu
