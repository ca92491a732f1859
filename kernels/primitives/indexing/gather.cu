#include "kernels/primitives/copy.h"
#include "kernels/primitives/for_each.cuh"
#include "kernels/primitives/indexing/indexing.cuh"

namespace nvgpu {
namespace {

struct Gather {
  IndexRange range;
  int64_t stride;

  template <class T>
  __device__ void operator()(T& out, int64_t index, const T* row) const {
    out = range.resolve(index) ? row[index * stride] : T{};
  }
};

}  // namespace

View row_starts(const View& indexed, int axis, const Dims& loop) {
  require(indexed.rank() == loop.size(), "indices of shape ", loop, " do not have the rank of ",
          indexed.shape);
  View starts{indexed.data, indexed.dtype, loop, indexed.strides.with(axis, 0)};
  for (int d = 0; d < loop.size(); ++d) {
    if (d == axis || loop[d] <= indexed.shape[d]) continue;
    require(indexed.shape[d] == 1, "indices of shape ", loop, " are larger than ", indexed.shape,
            " in dimension ", d);
    starts.strides[d] = 0;
  }
  return starts;
}

void gather(Context& ctx, const View& source, int axis, const View& index, const View& out,
            Negatives negatives) {
  require_indices(index);
  if (out.empty()) return;
  const View from = as_bits(unaliased(ctx, source, out));
  View views[] = {as_bits(out), row_starts(from, axis, out.shape), index.broadcast_to(out.shape)};
  simplify_together(views, 3);
  View &target = views[0], &rows = views[1], &positions = views[2];

  // Where one index names a whole dense run, the run moves in the widest elements that it allows.
  rows.shape.insert(0, from.shape[axis]);
  rows.strides.insert(0, from.strides[axis]);
  if (target.rank() > 0 && positions.strides.back() == 0) {
    widen_elements(target, rows);
    positions.shape = target.shape;
  }
  const Gather op{index_range(ctx, from.shape[axis], negatives), rows.strides[0]};
  rows.shape.erase(0);
  rows.strides.erase(0);

  dispatch<Bits>(target.dtype, [&](auto zero) {
    using T = decltype(zero);
    dispatch<Indices>(index.dtype, [&](auto index_zero) {
      for_each(ctx, op, write<T>(target), read<decltype(index_zero)>(positions), address<T>(rows));
    });
  });
}

}  // namespace nvgpu
