#include "backends/gpu/runtime/replays.h"

#include <algorithm>

#include "backends/gpu/register/nn/conv_policy.h"
#include "kernels/jit/background.h"
#include "kernels/primitives/base/capture.h"

namespace nvgpu {
namespace {

// Recording costs about as much as two runs, so shapes that meet by chance should not start it.
constexpr int kSightingsToRecord = 3;
constexpr size_t kMostGraphs = 32, kMostSightings = 1024;
// A graph makes room only after so many runs without it, or shapes in rotation would evict each
// other for ever.
constexpr int64_t kRunsUntilStale = 1024;
// A program that fails with so many shapes, and works with none, is left alone.
constexpr int kMostFailures = 4;

// Sizes and scalars arrive on the host. A graph is for one value of them.
constexpr int64_t kMostHostBytes = 64;

bool add_host_values(const Tensor& tensor, Replays::Key& key) {
  if (!tensor.initialized() || tensor.place().GetType() != phi::AllocationType::CPU) return false;
  const int64_t bytes = tensor.numel() * phi::SizeOf(tensor.dtype());
  if (bytes > kMostHostBytes || !tensor.meta().is_contiguous()) return false;
  const auto* const first = static_cast<const char*>(tensor.data());
  key.insert(key.end(), first, first + bytes);
  return true;
}

Replays::Values values_of(const Tensors& tensors) {
  Replays::Values values;
  for (const Tensor* tensor : tensors) values.push_back(*tensor);
  return values;
}

phi::Allocator& allocator_of(const Call& call) {
  return const_cast<phi::Allocator&>(call.paddle().GetAllocator());
}

// Those that choose among kernels with different results.
Replays::Key flags() {
  const ConvPolicy training = conv_policy(false), deployed = conv_policy(true);
  return {training.allow_tf32, deployed.allow_tf32, training.deterministic,
          environment_flag("FLAGS_cublas_allow_tf32", false)};
}

}  // namespace

Replays::Values Replays::run(const Values& inputs, const Tensors& parameters,
                             const Program& program, const Key& variant) {
  if (!is_available()) return program(inputs);
  const Claim claim(*this);
  Call call = call_on(device_, "replay");
  const std::optional<Key> key = key_of(call, inputs, parameters, variant);
  if (const Graph* const graph = key ? graph_for(*key) : nullptr) {
    return graph->forward.replay(call, inputs);
  }
  if (!key || !is_due(*key)) return apart_from_graphs(call, program(inputs));
  pool_->begin_run(allocator_of(call));
  RecordedRun::Attempt attempt = record(call, *key, inputs, values_of(parameters), program);
  if (attempt.run) keep(*key, std::move(*attempt.run), std::nullopt);
  const Values outputs = apart_from_graphs(call, std::move(attempt.outputs));
  pool_->shrink();
  return outputs;
}

std::unique_ptr<Replays::Step> Replays::begin_step(const Values& inputs, const Tensors& parameters,
                                                   const Key& variant) {
  if (!is_available() || !pool_->is_idle()) return nullptr;
  const std::optional<Key> key = key_of(call_on(device_, "replay"), inputs, parameters, variant);
  const Graph* const graph = key ? graph_for(*key) : nullptr;
  if (!graph && !(key && is_due(*key))) return nullptr;
  return std::make_unique<Step>(*this, *key, graph, graph ? Values{} : values_of(parameters));
}

Replays::Values Replays::Step::forward(const Values& inputs, const Program& program) {
  Call call = call_on(replays_.device_, "replay");
  if (graph_) return graph_->forward.replay(call, inputs);
  replays_.pool_->begin_run(allocator_of(call));
  RecordedRun::Attempt attempt = replays_.record(call, key_, inputs, parameters_, program);
  forward_ = std::move(attempt.run);
  settlings_ = hidden_order::general_settlings();
  return replays_.apart_from_graphs(call, std::move(attempt.outputs));
}

Replays::Values Replays::Step::backward(const Values& gradients, const Program& program) {
  Call call = call_on(replays_.device_, "replay");
  if (graph_) {
    graph_->backward->launch(call, gradients);
    return replays_.lend(call, graph_->backward->outputs);
  }
  // Otherwise the two graphs would disagree on how the saved tensors lie.
  const bool is_undisturbed = settlings_ == hidden_order::general_settlings();
  const auto is_here = [&](const Tensor& gradient) { return lies_on(call.device, gradient); };
  if (!forward_ || !is_undisturbed || Capture::captured_stream() ||
      !std::all_of(gradients.begin(), gradients.end(), is_here)) {
    return replays_.apart_from_graphs(call, program(gradients));
  }
  RecordedRun::Attempt attempt = replays_.record(call, key_, gradients, parameters_, program);
  std::optional<RecordedRun> forward = std::exchange(forward_, std::nullopt);
  if (!attempt.run) return replays_.apart_from_graphs(call, std::move(attempt.outputs));
  const Values results = replays_.lend(call, attempt.run->outputs);
  replays_.keep(key_, std::move(*forward), std::move(attempt.run));
  return results;
}

Replays::Step::~Step() {
  if (forward_) {  // a later step may be one that has a backward pass
    replays_.sightings_.erase(key_);
    replays_.obstacle_ = "no backward pass followed its forward pass";
    ++replays_.failures_;
  }
  replays_.pool_->shrink();
}

bool Replays::is_available() const {
  return !is_claimed_ && !Recording::current() && !Capture::captured_stream();
}

std::optional<Replays::Key> Replays::key_of(const Call& call, const Values& inputs,
                                            const Tensors& parameters, const Key& variant) {
  ++runs_;
  lent_.move_out();
  if (!follow(call, parameters)) return std::nullopt;
  Key key{static_cast<int64_t>(variant.size())};
  key.insert(key.end(), variant.begin(), variant.end());
  for (const Tensor& input : inputs) {
    const bool is_here = lies_on(device_, input);
    const Dims shape = shape_of(input);
    key.insert(key.end(), {is_here, static_cast<int64_t>(input.dtype()), shape.size()});
    key.insert(key.end(), shape.begin(), shape.end());
    if (!input.lod().empty() || !(is_here || add_host_values(input, key))) return std::nullopt;
  }
  return key;
}

// Drops the graphs if they were recorded in another setting. False if none may be recorded in this.
bool Replays::follow(const Call& call, const Tensors& parameters) {
  Key setting = flags();
  setting.push_back(reinterpret_cast<intptr_t>(call.stream));
  for (const Tensor* parameter : parameters) {
    if (!lies_on(device_, *parameter) || hidden_order::is_hidden(*parameter)) return false;
    const phi::DenseTensorMeta& meta = parameter->meta();
    setting.push_back(reinterpret_cast<intptr_t>(parameter->Holder()->ptr()) + meta.offset);
    setting.push_back(static_cast<int64_t>(meta.dtype));
    for (const phi::DDim* part : {&meta.dims, &meta.strides}) {
      setting.insert(setting.end(), part->Get(), part->Get() + std::max(part->size(), 0));
    }
  }
  if (setting != setting_) drop_all(), setting_ = std::move(setting);
  return true;
}

const Replays::Graph* Replays::graph_for(const Key& key) {
  const auto found = graphs_.find(key);
  if (found == graphs_.end()) return nullptr;
  found->second.last_used = runs_;
  ++replays_;
  return &found->second;
}

bool Replays::is_due(const Key& key) {
  if (failures_ >= kMostFailures && graphs_.empty()) return false;
  if (sightings_.size() >= kMostSightings) sightings_.clear();
  int& count = sightings_[key];
  if (count < 0) return false;
  count = std::min(count + 1, kSightingsToRecord);
  // A graph would keep whatever stands in for the kernels that are still being compiled.
  if (count < kSightingsToRecord || jit::background::has_work_needed_now()) return false;
  if (graphs_.size() < kMostGraphs) return true;
  const auto oldest = std::min_element(graphs_.begin(), graphs_.end(), [](auto& a, auto& b) {
    return a.second.last_used < b.second.last_used;
  });
  if (runs_ - oldest->second.last_used < kRunsUntilStale) return false;
  graphs_.erase(oldest);
  return true;
}

RecordedRun::Attempt Replays::record(Call& call, const Key& key, const Values& inputs,
                                     const Values& parameters, const Program& program) {
  sightings_[key] = -1;
  RecordedRun::Attempt attempt = RecordedRun::record(call, *pool_, inputs, parameters, program);
  obstacle_ = attempt.obstacle;
  failures_ += !attempt.run;
  return attempt;
}

void Replays::keep(const Key& key, RecordedRun forward, std::optional<RecordedRun> backward) {
  if (pool_->is_rehearsal()) {
    sightings_[key] = kSightingsToRecord;
    return;
  }
  graphs_.emplace(key, Graph{std::move(forward), std::move(backward), runs_});
  sightings_.erase(key);
  pool_->keep_blocks();
}

// A program may hand out memory that it used in a recorded run.
Replays::Values Replays::apart_from_graphs(Call& call, Values outputs) const {
  for (Tensor& output : outputs) {
    if (!lies_on(device_, output)) continue;
    const auto keeps = [&](const auto& entry) {
      return entry.second.forward.kept.count(output.Holder());
    };
    if (pool_->covers(output.Holder()->ptr(), 1) ||
        std::any_of(graphs_.begin(), graphs_.end(), keeps)) {
      Tensor made = copies_of(call, {view(output)})[0];
      made.ResetLoD(output.lod());
      output = std::move(made);
    }
  }
  return outputs;
}

Replays::Values Replays::lend(Call& call, const std::vector<View>& results) {
  Values tensors;
  for (const View& result : results) {
    auto block = result.is_dense() ? pool_->block_at(result.data) : nullptr;
    tensors.push_back(block ? lent_.lend(result, std::move(block)) : copies_of(call, {result})[0]);
  }
  call.finish();
  return tensors;
}

void Replays::drop_all() {
  graphs_.clear();
  sightings_.clear();
  pool_ = std::make_shared<ReplayPool>(device_);
}

void Replays::clear() {
  if (!is_claimed_) drop_all();
}

}  // namespace nvgpu
