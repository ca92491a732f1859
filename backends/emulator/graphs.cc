#include "backends/emulator/graphs.h"

#include <atomic>
#include <deque>
#include <memory>
#include <queue>
#include <vector>

#if CUDART_VERSION < 13000
#define cudaGraphAddDependencies cudaGraphAddDependencies_v2
#endif

struct CUgraphNode_st {
  size_t number;
  std::function<void()> work;
  size_t earlier_count = 0;
  std::vector<CUgraphNode_st*> later;
};
struct CUgraph_st {
  std::deque<CUgraphNode_st> nodes;
  bool is_spoilt = false;
};
struct CUgraphExec_st {
  std::vector<std::function<void()>> steps;
};

namespace {
std::atomic<cudaStream_t> captured_stream{nullptr};
std::unique_ptr<CUgraph_st> unfinished;
}  // namespace

namespace nvgpu::emulator {

bool is_captured(cudaStream_t stream) { return stream && stream == captured_stream; }

cudaError_t submit(cudaStream_t stream, std::function<void()> work) {
  if (!is_captured(stream)) return work(), cudaSuccess;
  const cudaGraphNode_t last = unfinished->nodes.empty() ? nullptr : &unfinished->nodes.back();
  add_node(unfinished.get(), &last, last != nullptr, std::move(work));
  return cudaSuccess;
}

cudaGraphNode_t add_node(cudaGraph_t graph, const cudaGraphNode_t* earlier, size_t count,
                         std::function<void()> work) {
  graph->nodes.push_back({graph->nodes.size(), std::move(work), 0, {}});
  const cudaGraphNode_t node = &graph->nodes.back();
  for (size_t i = 0; i < count; ++i)
    cudaGraphAddDependencies(graph, earlier + i, &node, nullptr, 1);
  return node;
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

cudaError_t cudaGraphAddDependencies(cudaGraph_t, const cudaGraphNode_t* from,
                                     const cudaGraphNode_t* to, const cudaGraphEdgeData*,
                                     size_t count) {
  for (size_t i = 0; i < count; ++i) from[i]->later.push_back(to[i]), ++to[i]->earlier_count;
  return cudaSuccess;
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t*, size_t* count) {
  return *count = graph->nodes.size(), cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                 unsigned long long) {
  std::priority_queue<size_t> ready;
  std::vector<size_t> awaited;
  for (const CUgraphNode_st& node : graph->nodes) {
    if (awaited.emplace_back(node.earlier_count) == 0) ready.push(node.number);
  }
  *executable = new CUgraphExec_st;
  while (!ready.empty()) {
    const CUgraphNode_st& node = graph->nodes[ready.top()];
    ready.pop();
    (*executable)->steps.push_back(node.work);
    for (const cudaGraphNode_t next : node.later) {
      if (--awaited[next->number] == 0) ready.push(next->number);
    }
  }
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  for (const auto& step : executable->steps) nvgpu::emulator::submit(stream, step);
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return delete graph, cudaSuccess; }
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return delete executable, cudaSuccess;
}
cudaError_t cudaGraphDebugDotPrint(cudaGraph_t, const char*, unsigned) {
  return cudaErrorNotSupported;
}
