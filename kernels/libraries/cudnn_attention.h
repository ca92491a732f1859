#pragma once

// cuDNN's attention graphs. Their source alone includes cuDNN's front end, which is slow to
// compile.

#include <array>
#include <atomic>

#include "headers/context.h"

namespace nvgpu::cudnn {

// All have four axes, which for most are [batch, heads, length, width].
enum AttentionTensor {
  kQ,
  kK,
  kV,
  kOut,
  kStats,
  kBias,        // optional
  kQueryCount,  // optional, with the next: how much of each batch entry is not padding
  kKeyCount,
  kDOut,  // this one and the rest make it a backward pass
  kDQ,
  kDK,
  kDV,
  kAttentionTensors
};

struct AttentionCall {
  std::array<OptionalView, kAttentionTensors> tensors;
  bool causal, deterministic;
  float scale;
};

// Builds the plan, which is slow the first time. It does not look at the tensors' data.
bool supports(Context& ctx, const AttentionCall& call);
bool try_run(Context& ctx, const AttentionCall& call);

// Lets tests see which path ran.
struct AttentionCounts {
  std::atomic<int64_t> plans{0}, runs{0};
};
inline AttentionCounts attention_counts;

}  // namespace nvgpu::cudnn
