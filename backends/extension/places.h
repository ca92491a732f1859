#pragma once

// Follows the extension's copy of Paddle's place.h, in which GPU has the value of CUSTOM. These
// stand for the functions of Paddle's library that still know the other value.

#include "backends/extension/plugin.h"

namespace phi {

inline Place::Place(AllocationType type, const std::string& name) : Place(type, 0, name) {}
inline Place::Place(paddle::PlaceType type) : Place(static_cast<AllocationType>(type), 0) {}

inline bool is_gpu_place(const Place& place) { return place == GPUPlace(place); }

}  // namespace phi

namespace paddle {

inline GPUPlace DefaultGPUPlace() {
  return GPUPlace(nvgpu::extension::plugin_function<int()>("current_device")());
}

}  // namespace paddle
