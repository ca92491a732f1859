#pragma once

// Losses that sum over every alignment of a label sequence with a longer sequence of frames.
// Each also writes `slopes`, the gradient of every sequence's loss, which has the input's shape.
// A sequence that has no alignment, for want of frames, has loss 0 and slopes 0.

#include "headers/context.h"

namespace nvgpu::ops {

// All three are integers. `labels` is [sequences, longest].
struct Transcripts {
  View labels, frame_counts, label_counts;
  int64_t blank;
};

// Connectionist temporal classification, of `logits` [frames, sequences, classes].
void ctc_loss(Context& ctx, const View& logits, const Transcripts& transcripts, const View& loss,
              const View& slopes);
// With `frame_counts`, each sequence's gradient is divided by its own.
void ctc_loss_grad(Context& ctx, const View& slopes, const View& dloss,
                   const OptionalView& frame_counts, const View& dlogits);

// The RNN transducer, of `log_probs` [sequences, frames, labels + 1, classes]. FastEmit multiplies
// the slopes of emitted labels by 1 + fast_emit, and leaves the loss alone.
void transducer_loss(Context& ctx, const View& log_probs, const Transcripts& transcripts,
                     double fast_emit, const View& loss, const View& slopes);
void transducer_loss_grad(Context& ctx, const View& slopes, const View& dloss,
                          const View& dlog_probs);

}  // namespace nvgpu::ops
