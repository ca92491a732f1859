#pragma once

// Sends and receives that start together. Two ranks that both send first would otherwise wait for
// each other. An NCCL group alone will not do, since Paddle may create the communicator inside it.

#include <cuda_runtime_api.h>

#include <functional>

namespace nvgpu {

void begin_transfer_batch();

// Starts the transfers. Paddle's tasks were marked as done before that, so `consumer` is made to
// wait in their place.
void end_transfer_batch(int device, cudaStream_t consumer);

// Runs a transfer that uses `stream`, or keeps it until this thread's batch ends.
void run_or_batch(cudaStream_t stream, std::function<void()> transfer);

}  // namespace nvgpu
