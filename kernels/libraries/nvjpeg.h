#pragma once

#include <string_view>

#include "headers/context.h"

namespace nvgpu::nvjpeg {

// From a file's bytes on the host to uint8 [channels, height, width]. `channels` is 1, 3, or 0 for
// those of the file. It waits for the device.
using Decoder = void(Context& ctx, std::string_view file, int channels, const LateOutput& out);
Decoder decode;

// What the emulator has in the library's place, once Python has loaded it.
inline Decoder* stand_in = nullptr;

}  // namespace nvgpu::nvjpeg
