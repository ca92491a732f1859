#pragma once

// Runs a program as a CUDA graph once the shapes of its inputs have come a few times. The program
// must depend on nothing but its inputs, its parameters and the device's random generator.
//
// Callers hold Python's lock, which only the program may release.

#include <map>

#include "backends/gpu/runtime/lent_results.h"
#include "backends/gpu/runtime/recorded_run.h"

namespace nvgpu {

class Replays {
 public:
  using Values = RecordedRun::Values;
  using Program = RecordedRun::Program;
  using Key = std::vector<int64_t>;
  class Step;

  explicit Replays(int device) : device_(device) {}

  // `parameters` are the other tensors that the program reads, if they may get new memory.
  // `variant` is whatever else it depends on. Several programs may have one each, and so share
  // memory.
  Values run(const Values& inputs, const Tensors& parameters, const Program& program,
             const Key& variant = {});

  // For a forward pass that a backward pass may follow. Null if both should run the usual way.
  // `variant` is none that `run` is given.
  std::unique_ptr<Step> begin_step(const Values& inputs, const Tensors& parameters,
                                   const Key& variant);

  // A step's gradients stay in the pool until this is called, which is best done when autograd
  // has finished: it has then freed the gradients that they replace, and those that it added.
  void move_gradients_out() { lent_.move_out(); }

  // False while a run or a step has the memory.
  bool is_free() const { return !is_claimed_ && pool_->is_idle(); }

  // Drops the graphs and their memory.
  void clear();

  struct Figures {
    int64_t graphs = 0, replays = 0;
    // Why the last attempt to record failed, if it did.
    std::string obstacle;
  };
  Figures figures() const { return {static_cast<int64_t>(graphs_.size()), replays_, obstacle_}; }

 private:
  struct Graph {
    RecordedRun forward;
    std::optional<RecordedRun> backward;
    int64_t last_used;
  };

  // All graphs work in one pool, so only one run or step at a time may use them.
  class Claim {
   public:
    explicit Claim(Replays& replays) : is_claimed_(replays.is_claimed_) { is_claimed_ = true; }
    ~Claim() { is_claimed_ = false; }
    Claim(const Claim&) = delete;

   private:
    bool& is_claimed_;
  };

  bool is_available() const;
  std::optional<Key> key_of(const Call& call, const Values& inputs, const Tensors& parameters,
                            const Key& variant);
  bool follow(const Call& call, const Tensors& parameters);
  const Graph* graph_for(const Key& key);
  bool is_due(const Key& key);
  RecordedRun::Attempt record(Call& call, const Key& key, const Values& inputs,
                              const Values& parameters, const Program& program);
  void keep(const Key& key, RecordedRun forward, std::optional<RecordedRun> backward);
  Values apart_from_graphs(Call& call, Values outputs) const;
  Values lend(Call& call, const std::vector<View>& results);
  void drop_all();

  const int device_;
  bool is_claimed_ = false;
  std::shared_ptr<ReplayPool> pool_ = std::make_shared<ReplayPool>(device_);
  LentResults lent_;
  std::map<Key, Graph> graphs_;
  // How often each key has come. One that could not be recorded is negative.
  std::map<Key, int> sightings_;
  // The stream, the flags and the parameters that the graphs were recorded with.
  Key setting_;
  int64_t runs_ = 0, replays_ = 0;
  int failures_ = 0;
  std::string obstacle_;
};

// What the forward pass saves stays in the pool until this is destroyed, which must be before the
// Replays are.
class Replays::Step {
 public:
  // Without a graph the step is recorded, and only then needs `parameters`.
  Step(Replays& replays, Key key, const Graph* graph, Values parameters)
      : replays_(replays),
        claim_(replays),
        key_(std::move(key)),
        graph_(graph),
        parameters_(std::move(parameters)) {}
  ~Step();

  // Each is called at most once. Its program runs only if this is the step that is recorded.
  Values forward(const Values& inputs, const Program& program);
  Values backward(const Values& gradients, const Program& program);

 private:
  Replays& replays_;
  const Claim claim_;
  const Key key_;
  const Graph* const graph_;
  const Values parameters_;
  std::optional<RecordedRun> forward_;
  uint64_t settlings_ = 0;
};

}  // namespace nvgpu
