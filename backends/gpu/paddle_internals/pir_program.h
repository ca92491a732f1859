#pragma once

// The compiler's view of a PIR program: its outermost block as plain data, and a few edits.
// Ops and values are numbered in the order in which they were found or added.

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "backends/gpu/register/operands.h"

namespace paddle::framework {
class Scope;
}

namespace nvgpu::pir_program {

// The tensors of a scope, by name. They last as long as the scope.
class Variables {
 public:
  explicit Variables(paddle::framework::Scope* scope) : scope_(scope) {}
  // Null unless there is a dense tensor of that name.
  Tensor* find(const std::string& name) const;

 private:
  paddle::framework::Scope* scope_;
};

// A kind that the compiler has no use for is empty. Places and dtypes are their names.
using Attribute =
    std::variant<std::monostate, bool, int64_t, double, std::string, std::vector<int64_t>>;

struct Op {
  std::string name;
  // -1 for one that is absent.
  std::vector<int> inputs, outputs;
  // What the blocks inside the op use.
  std::vector<int> captured;
  std::map<std::string, Attribute> attributes;
  bool has_blocks, has_side_effects;
};

struct Type {
  // Empty for all but a dense tensor.
  std::string dtype;
  // -1 for a size that is unknown.
  std::vector<int64_t> shape;
};

class Program {
 public:
  virtual std::vector<Op> ops() const = 0;
  virtual std::vector<Type> types() const = 0;
  // Empty unless the program is a predictor's.
  virtual std::optional<Variables> variables() const = 0;

  // Adds an op that runs the task of register/task.h with that number. Returns its results.
  virtual std::vector<int> insert_fused(int before, const std::vector<int>& inputs, int64_t task,
                                        int device, const std::vector<Type>& types) = 0;
  virtual void set_input(int op, int position, int value) = 0;
  virtual void set_dtype(int value, const std::string& dtype) = 0;
  // For an input that will arrive on the host, which Paddle would otherwise upload first.
  virtual void keep_on_host(int op) = 0;
  // Leaves an op alone if its results are still used.
  virtual void erase_if_unused(int op) = 0;

 protected:
  ~Program() = default;
};

constexpr const char* kPassName = "nvgpu_compile_pass";

// Gives Paddle a pass of that name, which calls `compile`.
void register_pass(std::function<void(Program&)> compile);

}  // namespace nvgpu::pir_program
