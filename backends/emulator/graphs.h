#pragma once

// CUDA graphs: a captured stream keeps its work in a list, which each replay runs in order. Of
// nodes that need not wait for each other the last to be added runs first, so a missing edge shows.

#include <cuda_runtime_api.h>

#include <functional>

namespace nvgpu::emulator {

bool is_captured(cudaStream_t stream);

// Runs `work` now, or in each replay if the stream is being captured.
cudaError_t submit(cudaStream_t stream, std::function<void()> work);

cudaGraphNode_t add_node(cudaGraph_t graph, const cudaGraphNode_t* earlier, size_t count,
                         std::function<void()> work);

// As on a GPU, waiting for a captured stream fails and spoils the capture.
cudaError_t wait_for(cudaStream_t stream);

}  // namespace nvgpu::emulator
