#pragma once

// The nodes of Paddle's eager autograd. Their headers are not in the wheel, but their tables of
// virtual functions are exported, so an entry there can be pointed at a function of ours.

#include <string>
#include <utility>
#include <vector>

#include "paddle/phi/api/include/tensor.h"
#include "paddle/utils/small_vector.h"

namespace nvgpu::autograd {

struct Node;

// One element for each of an op's results, or for each of its inputs.
template <class T>
using Slots = paddle::small_vector<T, 15>;
using Gradients = Slots<std::vector<paddle::Tensor>>;

// A node's operator().
using Run = Gradients(Node*, Gradients& of_results, bool create_graph, bool is_new_grad);

// Null if libpaddle.so has no such symbol.
void* exported(const std::string& symbol);

class VirtualEntry {
 public:
  // Both are mangled names.
  VirtualEntry(const std::string& table, const std::string& method);

  // False if there is no such entry, or it cannot be made writable.
  explicit operator bool() const { return entry_; }

 protected:
  void* function_ = nullptr;
  void** entry_ = nullptr;
};

template <class Function>
class Override : public VirtualEntry {
 public:
  using VirtualEntry::VirtualEntry;

  Function* original() const { return reinterpret_cast<Function*>(function_); }
  void point_at(Function* replacement) const { *entry_ = reinterpret_cast<void*>(replacement); }
};

// Sets a switch for as long as it lives. Passes nest, as in `recompute`.
class Setting {
 public:
  Setting(bool& flag, bool value) : flag_(flag), before_(std::exchange(flag, value)) {}
  ~Setting() { flag_ = before_; }

 private:
  bool& flag_;
  const bool before_;
};

inline std::string mangled(const std::string& name) { return std::to_string(name.size()) + name; }

// For the class that Paddle generates for an op, such as "QrGradNode".
Override<Run> run_of(const std::string& node_class);

}  // namespace nvgpu::autograd
