#include <algorithm>
#include <cstring>
#include <mutex>
#include <utility>

#include "kernels/primitives/base/architecture.h"
#include "kernels/primitives/base/recording.h"
#include "kernels/primitives/for_range.cuh"

#if CUDART_VERSION < 13000  // which gave the plain names to the forms that take edges
#define cudaGraphAddDependencies cudaGraphAddDependencies_v2
#undef cudaStreamGetCaptureInfo
#define cudaStreamGetCaptureInfo cudaStreamGetCaptureInfo_v3
#endif

namespace nvgpu {
namespace {

std::shared_mutex& captures = *new std::shared_mutex;

struct WriteBytes {
  static constexpr size_t kMost = 1024;
  char* target;
  char bytes[kMost];

  __device__ void operator()(int64_t i) const { target[i] = bytes[i]; }
};

// True if CUDA did as asked. A recording only saves time, so its failure is not the program's.
bool succeeds(cudaError_t status) {
  if (status == cudaSuccess) return true;
  cudaGetLastError();
  Recording::spoil(describe("CUDA refused it: ", cudaGetErrorString(status)).c_str());
  return false;
}

// Edges that let a kernel start early, and capture into a graph that exists, came together.
bool has_graph_edges() {
  constexpr int kFirstThatDoes = 12030;
  return driver_version() >= kFirstThatDoes;
}

}  // namespace

RecordedGraph::RecordedGraph(cudaGraphExec_t executable, std::vector<std::any> plans)
    : executable_(executable, cudaGraphExecDestroy), plans_(std::move(plans)) {}

void RecordedGraph::launch(Context& ctx) const {
  check_cuda(cudaGraphLaunch(executable_.get(), ctx.stream), "replay a graph");
}

Recording::Recording(const Context& ctx) : stream_(ctx.stream) {
  spoil("it runs another program");
  current_ = this;
  succeeds(cudaGraphCreate(&graph_, 0));
}

Recording::~Recording() {
  if (current_ == this) current_ = nullptr;
  if (graph_) cudaGraphDestroy(graph_);
}

void Recording::spoil(const char* why) {
  if (!current_) return;
  current_->branches_.join_all();  // which lets go of their memory
  std::exchange(current_, nullptr)->why_spoilt_ = why;
}

Recording* Recording::taking(const Context& ctx) {
  if (current_ && current_->stream_ != ctx.stream) spoil("it uses several streams");
  return current_;
}

void Recording::add_kernel(const Context& ctx, const void* kernel, const LaunchShape& shape,
                           void** arguments) {
  Recording* const self = taking(ctx);
  if (!self) return;
  cudaKernelNodeParams launch{};
  launch.func = const_cast<void*>(kernel);
  launch.gridDim = grid_of(shape);
  launch.blockDim = block_of(shape);
  launch.sharedMemBytes = static_cast<unsigned>(shape.shared_bytes);
  launch.kernelParams = arguments;
  const bool starts_early =
      shape.starts_early && self->branches_.tail.is_one_kernel && has_graph_edges();
  const std::vector<cudaGraphNode_t>& last = self->branches_.tail.nodes;
  cudaGraphNode_t node;
  if (!succeeds(cudaGraphAddKernelNode(&node, self->graph_, last.data(),
                                       starts_early ? 0 : last.size(), &launch)))
    return;
  if (starts_early) {
    cudaGraphEdgeData edge{};
    edge.type = cudaGraphDependencyTypeProgrammatic;
    edge.from_port = cudaGraphKernelNodePortProgrammatic;
    if (!succeeds(cudaGraphAddDependencies(self->graph_, last.data(), &node, &edge, 1))) return;
  }
  self->branches_.tail = {{node}, true};
}

void Recording::add_library_call(Context& ctx, [[maybe_unused]] const std::function<void()>& repeat,
                                 std::any plan) {
  ++launch_count;
  Recording* const self = taking(ctx);
  if (!self) return;
  self->plans_.push_back(std::move(plan));
  self->branches_.tail.is_one_kernel = false;
#ifndef NVGPU_EMULATOR  // which calls no library
  cudaStream_t aside;
  if (!succeeds(cudaStreamCreateWithFlags(&aside, cudaStreamNonBlocking))) return;
  const std::unique_ptr<CUstream_st, decltype(&cudaStreamDestroy)> owned(aside, cudaStreamDestroy);
  const std::lock_guard lock(captures);
  constexpr auto kMode = cudaStreamCaptureModeRelaxed;
  std::vector<cudaGraphNode_t>& earlier = self->branches_.tail.nodes;
  if (!succeeds(has_graph_edges()
                    ? cudaStreamBeginCaptureToGraph(aside, self->graph_, earlier.data(), nullptr,
                                                    earlier.size(), kMode)
                    : cudaStreamBeginCapture(aside, kMode)))
    return;
  ctx.stream = aside;
  try {
    repeat();
  } catch (const Error& error) {
    spoil(error.what());
  }
  ctx.stream = self->stream_;

  if (!has_graph_edges()) {
    cudaGraph_t part;
    cudaGraphNode_t node;
    if (!succeeds(cudaStreamEndCapture(aside, &part))) return;
    if (succeeds(
            cudaGraphAddChildGraphNode(&node, self->graph_, earlier.data(), earlier.size(), part)))
      earlier = {node};
    cudaGraphDestroy(part);
    return;
  }
  cudaStreamCaptureStatus status;
  const cudaGraphNode_t* last = nullptr;
  size_t count = 0;
  if (succeeds(
          cudaStreamGetCaptureInfo(aside, &status, nullptr, nullptr, &last, nullptr, &count))) {
    earlier.assign(last, last + count);
  }
  // CUDA destroys a graph whose capture has failed.
  if (!succeeds(cudaStreamEndCapture(aside, &self->graph_))) self->graph_ = nullptr;
#endif
}

std::shared_lock<std::shared_mutex> Recording::hold_off_captures() {
  return std::shared_lock(captures);
}

std::optional<RecordedGraph> Recording::finish() {
  branches_.join_all();
  if (current_ == this && branches_.tail.nodes.empty())
    spoil("it launches nothing from the calling thread");
  cudaGraphExec_t executable;
  if (current_ != this || !succeeds(cudaGraphInstantiate(&executable, graph_, 0))) return {};
  current_ = nullptr;
  return RecordedGraph(executable, std::move(plans_));
}

SideBySide::SideBySide(const Context& ctx, double products, const std::vector<View>& read,
                       const std::vector<View>& written) {
  Recording* const recording = Recording::current();
  constexpr double kMostProductsOfAMultiprocessor = 84e6;
  if (!recording || products > kMostProductsOfAMultiprocessor * ctx.sm_count) return;
  const auto addresses = [](const std::vector<View>& views) {
    std::vector<const void*> all;
    for (const View& view : views) all.push_back(view.data);
    return all;
  };
  if (recording->branches().try_open(addresses(read), addresses(written)))
    open_ = &recording->branches();
}

SideBySide::~SideBySide() {
  if (open_) open_->close();
}

void upload_by_kernels(Context& ctx, void* target, const void* source, size_t size) {
  for (size_t done = 0; done < size; done += WriteBytes::kMost) {
    const size_t count = std::min(size - done, WriteBytes::kMost);
    WriteBytes write{static_cast<char*>(target) + done, {}};
    memcpy(write.bytes, static_cast<const char*>(source) + done, count);
    for_range(ctx, count, write);
  }
}

}  // namespace nvgpu
