#pragma once

#include "headers/loss/transcripts.h"

namespace nvgpu::ops {

// Connectionist temporal classification, of `logits` [frames, sequences, classes].
void ctc_loss(Context& ctx, const View& logits, const Transcripts& transcripts, const View& loss,
              const View& slopes);
// With `frame_counts`, each sequence's gradient is divided by its own.
void ctc_loss_grad(Context& ctx, const View& slopes, const View& dloss,
                   const OptionalView& frame_counts, const View& dlogits);

}  // namespace nvgpu::ops
