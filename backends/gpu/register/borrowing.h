#pragma once

namespace nvgpu {

// Set while a Python function expands tensors only to pass them to one kernel that reads them.
// expand then returns a view. It cannot always, since on the CPU its result may be written to.
inline thread_local bool expand_borrows = false;

// Set while Python calls an op whose kernels, forward and backward, read views. Paddle's autograd
// would save dense copies of its inputs, and `contiguous` then returns the views themselves.
inline thread_local bool contiguous_borrows = false;

}  // namespace nvgpu
