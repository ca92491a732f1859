#include "headers/probes.h"
#include "kernels/device/atomics.cuh"
#include "kernels/primitives/for_range.cuh"

namespace nvgpu {
namespace {

struct CountVisit {
  int64_t first, size;
  int32_t* visits;
  int32_t* index_bytes;

  template <class Index>
  __device__ void operator()(Index i) const {
    if (i == 0) *index_bytes = sizeof i;
    const int64_t slot = static_cast<int64_t>(i) - first;
    if (slot >= 0 && slot < size) atomic_add(visits + slot, 1);
  }
};

template <class Combiner, class T>
struct ApplyAtomic {
  T* cells;
  const int64_t* slots;
  const T* values;

  __device__ void operator()(int64_t i) const {
    atomic_combine<Combiner>(cells + slots[i], widen(values[i]));
  }
};

template <class Combiner>
void apply(Context& ctx, const View& cells, const View& slots, const View& values) {
  dispatch<Reals>(cells.dtype, [&](auto zero) {
    using T = decltype(zero);
    for_range(ctx, slots.numel(),
              ApplyAtomic<Combiner, T>{cells.as<T>(), slots.as<int64_t>(), values.as<T>()});
  });
}

}  // namespace

void probes::count_visits(Context& ctx, int64_t count, int64_t first, const View& visits,
                          int32_t* index_bytes) {
  for_range(ctx, count, CountVisit{first, visits.numel(), visits.as<int32_t>(), index_bytes});
}

void probes::apply_atomically(Context& ctx, const std::string& operation, const View& cells,
                              const View& slots, const View& values) {
  if (operation == "add") return apply<Plus>(ctx, cells, slots, values);
  if (operation == "mul") return apply<Times>(ctx, cells, slots, values);
  if (operation == "min") return apply<Smaller>(ctx, cells, slots, values);
  if (operation == "max") return apply<Larger>(ctx, cells, slots, values);
  fail(ErrorKind::kInvalidArgument, "'", operation, "' is not add, mul, min or max");
}

}  // namespace nvgpu
