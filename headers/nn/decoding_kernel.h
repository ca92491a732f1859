#pragma once

// Finding and scoring sequences of labels. All tensors are dense.

#include "headers/context.h"

namespace nvgpu::ops {

// Follows each beam's `parents` back from the last step. All are [steps, batch, beams].
void gather_tree(Context& ctx, const View& ids, const View& parents, const View& out);

// The best tags for `emissions` of [batch, steps, tags], with zeros after each sequence's end. With
// `has_end_tags`, the last row of `transitions` scores the first tag, and the row before it the
// final one. The paths are as long as the longest sequence, so this waits for the device.
void viterbi_decode(Context& ctx, const View& emissions, const View& transitions,
                    const View& lengths, bool has_end_tags, const View& scores,
                    const LateOutput& paths);

// Rows of a matrix, padded on the right.
struct Sequences {
  View tokens, lengths;
};

// Levenshtein's distance between each pair; if `normalized`, divided by the reference's length.
// It waits for the device, to check the lengths.
void edit_distance(Context& ctx, const Sequences& hypotheses, const Sequences& references,
                   bool normalized, const View& out);

}  // namespace nvgpu::ops
