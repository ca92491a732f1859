#pragma once

namespace nvgpu {

// Set while this thread runs a predictor of paddle.inference.
inline thread_local bool in_predictor = false;

}  // namespace nvgpu
