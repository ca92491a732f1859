#pragma once

// Tensors that lie where a graph wrote them. Each moves to memory of its own, with all of its
// views, before that place is needed again. One that is freed by then is never copied.

#include "backends/gpu/register/call.h"

namespace nvgpu {

class LentResults {
 public:
  // `result` is dense, and lies in `block`.
  Tensor lend(const View& result, std::shared_ptr<phi::Allocation> block);
  void move_out();

  // For a tensor whose address is about to be given away. It need not be lent.
  static void move_out(const Tensor& tensor);

 private:
  class Memory;
  static void move(const std::vector<std::shared_ptr<Memory>>& memories);

  std::vector<std::weak_ptr<Memory>> lent_;
};

}  // namespace nvgpu
