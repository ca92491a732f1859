#pragma once

// CTC and the transducer sum over every alignment of a sequence of labels with a sequence of
// frames. Each also writes `slopes`, the gradient of every sequence's loss, which has the input's
// shape. A sequence that has no alignment, for want of frames, has loss 0 and slopes 0.

#include "headers/context.h"

namespace nvgpu::ops {

// All three are integers. `labels` is [sequences, longest].
struct Transcripts {
  View labels, frame_counts, label_counts;
  int64_t blank;
};

}  // namespace nvgpu::ops
