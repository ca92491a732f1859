#include "backends/emulator/graphs.h"

#include <atomic>
#include <memory>
#include <vector>

#if CUDART_VERSION < 13000
#define cudaGraphAddDependencies cudaGraphAddDependencies_v2
#endif

struct CUgraph_st {
  std::vector<std::function<void()>> nodes;
  bool is_spoilt = false;
};
struct CUgraphExec_st : CUgraph_st {};

namespace {
std::atomic<cudaStream_t> captured_stream{nullptr};
std::unique_ptr<CUgraph_st> unfinished;
}  // namespace

namespace nvgpu::emulator {

bool is_captured(cudaStream_t stream) { return stream && stream == captured_stream; }

cudaError_t submit(cudaStream_t stream, std::function<void()> work) {
  is_captured(stream) ? unfinished->nodes.push_back(std::move(work)) : work();
  return cudaSuccess;
}

void append(cudaGraph_t graph, std::function<void()> work) {
  graph->nodes.push_back(std::move(work));
}

cudaError_t wait_for(cudaStream_t stream) {
  if (!is_captured(stream)) return cudaSuccess;
  unfinished->is_spoilt = true;
  return cudaErrorStreamCaptureUnsupported;
}

}  // namespace nvgpu::emulator

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) {
  if (captured_stream) return cudaErrorIllegalState;
  unfinished = std::make_unique<CUgraph_st>();
  captured_stream = stream;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  if (!nvgpu::emulator::is_captured(stream)) return cudaErrorIllegalState;
  captured_stream = nullptr;
  *graph = unfinished->is_spoilt ? nullptr : unfinished.release();
  return *graph ? cudaSuccess : cudaErrorStreamCaptureInvalidated;
}

cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned) {
  return *graph = new CUgraph_st, cudaSuccess;
}

// Nodes run in the order in which they were added.
cudaError_t cudaGraphAddDependencies(cudaGraph_t, const cudaGraphNode_t*, const cudaGraphNode_t*,
                                     const cudaGraphEdgeData*, size_t) {
  return cudaSuccess;
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t*, size_t* count) {
  return *count = graph->nodes.size(), cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                 unsigned long long) {
  return *executable = new CUgraphExec_st{*graph}, cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  for (const auto& node : executable->nodes) nvgpu::emulator::submit(stream, node);
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return delete graph, cudaSuccess; }
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return delete executable, cudaSuccess;
}
cudaError_t cudaGraphDebugDotPrint(cudaGraph_t, const char*, unsigned) {
  return cudaErrorNotSupported;
}
