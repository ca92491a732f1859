// Paddle's CUDAGraph: capturing a stream's work, and replaying it.

#include <utility>

#include "backends/gpu/paddle_internals/hidden_order.h"
#include "backends/gpu/runtime/callbacks.h"
#include "kernels/primitives/base/capture.h"
#include "paddle/phi/api/include/context_pool.h"
#include "paddle/phi/backends/context_pool.h"
#include "paddle/phi/core/memory/allocation/allocator_facade.h"

namespace nvgpu {
namespace {

// Paddle's handles for a graph and for its executable form both point to this.
struct Graph {
  explicit Graph(cudaStream_t stream) : capture(stream) {}
  ~Graph() {
    if (executable) cudaGraphExecDestroy(executable);
    if (nodes) cudaGraphDestroy(nodes);
  }

  Capture capture;
  cudaGraph_t nodes = nullptr;
  cudaGraphExec_t executable = nullptr;
  // After an exception from capture_end, Paddle would think for ever that it was capturing. So a
  // failure waits here for the replay.
  cudaError_t status = cudaSuccess;
};

template <class Handle>
Graph& graph_at(Handle handle) {
  return *reinterpret_cast<Graph*>(handle);
}

const phi::Allocator* graph_pool(int device) {
  struct GraphPool final : phi::Allocator {
    AllocationPtr Allocate(size_t size) override {
      return paddle::memory::allocation::AllocatorFacade::Instance().Alloc(place, size);
    }
    phi::Place place;
  };
  static GraphPool pool;
  pool.place = phi::CustomPlace(kDeviceType, device);
  return &pool;
}

// Paddle gives the graph's pool to the calling thread's context alone, but its copies use the
// shared one even in a thread that has its own.
void give_pool_to_shared_context(int device) {
  const phi::CustomPlace place(kDeviceType, device);
  auto* const shared = paddle::experimental::DeviceContextPool::Instance().GetMutable(place);
  shared->SetCUDAGraphAllocator(graph_pool(device));
}

phi::DeviceContext& context_of(C_Device device) {
  return *phi::DeviceContextPool::Instance().Get(phi::CustomPlace(kDeviceType, device->id));
}

Graph* unfinished = nullptr;
// Setting a stream during a capture leaves the context with the graph's pool, which will be freed.
const phi::Allocator* allocator_before_capture = nullptr;

// The stricter modes forbid cudaMalloc, which Paddle's allocator and NVIDIA's libraries call
// without asking. capture_guards.cc refuses what would really be unsafe.
void begin_capture(C_Device device, C_Stream stream, C_StreamCaptureMode) {
  const DeviceScope scope(device->id);
  hidden_order::settle_all();
  check_cuda(cudaStreamBeginCapture(cuda_stream(stream), cudaStreamCaptureModeRelaxed),
             "begin a capture");
  unfinished = new Graph(cuda_stream(stream));
  allocator_before_capture = &context_of(device).GetAllocator();
  give_pool_to_shared_context(device->id);
}

// Paddle has taken the pool from the context by now.
void settle_inside_graph(C_Device device) {
  context_of(device).SetCUDAGraphAllocator(graph_pool(device->id));
  try {
    hidden_order::settle_all();
  } catch (const Error& error) {
    unfinished->status = error.kind == ErrorKind::kDevice ? cudaErrorStreamCaptureInvalidated
                                                          : cudaErrorMemoryAllocation;
  }
  context_of(device).SetCUDAGraphAllocator(nullptr);
}

void end_capture(C_Device device, C_Stream stream, C_CudaGraph* handle) {
  const DeviceScope scope(device->id);
  settle_inside_graph(device);
  Graph& graph = *std::exchange(unfinished, nullptr);
  graph.capture.end();
  context_of(device).SetAllocator(allocator_before_capture);
  const cudaError_t ended = cudaStreamEndCapture(cuda_stream(stream), &graph.nodes);
  if (ended != cudaSuccess) graph.status = ended;
  if (graph.status == cudaSuccess) {
    graph.status = cudaGraphInstantiate(&graph.executable, graph.nodes, 0);
  }
  cudaGetLastError();
  *handle = reinterpret_cast<C_CudaGraph>(&graph);
}

void get_capture_status(C_Device, C_Stream stream, C_StreamCaptureStatus* status,
                        unsigned long long*, C_CudaGraph*, C_CudaGraphNode*, void**, size_t*) {
  const bool is_active = Capture::of(cuda_stream(stream));
  *status = is_active ? C_StreamCaptureStatusActive : C_StreamCaptureStatusNone;
}

// Paddle asks only so that it can drop an empty graph, and must not drop a failed one.
void count_nodes(C_CudaGraph handle, C_CudaGraphNode*, size_t* count) {
  const Graph& graph = graph_at(handle);
  *count = 1;
  if (graph.status == cudaSuccess) cudaGraphGetNodes(graph.nodes, nullptr, count);
}

void instantiate(C_GraphExec* executable, C_CudaGraph* handle, void**, char*, size_t) {
  *executable = reinterpret_cast<C_GraphExec>(*handle);
}

void replay(C_Device device, C_GraphExec handle, C_Stream stream) {
  const Graph& graph = graph_at(handle);
  check_cuda(graph.status, "capture this graph");
  refuse_capture(cuda_stream(stream), "it replays another");
  const DeviceScope scope(device->id);
  graph.capture.advance_generators(cuda_stream(stream));
  check_cuda(cudaGraphLaunch(graph.executable, cuda_stream(stream)), "replay a graph");
}

void print(C_CudaGraph handle, const char* path, unsigned flags) {
  check_cuda(graph_at(handle).status, "capture this graph");
  check_cuda(cudaGraphDebugDotPrint(graph_at(handle).nodes, path, flags), "print a graph");
}

void destroy(C_CudaGraph handle) { delete &graph_at(handle); }
void destroy_executable(C_GraphExec) {}
void list_no_hooks(C_CudaGraph, C_GraphHookManager* hooks) { *hooks = {}; }
void keep_mode(C_StreamCaptureMode*) {}

// Paddle insists on these before a capture, and never uses them: our kernels have their own.
template <class Handle, class... Rest>
void create_placeholder(C_Device, Handle* handle, Rest...) {
  static char placeholder;
  *handle = reinterpret_cast<Handle>(&placeholder);
}
template <class Handle>
void destroy_placeholder(C_Device, Handle) {}

}  // namespace

void add_graph_callbacks(C_DeviceInterface& interface) {
  interface.cuda_stream_begin_capture = callback<begin_capture>;
  interface.cuda_stream_end_captrue = callback<end_capture>;
  interface.cuda_stream_capture_info = callback<get_capture_status>;
  interface.cuda_thread_exchange_stream_capthure_mode = callback<keep_mode>;
  interface.cuda_graph_get_nodes = callback<count_nodes>;
  interface.get_parameter_setter_for_exec_graph = callback<list_no_hooks>;
  interface.cuda_graph_instantiate = callback<instantiate>;
  interface.cuda_graph_launch = callback<replay>;
  interface.cuda_graph_debug_dot_print = callback<print>;
  interface.cuda_graph_destroy = callback<destroy>;
  interface.cuda_graph_exec_destroy = callback<destroy_executable>;
  interface.init_blas_handle = callback<create_placeholder<C_BLASHandle, C_Stream>>;
  interface.init_blaslt_handle = callback<create_placeholder<C_BLASLtHandle>>;
  interface.destroy_blas_handle = callback<destroy_placeholder<C_BLASHandle>>;
  interface.destroy_blaslt_handle = callback<destroy_placeholder<C_BLASLtHandle>>;
}

}  // namespace nvgpu
