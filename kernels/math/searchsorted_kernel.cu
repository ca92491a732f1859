#include "headers/math/searchsorted_kernel.h"
#include "kernels/device/binary_search.cuh"
#include "kernels/math/working_dtype.h"
#include "kernels/primitives/for_each.cuh"

namespace nvgpu {
namespace {

struct Search {
  static constexpr int kLanes = 1;
  int64_t length;
  bool right;

  template <class A>
  __device__ void operator()(int64_t& out, A value, const A* row) const {
    const auto precedes = [](A a, A b) { return a < b || (is_nan(b) && !is_nan(a)); };
    out = count_leading(length, [&](int64_t i) {
      return right ? !precedes(value, row[i]) : precedes(row[i], value);
    });
  }
};

// float, double or int64: the cheapest in which the two compare as they should.
DType compared_as(DType a, DType b) {
  if (!is_floating(a) && !is_floating(b)) return DType::kInt64;
  return compute_dtype(a) == compute_dtype(b) ? compute_dtype(a) : DType::kFloat64;
}

}  // namespace

void ops::searchsorted(Context& ctx, const View& sequence, const View& values, bool right,
                       const View& out) {
  const int axis = sequence.rank() - 1;
  require(axis == 0 || (axis > 0 && values.rank() == axis + 1 &&
                        values.shape.range(0, axis) == sequence.shape.range(0, axis)),
          "a sequence of shape ", sequence.shape, " does not fit values of shape ", values.shape);
  if (sequence.empty()) return fill(ctx, 0, out);
  const DType dtype = compared_as(sequence.dtype, values.dtype);
  const View rows = densified(ctx, converted(ctx, sequence, dtype));
  const View row_starts = axis == 0 ? rows.select(0, 0) : rows.slice(axis, 0, 1);
  write_as(ctx, DType::kInt64, out, [&](const View& counts) {
    dispatch<Types<float, double, int64_t>>(dtype, [&](auto zero) {
      using T = decltype(zero);
      for_each(ctx, Search{sequence.shape[axis], right}, write<int64_t>(counts),
               read<T>(converted(ctx, values, dtype)), address<T>(row_starts));
    });
  });
}

}  // namespace nvgpu
