#include "kernels/libraries/cudnn_attention.h"

#define CUDNN_FRONTEND_SKIP_JSON_LIB
#include <cudnn_frontend.h>

#include "kernels/device/numbers/bit_cast.cuh"
#include "kernels/jit/nvrtc.h"
#include "kernels/libraries/cudnn_descriptor.h"
#include "kernels/libraries/plan_cache.h"
#include "kernels/primitives/base/recording.h"

namespace nvgpu::cudnn {
namespace {

namespace fe = cudnn_frontend;
using fe::graph::Graph;
using Node = std::shared_ptr<fe::graph::Tensor_attributes>;

// Lengths are rounded up, so a model needs a few dozen.
constexpr size_t kMostPlans = 256;

struct Plan {
  Graph graph;
  int64_t workspace_bytes = 0;
  bool has_run = false;
};

int64_t id_of(int tensor) { return tensor + 1; }

fe::DataType_t frontend_dtype(DType dtype) {
  switch (dtype) {
    case DType::kFloat16: return fe::DataType_t::HALF;
    case DType::kBFloat16: return fe::DataType_t::BFLOAT16;
    case DType::kInt32: return fe::DataType_t::INT32;
    default: return fe::DataType_t::FLOAT;
  }
}

class Builder {
 public:
  Builder(Graph& graph, const AttentionCall& call) : graph_(graph), call_(call) {
    graph.set_io_data_type(frontend_dtype(call.tensors[kQ]->dtype))
        .set_intermediate_data_type(fe::DataType_t::FLOAT)
        .set_compute_data_type(fe::DataType_t::FLOAT);
  }

  void forward() {
    const auto [out, stats] =
        graph_.sdpa(input(kQ), input(kK), input(kV),
                    options<fe::graph::SDPA_attributes>().set_generate_stats(true));
    output(out, kOut);
    output(stats, kStats);
  }

  void backward() {
    const auto [dq, dk, dv] = graph_.sdpa_backward(
        input(kQ), input(kK), input(kV), input(kOut), input(kDOut), input(kStats),
        options<fe::graph::SDPA_backward_attributes>().set_deterministic_algorithm(
            call_.deterministic));
    output(dq, kDQ);
    output(dk, kDK);
    output(dv, kDV);
  }

 private:
  template <class Options>
  Options options() {
    Options result;
    result.set_attn_scale(call_.scale);
    if (call_.causal) result.set_causal_mask(true);
    if (call_.tensors[kBias]) result.set_bias(input(kBias));
    if (call_.tensors[kKeyCount]) {
      result.set_padding_mask(true);
      result.set_seq_len_q(input(kQueryCount)).set_seq_len_kv(input(kKeyCount));
    }
    return result;
  }

  void lay_out(fe::graph::Tensor_attributes& node, AttentionTensor which) const {
    const View& view = *call_.tensors[which];
    node.set_uid(id_of(which))
        .set_name(std::to_string(id_of(which)))
        .set_data_type(frontend_dtype(view.dtype))
        .set_dim({view.shape.begin(), view.shape.end()})
        .set_stride({view.strides.begin(), view.strides.end()});
  }
  Node input(AttentionTensor which) {
    fe::graph::Tensor_attributes node;
    lay_out(node, which);
    return graph_.tensor(node);
  }
  void output(const Node& node, AttentionTensor which) { lay_out(node->set_output(true), which); }

  Graph& graph_;
  const AttentionCall& call_;
};

// A deterministic gradient may want room for all the scores, where our own kernels need none.
int64_t workspace_allowance(const AttentionCall& call) {
  constexpr int64_t kAlways = 64 << 20, kBytesPerElement = 16;
  const View &q = *call.tensors[kQ], &k = *call.tensors[kK];
  return kAlways + kBytesPerElement * q.numel() / q.shape[2] * (q.shape[2] + k.shape[2]);
}

// Null if cuDNN has no kernel for the call. CUDNN_FRONTEND_LOG_INFO=1 makes it say why.
std::shared_ptr<Plan> build(cudnnHandle_t handle, const AttentionCall& call) {
  jit::nvrtc::load();
  ++attention_counts.plans;
  auto plan = std::make_shared<Plan>();
  try {
    Builder builder(plan->graph, call);
    call.tensors[kDOut] ? builder.backward() : builder.forward();
    const bool built = plan->graph.build(handle, {fe::HeurMode_t::A}).is_good() &&
                       plan->graph.get_workspace_size(plan->workspace_bytes).is_good();
    return built && plan->workspace_bytes <= workspace_allowance(call) ? plan : nullptr;
  } catch (const fe::cudnnException&) {
    return nullptr;
  }
}

PlanKey key_of(const AttentionCall& call) {
  PlanKey key{call.causal, call.deterministic, bit_cast<int32_t>(call.scale)};
  for (const OptionalView& tensor : call.tensors) {
    key.push_back(tensor.has_value());
    if (!tensor) continue;
    key.push_back(static_cast<int64_t>(tensor->dtype));
    key.insert(key.end(), tensor->shape.begin(), tensor->shape.end());
    key.insert(key.end(), tensor->strides.begin(), tensor->strides.end());
  }
  return key;
}

std::shared_ptr<Plan> plan_for(cudnnHandle_t handle, const AttentionCall& call) {
  auto& cache = PlanCache<std::shared_ptr<Plan>, kMostPlans>::of(handle);
  return cache.get(key_of(call), [&] { return build(handle, call); });
}

}  // namespace

bool supports(Context& ctx, const AttentionCall& call) {
  return plan_for(handle_for(ctx), call) != nullptr;
}

bool try_run(Context& ctx, const AttentionCall& call) {
  const cudnnHandle_t handle = handle_for(ctx);
  const std::shared_ptr<Plan> plan = plan_for(handle, call);
  if (!plan) return false;
  std::array<std::optional<void*>, kAttentionTensors> data;
  for (int i = 0; i < kAttentionTensors; ++i) {
    if (call.tensors[i]) data[i] = call.tensors[i]->data;
  }
  void* const workspace = ctx.scratch_bytes(plan->workspace_bytes);
  const auto attend = [handle, plan, data, workspace] {
    std::unordered_map<int64_t, void*> pointers;
    for (int i = 0; i < kAttentionTensors; ++i) {
      if (data[i]) pointers[id_of(i)] = *data[i];
    }
    auto status = plan->graph.execute(handle, pointers, workspace);
    if (status.is_bad()) {
      fail(ErrorKind::kDevice, "cuDNN could not run attention: ", status.get_message());
    }
  };
  plan->has_run ? launch_queue::run_or_push(ctx, attend) : attend();
  plan->has_run = true;
  Recording::add_library_call(ctx, [&] { handle_for(ctx), attend(); }, plan);
  ++attention_counts.runs;
  return true;
}

}  // namespace nvgpu::cudnn
