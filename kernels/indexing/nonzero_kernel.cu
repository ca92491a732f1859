#include <algorithm>

#include "headers/indexing/nonzero_kernel.h"
#include "kernels/primitives/compact.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/for_range.cuh"
#include "kernels/primitives/indexing.h"
#include "kernels/primitives/sort.h"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace {

struct Unravel {
  const int64_t* positions;
  int64_t* coordinates;
  int rank;
  int64_t sizes[Dims::kCapacity];

  __device__ void operator()(int64_t row) const {
    int64_t rest = positions[row];
    for (int axis = rank - 1; axis > 0; --axis) {
      coordinates[row * rank + axis] = rest % sizes[axis];
      rest /= sizes[axis];
    }
    coordinates[row * rank] = rest;
  }
};

}  // namespace

void ops::nonzero(Context& ctx, const View& x, const LateOutput& out,
                  std::optional<int64_t> count) {
  const View positions = nonzero_positions(ctx, x, count);
  const View coordinates = out.allocate({positions.numel(), x.rank()});
  if (coordinates.empty()) return;
  Unravel unravel{positions.as<int64_t>(), coordinates.as<int64_t>(), x.rank(), {}};
  std::copy(x.shape.begin(), x.shape.end(), unravel.sizes);
  for_range(ctx, positions.numel(), unravel);
}

void ops::masked_select(Context& ctx, const View& x, const View& mask, const LateOutput& out) {
  const Dims shape = broadcast_shapes(x.shape, mask.shape);
  const View positions = nonzero_positions(ctx, mask.broadcast_to(shape));
  const View selected = out.allocate(positions.shape);
  if (selected.empty()) return;
  gather(ctx, reshaped(ctx, x.broadcast_to(shape), {shape.product()}), 0, positions, selected);
}

void ops::masked_select_grad(Context& ctx, const View& mask, const View& dout, const View& dx) {
  if (dout.empty()) return fill(ctx, 0, dx);
  const Dims shape = broadcast_shapes(dx.shape, mask.shape);
  const View spread = unreduced(ctx, dx, shape);
  unsort(ctx, dout, nonzero_positions(ctx, mask.broadcast_to(shape), dout.numel()), 0,
         spread.flatten());
  sum_to(ctx, spread, dx);
}

}  // namespace nvgpu
