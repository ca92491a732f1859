#pragma once

#include "backends/gpu/register/call.h"

namespace nvgpu {

// Legacy programs may start an operand of lower rank at `axis` of the result. Only -1 is NumPy's
// rule. This gives the view that broadcasts as they mean it to.
inline View starting_at(int axis, const Tensor& result, View operand) {
  const int rank = result.dims().size();
  if (axis == -1 || operand.rank() == rank) return operand;
  require(axis >= 0 && axis + operand.rank() <= rank, "shape ", operand.shape,
          " cannot start at axis ", axis, " of shape ", shape_of(result));
  while (axis + operand.rank() < rank) operand = operand.unsqueeze(operand.rank());
  return operand;
}

inline OptionalView starting_at(int axis, const Tensor& result, const OptionalView& operand) {
  return operand ? OptionalView(starting_at(axis, result, *operand)) : std::nullopt;
}

}  // namespace nvgpu
