#pragma once

#include <string_view>

#include "headers/context.h"

namespace nvgpu::ops {

// From a file's bytes on the host to uint8 [channels, height, width]. `mode` is "unchanged", "gray"
// or "rgb". It waits for the device.
void decode_jpeg(Context& ctx, std::string_view file, std::string_view mode, const LateOutput& out);

}  // namespace nvgpu::ops
