#include "kernels/libraries/cudnn_convolution.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <vector>

#include "headers/flags.h"
#include "kernels/device/sizes.h"
#include "kernels/libraries/cudnn_descriptor.h"
#include "kernels/libraries/plan_cache.h"
#include "kernels/primitives/base/capture.h"
#include "kernels/primitives/base/cuda_status.h"
#include "kernels/primitives/base/recording.h"

namespace nvgpu {
namespace {

using cudnn::Descriptor;

// Room for every layer of a large network at many input sizes. A plan takes up to 200 kB.
constexpr size_t kMaxCachedPlans = 4096;

constexpr const char* kWorkspaceLimit = "FLAGS_conv_workspace_size_limit";
// Without that flag, a plan may have this, and as much again as its tensors take for a padded copy.
constexpr int64_t kWorkspaceAllowance = int64_t{512} << 20;

// An exhaustive search times this many of the best-ranked algorithms, this many times each.
constexpr size_t kSearchedPlans = 16;
constexpr int kTimedRuns = 3;

constexpr int64_t kTensorIds[] = {'x', 'w', 'y'};

struct PassAttributes {
  cudnnBackendDescriptorType_t type;
  cudnnBackendAttributeName_t x, w, y, convolution, alpha, beta;
};

// In the order of ConvPass.
constexpr PassAttributes kPassAttributes[] = {
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
     CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA},
    {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
     CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA}};

struct Problem {
  cudnnHandle_t handle;
  ConvPass pass;
  const ConvOperands& operands;
  const Convolution& how;
  int64_t most_workspace_bytes;

  DType dtype() const { return operands.x.dtype; }
};

struct Plan {
  Descriptor descriptor;
  int64_t workspace_bytes;
};

int64_t workspace_allowance(const ConvOperands& operands) {
  if (std::getenv(kWorkspaceLimit)) return environment_mebibytes(kWorkspaceLimit, 0);
  const auto& [x, w, y] = operands;
  return kWorkspaceAllowance + (x.numel() + w.numel() + y.numel()) * size_of(x.dtype);
}

// It passes through the cache of plans, which therefore remembers nothing of the attempt.
struct NoRoom {
  int64_t bytes;
};

void* workspace_of(Context& ctx, int64_t bytes) {
  try {
    return ctx.scratch_bytes(bytes);
  } catch (const Error&) {
    throw;
  } catch (const std::exception&) {  // the allocator's, whose type is not known here
    throw NoRoom{bytes};
  }
}

Descriptor describe_tensor(const View& view, int64_t id) {
  const cudnnDataType_t type = cudnn::data_type(view.dtype);
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, 1, &type)
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, view.shape)
      .set(CUDNN_ATTR_TENSOR_STRIDES, view.strides)
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, id)
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, kPackBytes)
      .finalize();
}

// cuDNN works out the groups from the channel counts.
Descriptor describe_convolution(const Convolution& how, DType dtype) {
  const cudnnDataType_t type = cudnn::data_type(compute_dtype(dtype));
  const cudnnConvolutionMode_t mode = CUDNN_CROSS_CORRELATION;
  return Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
      .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, 1, &type)
      .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, 1, &mode)
      .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, how.strides.size())
      .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, how.padding)
      .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, how.padding)
      .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, how.dilations)
      .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, how.strides)
      .finalize();
}

std::optional<Descriptor> describe_graph(const Problem& problem) {
  const PassAttributes& names = kPassAttributes[static_cast<int>(problem.pass)];
  Descriptor operation(names.type);
  operation.set(names.x, describe_tensor(problem.operands.x, kTensorIds[0]))
      .set(names.w, describe_tensor(problem.operands.w, kTensorIds[1]))
      .set(names.y, describe_tensor(problem.operands.y, kTensorIds[2]))
      .set(names.convolution, describe_convolution(problem.how, problem.dtype()));
  const auto set_factor = [&](cudnnBackendAttributeName_t name, const Scalar& value) {
    if (problem.dtype() == DType::kFloat64) {
      operation.set(name, CUDNN_TYPE_DOUBLE, 1, &value.real);
    } else {
      operation.set(name, CUDNN_TYPE_FLOAT, 1, &value.real32);
    }
  };
  set_factor(names.alpha, 1);
  set_factor(names.beta, 0);
  if (!operation.try_finalize()) return std::nullopt;

  Descriptor graph(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
  graph.set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation)
      .set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, 1, &problem.handle);
  return graph.try_finalize() ? std::optional(graph) : std::nullopt;
}

// Engine configurations, the likely fastest first.
std::vector<Descriptor> ranked_configs(const Descriptor& graph, cudnnBackendHeurMode_t mode) {
  Descriptor heuristics(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  heuristics.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
      .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, 1, &mode);
  if (!heuristics.try_finalize()) return {};
  const auto read_results = [&](int64_t capacity, void* results) {
    return heuristics.read(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, capacity,
                           results);
  };
  const int64_t count = read_results(0, nullptr);
  if (count == 0) return {};

  std::vector<Descriptor> configs;
  std::vector<cudnnBackendDescriptor_t> slots;
  for (int64_t i = 0; i < count; ++i) {
    configs.emplace_back(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).keep_alive(graph);
    slots.push_back(configs.back().get());
  }
  const int64_t filled = std::min(read_results(count, slots.data()), count);
  configs.erase(configs.begin() + filled, configs.end());
  return configs;
}

// A later cuDNN may know more notes than this header does.
constexpr int64_t kMaxNotes = 64;

bool compiles_a_kernel(const Descriptor& engine) {
  cudnnBackendBehaviorNote_t notes[kMaxNotes];
  const int64_t count =
      engine.read(CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE, kMaxNotes, notes);
  return std::count(notes, notes + std::min(count, kMaxNotes),
                    CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION);
}

bool is_allowed(const Descriptor& config, const Problem& problem) {
  const Descriptor engine(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
  cudnnBackendDescriptor_t slot = engine.get();
  config.read(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &slot);
  // That would stall a network at every new input size.
  if (!problem.how.policy.exhaustive_search && compiles_a_kernel(engine)) return false;

  cudnnBackendNumericalNote_t notes[kMaxNotes];
  const int64_t count =
      engine.read(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, kMaxNotes, notes);

  const ConvPolicy& policy = problem.how.policy;
  return std::none_of(notes, notes + std::min(count, kMaxNotes), [&](auto note) {
    switch (note) {
      case CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS:
      // One NaN would spoil a whole image, and the workspace is huge.
      case CUDNN_NUMERICAL_NOTE_FFT: return true;
      case CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC: return policy.deterministic;
      case CUDNN_NUMERICAL_NOTE_TENSOR_CORE:
        return problem.dtype() == DType::kFloat32 && !policy.allow_tf32;
      default: return false;
    }
  });
}

std::optional<Plan> try_plan(const Descriptor& config, const Problem& problem) {
  if (!is_allowed(config, problem)) return std::nullopt;
  Plan plan{Descriptor(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR), 0};
  plan.descriptor.set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, config)
      .set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, 1, &problem.handle);
  if (!plan.descriptor.try_finalize()) return std::nullopt;
  plan.descriptor.read(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1,
                       &plan.workspace_bytes);
  if (plan.workspace_bytes > problem.most_workspace_bytes) return std::nullopt;
  return plan;
}

std::array<void*, 3> pointers_of(const Problem& problem) {
  const auto& [x, w, y] = problem.operands;
  return {x.data, w.data, y.data};
}

cudnnStatus_t run(const Plan& plan, const Problem& problem, void* workspace) {
  return cudnn::execute(problem.handle, plan.descriptor, 3, kTensorIds, pointers_of(problem).data(),
                        workspace);
}

// Some engines find out only when they run that they cannot.
bool try_run(const Plan& plan, const Problem& problem, void* workspace) {
  const cudnnStatus_t status = run(plan, problem, workspace);
  if (CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED) return false;
  cudnn::check(status, "run a convolution");
  return true;
}

// Runs each plan, and returns the one that took least time.
std::optional<Plan> fastest(Context& ctx, const std::vector<Plan>& plans, const Problem& problem) {
  using Clock = std::chrono::steady_clock;
  const auto time_when_idle = [&] {
    check_cuda(cudaStreamSynchronize(ctx.stream), "time a convolution");
    return Clock::now();
  };
  int64_t workspace_bytes = 0;
  for (const Plan& plan : plans) workspace_bytes = std::max(workspace_bytes, plan.workspace_bytes);
  void* const workspace = workspace_of(ctx, workspace_bytes);

  std::optional<Plan> best;
  Clock::duration best_time = Clock::duration::max();
  for (const Plan& plan : plans) {
    if (!try_run(plan, problem, workspace)) continue;
    const Clock::time_point start = time_when_idle();
    for (int i = 0; i < kTimedRuns; ++i) {
      cudnn::check(run(plan, problem, workspace), "run a convolution");
    }
    const Clock::duration time = time_when_idle() - start;
    if (time < best_time) best = plan, best_time = time;
  }
  return best;
}

// Computes the result, and returns the plan that did.
std::optional<Plan> plan_and_run(Context& ctx, const Problem& problem) {
  const std::optional<Descriptor> graph = describe_graph(problem);
  if (!graph) return std::nullopt;
  // Timing could choose differently from run to run, and nothing runs while a graph is captured.
  const bool search = problem.how.policy.exhaustive_search && !problem.how.policy.deterministic &&
                      !Capture::of(ctx.stream);
  for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_INSTANT, CUDNN_HEUR_MODE_FALLBACK}) {
    std::vector<Plan> candidates;
    for (const Descriptor& config : ranked_configs(*graph, mode)) {
      const std::optional<Plan> plan = try_plan(config, problem);
      if (!plan) continue;
      if (search) {
        candidates.push_back(*plan);
        if (candidates.size() == kSearchedPlans) break;
      } else if (try_run(*plan, problem, workspace_of(ctx, plan->workspace_bytes))) {
        return plan;
      }
    }
    if (const std::optional<Plan> best = fastest(ctx, candidates, problem)) return best;
  }
  return std::nullopt;
}

PlanKey key_of(const Problem& problem) {
  const auto& [x, w, y] = problem.operands;
  const Convolution& how = problem.how;
  PlanKey key{static_cast<int64_t>(problem.pass),
              static_cast<int64_t>(x.dtype),
              how.policy.allow_tf32,
              how.policy.deterministic,
              how.policy.exhaustive_search,
              problem.most_workspace_bytes};
  for (const Dims* part : {&x.shape, &w.shape, &y.shape, &x.strides, &w.strides, &y.strides,
                           &how.strides, &how.padding, &how.dilations}) {
    key.insert(key.end(), part->begin(), part->end());
  }
  return key;
}

bool try_convolution(Context& ctx, const Problem& problem) {
  // A refusal is remembered as no plan.
  auto& cache = PlanCache<std::optional<Plan>, kMaxCachedPlans>::of(problem.handle);
  bool has_run = false;
  const std::optional<Plan>& plan = cache.get(key_of(problem), [&] {
    has_run = true;
    return plan_and_run(ctx, problem);
  });
  if (!plan) return false;
  const bool needs_workspace = !has_run || Recording::current();
  void* const workspace = needs_workspace ? workspace_of(ctx, plan->workspace_bytes) : nullptr;
  const auto convolve = [handle = problem.handle, descriptor = plan->descriptor,
                         pointers = pointers_of(problem), workspace] {
    cudnn::check(cudnn::execute(handle, descriptor, 3, kTensorIds, pointers.data(), workspace),
                 "run a convolution");
  };
  if (!has_run) launch_queue::run_or_push(ctx, convolve);
  Recording::add_library_call(ctx, [&] { cudnn::handle_for(ctx), convolve(); }, *plan);
  return true;
}

}  // namespace

bool try_cudnn_convolution(Context& ctx, ConvPass pass, const ConvOperands& operands,
                           const Convolution& how) {
  if (kEmulated) return false;
  Problem problem{cudnn::handle_for(ctx), pass, operands, how, workspace_allowance(operands)};
  for (;;) {  // it ends, since a workspace of nothing is always to be had
    try {
      return try_convolution(ctx, problem);
    } catch (const NoRoom& wanted) {
      problem.most_workspace_bytes = wanted.bytes / 2;
    }
  }
}

}  // namespace nvgpu
