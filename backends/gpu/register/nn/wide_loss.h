#pragma once

namespace nvgpu {

// Set while autocast wants a float32 cross entropy of bfloat16 logits. The kernel then writes
// its float32 result as it is, and the logits need no float32 copy.
inline thread_local bool loss_is_wide = false;

}  // namespace nvgpu
