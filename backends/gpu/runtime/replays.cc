#include "backends/gpu/runtime/replays.h"

#include <algorithm>

#include "kernels/jit/background.h"
#include "kernels/primitives/base/capture.h"
#include "kernels/primitives/copy.h"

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

bool lies_on(int device, const Tensor& tensor) {
  return tensor.initialized() && tensor.place() == phi::CustomPlace(kDeviceType, device);
}

Tensor copy_of(Call& call, const View& source) {
  Tensor made;
  copy(call, source, call.allocate(&made, source.shape, source.dtype));
  return made;
}

}  // namespace

Replays::Values Replays::run(const Values& inputs, const Tensors& parameters,
                             const Program& program) {
  // Threads that share a program take the usual way, which uses no graph's memory.
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || Recording::current() || Capture::captured_stream()) return program(inputs);
  Call call = call_on(device_, "replay");
  ++runs_;
  if (const std::optional<Key> key = follow(call, parameters) ? key_of(inputs) : std::nullopt) {
    if (const auto found = graphs_.find(*key); found != graphs_.end()) {
      found->second.last_used = runs_;
      return replay(call, found->second, inputs);
    }
    if (is_due(*key)) return apart_from_graphs(call, record(call, *key, inputs, program));
  }
  return apart_from_graphs(call, program(inputs));
}

std::optional<Replays::Key> Replays::key_of(const Values& inputs) const {
  Key key;
  for (const Tensor& input : inputs) {
    if (!lies_on(device_, input) || !input.lod().empty()) return std::nullopt;
    const Dims shape = shape_of(input);
    key.insert(key.end(), {static_cast<int64_t>(input.dtype()), shape.size()});
    key.insert(key.end(), shape.begin(), shape.end());
  }
  return key;
}

// Drops the graphs if they were recorded in another setting. False if none may be recorded in this.
bool Replays::follow(const Call& call, const Tensors& parameters) {
  Key setting{reinterpret_cast<intptr_t>(call.stream)};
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

Replays::Values Replays::replay(Call& call, const Graph& graph, const Values& inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) copy(call, view(inputs[i]), graph.inputs[i]);
  graph.nodes.launch(call);
  Values outputs;
  for (const View& output : graph.outputs) outputs.push_back(copy_of(call, output));
  call.finish();
  ++figures_.replays;
  return outputs;
}

Replays::Values Replays::record(Call& call, const Key& key, const Values& inputs,
                                const Program& program) {
  sightings_[key] = -1;
  const size_t blocks_before = pool_->block_count();
  Values outputs;
  {
    RecordedMemory memory(*pool_);
    Values staged;
    for (const Tensor& input : inputs) {
      const View source = view(input);
      const auto block =
          memory.allocate(call.paddle().GetAllocator(), dense_bytes(source.dtype, source.shape));
      if (!block) break;
      copy(call, source,
           view(staged.emplace_back(block, phi::DenseTensorMeta(input.dtype(), input.dims()))));
    }
    std::vector<View> input_views, output_views;
    for (const Tensor& input : staged) input_views.push_back(view(input));

    Recording recording(call);
    if (staged.size() < inputs.size()) {
      Recording::spoil("it needs more memory than NVGPU_REPLAY_MIB allows");
      staged = inputs;
    }
    outputs = program(staged);
    for (const Tensor& output : outputs) {
      if (!lies_on(device_, output) || !output.lod().empty()) {
        Recording::spoil("an output is empty, is on the host or holds sequences");
      } else {
        output_views.push_back(view(output));
      }
    }
    RecordedMemory::Holders kept = memory.finish();
    std::optional<RecordedGraph> nodes = recording.finish();
    figures_.obstacle = recording.why_spoilt();
    if (nodes) {
      graphs_.emplace(key,
                      Graph{std::move(*nodes), input_views, output_views, std::move(kept), runs_});
      sightings_.erase(key);
      return outputs;
    }
  }
  ++failures_;
  outputs = apart_from_graphs(call, std::move(outputs));
  pool_->shrink_to(blocks_before);
  return outputs;
}

// A program may hand out memory that it used in a recorded run.
Replays::Values Replays::apart_from_graphs(Call& call, Values outputs) const {
  for (Tensor& output : outputs) {
    if (!lies_on(device_, output)) continue;
    const auto keeps = [&](const auto& entry) { return entry.second.kept.count(output.Holder()); };
    if (pool_->covers(output.Holder()->ptr(), 1) ||
        std::any_of(graphs_.begin(), graphs_.end(), keeps)) {
      Tensor made = copy_of(call, view(output));
      made.ResetLoD(output.lod());
      output = std::move(made);
    }
  }
  return outputs;
}

void Replays::drop_all() {
  graphs_.clear();
  sightings_.clear();
  pool_ = std::make_shared<ReplayPool>();
}

void Replays::clear() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (lock) drop_all();
}

Replays::Figures Replays::figures() const {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  require(lock.owns_lock(), "the program is running in another thread");
  return {static_cast<int64_t>(graphs_.size()), figures_.replays, figures_.obstacle};
}

}  // namespace nvgpu
