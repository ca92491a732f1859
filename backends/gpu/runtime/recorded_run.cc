#include "backends/gpu/runtime/recorded_run.h"

#include "kernels/primitives/copy.h"

namespace nvgpu {
namespace {

using Values = RecordedRun::Values;

void copy_in(Call& call, const Values& given, const std::vector<OptionalView>& places) {
  std::vector<View> sources, targets;
  for (size_t i = 0; i < given.size(); ++i) {
    if (places[i]) sources.push_back(view(given[i])), targets.push_back(*places[i]);
  }
  copy_each(call, sources, targets);
}

// Gives each input on the device a stand-in from the pool. False if that has no room.
bool stage(Call& call, RecordedMemory& memory, Values& inputs, std::vector<OptionalView>& places) {
  for (Tensor& input : inputs) {
    places.emplace_back();
    if (!lies_on(call.device, input)) continue;
    const size_t bytes = dense_bytes(dtype_of(input.dtype()), shape_of(input));
    const auto block = memory.allocate(call.paddle().GetAllocator(), bytes);
    if (!block) return false;
    input = Tensor(block, phi::DenseTensorMeta(input.dtype(), input.dims()));
    places.back() = view(input);
  }
  return true;
}

}  // namespace

bool lies_on(int device, const Tensor& tensor) {
  return tensor.initialized() && tensor.place() == phi::CustomPlace(kDeviceType, device);
}

Values copies_of(Call& call, const std::vector<View>& sources) {
  Values made(sources.size());
  std::vector<View> targets;
  targets.reserve(sources.size());
  for (size_t i = 0; i < sources.size(); ++i) {
    targets.push_back(call.allocate(&made[i], sources[i].shape, sources[i].dtype));
  }
  copy_each(call, sources, targets);
  return made;
}

RecordedRun::Attempt RecordedRun::record(Call& call, ReplayPool& pool, const Values& inputs,
                                         const Values& parameters, const Program& program) {
  RecordedMemory memory(pool);
  Values staged = inputs;
  std::vector<OptionalView> places;
  if (!stage(call, memory, staged, places)) return {program(inputs), {}, kNeedsMoreMemory};
  copy_in(call, inputs, places);

  RecordedDraws draws(call);
  Recording recording(call);
  for (const Tensor& parameter : parameters) memory.keep(parameter);  // Paddle may only copy it
  Attempt attempt{program(staged), {}, {}};
  std::vector<View> results;
  for (const Tensor& output : attempt.outputs) {
    if (lies_on(call.device, output) && output.lod().empty()) {
      results.push_back(view(output));
    } else {
      Recording::spoil("an output is empty, is on the host or holds sequences");
    }
  }
  RecordedMemory::Holders kept = memory.finish();
  if (std::optional<RecordedGraph> nodes = recording.finish()) {
    attempt.run = {std::move(*nodes), places, results, std::move(kept), draws.drawn()};
  }
  attempt.obstacle = recording.why_spoilt();
  return attempt;
}

void RecordedRun::launch(Call& call, const Values& given) const {
  copy_in(call, given, inputs);
  drawn.draw_again(call);
  nodes.launch(call);
}

Values RecordedRun::replay(Call& call, const Values& given) const {
  launch(call, given);
  Values results = copies_of(call, outputs);
  call.finish();
  return results;
}

}  // namespace nvgpu
