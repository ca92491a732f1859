#pragma once

namespace nvgpu {

// While set, this thread's sums over ranks are means, which Paddle has no way to ask a plugin for.
void take_sums_as_means(bool wanted);

}  // namespace nvgpu
