#pragma once

// Runs a program as a CUDA graph once the shapes of its inputs have come a few times.
//
// A graph reads and writes memory that the caller never sees: inputs are copied in, and outputs are
// copied out into new tensors. The program must depend on nothing but its inputs and parameters.

#include <functional>
#include <map>

#include "backends/gpu/register/call.h"
#include "backends/gpu/runtime/recorded_memory.h"
#include "kernels/primitives/base/recording.h"

namespace nvgpu {

class Replays {
 public:
  using Values = std::vector<Tensor>;
  using Program = std::function<Values(const Values& inputs)>;

  explicit Replays(int device) : device_(device) {}

  // `parameters` are the other tensors that the program reads, if they may get new memory.
  Values run(const Values& inputs, const Tensors& parameters, const Program& program);

  // Drops the graphs and their memory.
  void clear();

  struct Figures {
    int64_t graphs = 0, replays = 0;
    // Why the last attempt to record failed, if it did.
    std::string obstacle;
  };
  Figures figures() const;

 private:
  using Key = std::vector<int64_t>;
  struct Graph {
    RecordedGraph nodes;
    std::vector<View> inputs, outputs;
    RecordedMemory::Holders kept;
    int64_t last_used;
  };

  std::optional<Key> key_of(const Values& inputs) const;
  bool follow(const Call& call, const Tensors& parameters);
  bool is_due(const Key& key);
  Values replay(Call& call, const Graph& graph, const Values& inputs);
  Values record(Call& call, const Key& key, const Values& inputs, const Program& program);
  Values apart_from_graphs(Call& call, Values outputs) const;
  void drop_all();

  const int device_;
  mutable std::mutex mutex_;
  std::shared_ptr<ReplayPool> pool_ = std::make_shared<ReplayPool>();
  std::map<Key, Graph> graphs_;
  // How often each key has come. One that could not be recorded is negative.
  std::map<Key, int> sightings_;
  // The stream and the parameters that the graphs were recorded with.
  Key setting_;
  int64_t runs_ = 0;
  int failures_ = 0;
  Figures figures_;
};

}  // namespace nvgpu
