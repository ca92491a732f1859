#pragma once

// Batch, instance and group normalisation of tensors indexed [batch, channel, positions...].

#include "headers/context.h"
#include "headers/nn/spread.h"

namespace nvgpu {

struct ChannelNorm {
  // Neighbouring channels in one group share their statistics.
  int64_t groups;
  // Whether each sample has statistics of its own.
  bool per_sample;
  double epsilon;
  OptionalView scale, bias;
};

// What the forward pass leaves for the backward one: dense, one value per group (and sample), in
// the compute type.
struct SavedStatistics {
  View mean, spread;
  Spread kind;
};

struct RunningStatistics {
  View mean, variance;
  double momentum;
  // Frozen statistics stand in for those of the batch. Others are moved towards them, in place.
  bool frozen;
};

namespace ops {

// Without `out` it only finds the statistics.
void channel_norm(Context& ctx, const View& x, const ChannelNorm& norm,
                  const std::optional<RunningStatistics>& running, const SavedStatistics& saved,
                  const OptionalView& out);

void channel_norm_grad(Context& ctx, const View& x, const View& dout, const ChannelNorm& norm,
                       const SavedStatistics& saved, bool frozen, const OptionalView& dx,
                       const OptionalView& dscale, const OptionalView& dbias);

// The gradients that flow back into the three results of channel_norm_grad.
struct IncomingGradients {
  OptionalView ddx, ddscale, ddbias;
};

// For groups of one channel, saved as inverse deviations.
void channel_norm_double_grad(Context& ctx, const View& x, const View& dout,
                              const ChannelNorm& norm, const SavedStatistics& saved, bool frozen,
                              const IncomingGradients& incoming, const OptionalView& dx,
                              const OptionalView& dscale, const OptionalView& ddout);

}  // namespace ops
}  // namespace nvgpu
