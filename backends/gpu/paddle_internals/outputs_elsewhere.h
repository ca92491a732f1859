#pragma once

namespace phi {
class DenseTensor;
}

namespace nvgpu {

// Makes an eager op that writes into a tensor, in place or as `out=`, do so wherever that lies.
void keep_outputs_where_they_lie();

// For a kernel that means to move a tensor that it updates in place.
void let_move(const phi::DenseTensor* out);

}  // namespace nvgpu
