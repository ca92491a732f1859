#include "kernels/primitives/plans/rows_plan.h"

#include <algorithm>

#include "kernels/device/sizes.h"

namespace nvgpu {
namespace {

int64_t misalignment(const View& view, int lanes) {
  return reinterpret_cast<uintptr_t>(view.data) / size_of(view.dtype) % lanes;
}

// True if each row of `a` starts as far from a pack boundary as the same row of `b`.
bool rows_start_alike(const View& a, const View& b, int axis, int lanes) {
  for (int d = 0; d < a.rank(); ++d) {
    if (d != axis && a.shape[d] > 1 && (a.strides[d] - b.strides[d]) % lanes != 0) return false;
  }
  return misalignment(a, lanes) == misalignment(b, lanes);
}

}  // namespace

RowsPlan plan_rows(const Context& ctx, std::initializer_list<const View*> operands, int axis,
                   int lanes, int widest) {
  const View& first = **operands.begin();
  RowsPlan plan{first.shape.with(axis, 1).product(), first.shape[axis], 1, false, false, false};
  const View origin{nullptr, first.dtype, first.shape, Dims::filled(first.rank(), 0)};
  const bool aligned = rows_start_alike(first, origin, axis, lanes) && plan.length % lanes == 0;
  // In a short row most packs would be cut by one of its ends.
  plan.packed = (aligned || plan.length >= 32 * lanes) &&
                std::all_of(operands.begin(), operands.end(), [&](const View* view) {
                  return view->strides[axis] == 1 && rows_start_alike(*view, first, axis, lanes);
                });
  plan.gapless = plan.packed && std::all_of(operands.begin(), operands.end(),
                                            [](const View* view) { return view->is_dense(); });

  const int64_t packs = ceil_div(plan.length + (plan.packed && !aligned ? lanes - 1 : 0), lanes);
  const int64_t resident_threads = int64_t{ctx.sm_count} * 1024;
  if (first.strides[axis] != 1 && plan.rows >= resident_threads / 8) {
    plan.width = 1;  // neighbouring threads take neighbouring rows, and so coalesce
  } else {
    // A few threads abreast, so that each store instruction fills whole sectors.
    const int narrowest = power_of_two_covering(packs, plan.packed ? 2 : 16);
    plan.width = std::max(
        power_of_two_covering(ceil_div(plan.length, lanes * (kPacksPerThread - 1)), widest),
        narrowest);
  }
  plan.cached = packs <= int64_t{plan.width} * kPacksPerThread;
  return plan;
}

}  // namespace nvgpu
