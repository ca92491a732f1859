#pragma once

// This folder is compiled into users' CUDA extensions. An extension is linked to no part of the
// plugin, so that it outlasts an upgrade. The plugin finds these two when Paddle loads it.

#include <stdexcept>
#include <string>

extern "C" {
__attribute__((weak, visibility("default"))) void* (*nvgpu_plugin_function)(const char* name);
#ifdef NVGPU_EMULATED_EXTENSION
__attribute__((weak, visibility("default"))) bool nvgpu_is_emulated = true;
#else
__attribute__((weak, visibility("default"))) bool nvgpu_is_emulated = false;
#endif
}

namespace nvgpu::extension {

constexpr const char* kDeviceType = "nvgpu";

// backends/gpu/bindings/extensions.cc has the names.
template <class Function>
Function* plugin_function(const char* name) {
  void* const found = nvgpu_plugin_function ? nvgpu_plugin_function(name) : nullptr;
  if (found) return reinterpret_cast<Function*>(found);
  throw std::runtime_error(std::string("this extension needs ") + name +
                           " from paddle-nvgpu, whose fix cuda_extensions has not loaded it");
}

template <class Stream>
Stream current_stream(int device) {
  static auto* const function = plugin_function<Stream(int)>("current_stream");
  return function(device);
}

}  // namespace nvgpu::extension
