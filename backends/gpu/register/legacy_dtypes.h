#pragma once

// Our kernels give an output the dtype that Paddle inferred for it, while Paddle's own choose it
// themselves. So the operators from before Paddle 3, which `.pdmodel` files and `_legacy_C_ops`
// still run, get away with inferring none, which leaves float32, or with that of an index or mask.

namespace nvgpu {

// Makes the kernels behind those operators correct the dtype first. They must be registered by now.
void correct_legacy_dtypes();

}  // namespace nvgpu
