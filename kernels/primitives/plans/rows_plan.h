#pragma once

// The host half of for_each_row.

#include <initializer_list>

#include "headers/context.h"
#include "kernels/device/rows_plan.h"
#include "kernels/primitives/plans/offsets.h"

namespace nvgpu {

RowsPlan plan_rows(const Context& ctx, std::initializer_list<const View*> operands, int axis,
                   int lanes, int widest);

inline RowOperand row_operand(const View& view, int axis) {
  return {view.data, view.strides[axis], row_offsets(view, axis)};
}

}  // namespace nvgpu
