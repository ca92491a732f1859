#pragma once

// The streams that Paddle asks for. A stream has a pool of memory, and libraries keep state for it.
// So one that a program has let go of serves as its next, and a stream for each request costs no
// more than one.

struct CUstream_st;

namespace nvgpu {

CUstream_st* take_stream(int device);
void give_stream_back(int device, CUstream_st* stream);

// Our streams ignore CUDA's default stream, so that PyTorch's work there holds none of ours up.
// Kernels written for a CUDA build of Paddle may be launched on it, and count on Paddle's stream to
// keep in order with it. From now on ours do: those that take ops get another handle. Call it with
// the GIL held.
void follow_default_stream();

}  // namespace nvgpu
