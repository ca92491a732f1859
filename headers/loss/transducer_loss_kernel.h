#pragma once

#include "headers/loss/transcripts.h"

namespace nvgpu::ops {

// The RNN transducer, of `log_probs` [sequences, frames, labels + 1, classes]. FastEmit multiplies
// the slopes of emitted labels by 1 + fast_emit, and leaves the loss alone.
void transducer_loss(Context& ctx, const View& log_probs, const Transcripts& transcripts,
                     double fast_emit, const View& loss, const View& slopes);
void transducer_loss_grad(Context& ctx, const View& slopes, const View& dloss,
                          const View& dlog_probs);

}  // namespace nvgpu::ops
