#pragma once

namespace nvgpu {

// The form in which a norm leaves its second statistic for the gradient. Paddle's ops differ.
enum class Spread { kVariance, kInverseDeviation };

}  // namespace nvgpu
