#pragma once

// One run of a program, as a CUDA graph. The graph reads and writes memory that the caller never
// sees: inputs are copied in, and outputs are copied out into new tensors.

#include <functional>

#include "backends/gpu/runtime/recorded_draws.h"
#include "backends/gpu/runtime/recorded_memory.h"
#include "kernels/primitives/base/recording.h"

namespace nvgpu {

struct RecordedRun {
  using Values = std::vector<Tensor>;
  using Program = std::function<Values(const Values& inputs)>;
  struct Attempt;

  // Runs the program. An input on the host becomes a constant of the graph.
  static Attempt record(Call& call, ReplayPool& pool, const Values& inputs,
                        const Values& parameters, const Program& program);

  // The results are then in `outputs`.
  void launch(Call& call, const Values& given) const;
  Values replay(Call& call, const Values& given) const;

  RecordedGraph nodes;
  std::vector<OptionalView> inputs;
  std::vector<View> outputs;
  RecordedMemory::Holders kept;
  DrawnStreams drawn;
};

struct RecordedRun::Attempt {
  // They may lie in the pool.
  Values outputs;
  std::optional<RecordedRun> run;
  // Why there is no run. It completes "... because".
  std::string obstacle;
};

bool lies_on(int device, const Tensor& tensor);

// New, dense tensors.
RecordedRun::Values copies_of(Call& call, const std::vector<View>& sources);

}  // namespace nvgpu
