#include "headers/tensor/sort_kernel.h"
#include "kernels/primitives/sort.h"

namespace nvgpu {

void ops::argsort(Context& ctx, const View& x, int axis, bool descending, const View& out,
                  const View& indices) {
  sort(ctx, x.at_least_1d(), normalize_axis(axis, x.rank()),
       descending ? Order::kDescending : Order::kAscending, out.at_least_1d(),
       indices.at_least_1d());
}

void ops::argsort_grad(Context& ctx, const View& indices, const View& dout, int axis,
                       const View& dx) {
  unsort(ctx, dout.at_least_1d(), indices.at_least_1d(), normalize_axis(axis, dx.rank()),
         dx.at_least_1d());
}

}  // namespace nvgpu
