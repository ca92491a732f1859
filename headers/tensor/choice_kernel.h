#pragma once

// Random choices among positions.

#include "headers/context.h"
#include "headers/random_stream.h"

namespace nvgpu::ops {

void randperm(Context& ctx, RandomStream random, const View& out);

// Each row of `out` gets int64 positions in its row of `weights`. It waits for the device, to
// refuse weights that are negative, not finite, or too few.
void multinomial(Context& ctx, RandomStream random, const View& weights, bool replacement,
                 const View& out);

// With `hard`, the result is one-hot at its largest element.
void gumbel_softmax(Context& ctx, RandomStream random, const View& x, double temperature, bool hard,
                    int axis, const View& out);

// `sampled` gets the classes that `labels` names, in order, and then random others until there are
// `count`. `remapped` gets each label's position in it.
void class_center_sample(Context& ctx, RandomStream random, const View& labels, int64_t classes,
                         int64_t count, const View& remapped, const LateOutput& sampled);

}  // namespace nvgpu::ops
