#pragma once

// Old models lay their sequences end to end along the first axis, and keep where each ends on the
// host, in the tensor's level of detail. Kernels take padded sequences.

#include "backends/gpu/register/call.h"

namespace nvgpu {

class PackedSequences {
 public:
  // A tensor with no level of detail is one sequence.
  explicit PackedSequences(const Tensor& tensor);

  int64_t count() const { return ends_.size() - 1; }
  View lengths(Call& call) const;

  // From [total, ...] to [count, longest, ...] with zeros after each sequence, and back.
  View padded(Call& call, const View& packed) const;
  void pack(Call& call, const View& padded, const View& packed) const;

 private:
  std::vector<View> rows_of_padded(const View& padded) const;
  std::vector<View> rows_of_packed(const View& packed) const;

  std::vector<size_t> ends_;
};

}  // namespace nvgpu
