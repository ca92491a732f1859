#include "headers/math/order_statistics_kernel.h"
#include "kernels/device/binary_search.cuh"
#include "kernels/math/working_dtype.h"
#include "kernels/primitives/compact.h"
#include "kernels/primitives/indexing.h"
#include "kernels/primitives/map.cuh"
#include "kernels/primitives/scan.cuh"
#include "kernels/primitives/sort.h"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace {

struct StartIfFirst {
  static constexpr int kLanes = 1;
  __device__ void operator()(int64_t& start, bool is_first, int64_t position) const {
    start = is_first ? position : 0;
  }
};

struct DistanceFromStart {
  static constexpr int kLanes = 1;
  __device__ void operator()(int64_t& start, int64_t position) const { start = position - start; }
};

// Where a sequence that never falls first has its final value.
struct FirstToReachTheEnd {
  static constexpr int kLanes = 1;
  int64_t length, stride;
  __device__ void operator()(int64_t& position, const int64_t* rising) const {
    const int64_t last = rising[(length - 1) * stride];
    position = count_leading(length, [&](int64_t i) { return rising[i * stride] < last; });
  }
};

// Integers round towards zero, as Paddle's do. Nothing overflows.
template <class A>
__device__ A midpoint(A low, A high) {
  if constexpr (std::is_integral_v<A>) {
    const A floor = (low & high) + ((low ^ high) >> 1);
    return floor + (floor < 0 && (low ^ high) & 1);
  } else {
    return isinf(low + high) ? low / 2 + high / 2 : (low + high) / 2;
  }
}

struct PickMiddle {
  static constexpr int kLanes = 1;
  int64_t length;
  ops::MedianForm form;

  template <class T>
  __device__ void operator()(Compute<T>& out, const T* sorted, const int64_t* positions,
                             int64_t* indices) const {
    const int64_t numbers =
        count_leading(length, [&](int64_t i) { return !is_nan(widen(sorted[i])); });
    int64_t low = (numbers - 1) >> 1, high = form.averages ? numbers / 2 : low;
    if (!form.skips_nan && numbers < length) low = high = numbers;
    if (low < 0) {
      out = not_a_number<Compute<T>>();
    } else {
      out = midpoint(widen(sorted[low]), widen(sorted[high]));
    }
    indices[0] = low < 0 ? -1 : positions[low];
    if (form.averages) indices[1] = low < 0 ? -1 : positions[high];
  }
};

template <class A>
__device__ bool is_same_value(A a, A b) {
  return a == b || (is_nan(a) && is_nan(b));
}

// 1 for the elements that get a part of the gradient: the middle ones, at `low` and `high`. If
// those are equal and it `shares`, all that equal them; in a row of NaNs alone, where `low` is -1,
// all.
struct MarkMiddle {
  static constexpr int kLanes = 1;
  bool shares;

  template <class A>
  __device__ void operator()(A& mark, const A* row, int64_t low, int64_t high,
                             int64_t position) const {
    const bool is_tie = shares && (low < 0 || is_same_value(row[low], row[high]));
    mark = is_tie ? low < 0 || is_same_value(row[position], row[low])
                  : position == low || position == high;
  }
};

struct ShareOut {
  static constexpr int kLanes = 1;
  template <class A>
  __device__ A operator()(A mark, A marks, A dout) const {
    return mark == 0 ? 0 : dout / marks;
  }
};

// `view`, with the axes that `reduced` has lost moved to the end.
View reduced_axes_last(const View& view, const View& reduced) {
  Dims kept, lost;
  for (int axis = 0; axis < view.rank(); ++axis) {
    (view.shape[axis] == reduced.shape[axis] ? kept : lost).push_back(axis);
  }
  return view.permute(join(kept, lost));
}

// A dense matrix with one row for each element of `reduced`.
View as_rows(Context& ctx, const View& x, const View& reduced) {
  const Dims shape{reduced.numel(), x.numel() / reduced.numel()};
  return densified(ctx, reduced_axes_last(x, reduced)).reshape(shape);
}

}  // namespace

void ops::kthvalue(Context& ctx, const View& x, int64_t k, int axis, const View& out,
                   const View& indices) {
  axis = normalize_axis(axis, x.rank());
  const View rows = x.at_least_1d();
  require(k >= 1 && k <= rows.shape[axis], "k is ", k, ", but axis ", axis, " has ",
          rows.shape[axis], " elements");
  if (x.empty()) return;
  const Dims shape = rows.shape.with(axis, k);
  const View smallest = ctx.scratch(x.dtype, shape), positions = ctx.scratch(DType::kInt64, shape);
  sort(ctx, rows, axis, Order::kAscending, smallest, positions);
  copy(ctx, smallest.slice(axis, k - 1, 1), out.at_least_1d());
  copy(ctx, positions.slice(axis, k - 1, 1), indices.at_least_1d());
}

void ops::mode(Context& ctx, const View& x, int axis, const View& out, const View& indices) {
  axis = normalize_axis(axis, x.rank());
  require(x.at_least_1d().shape[axis] > 0, "axis ", axis, " of shape ", x.shape,
          " has no elements");
  if (out.empty()) return;
  const auto [values, positions] = sorted(ctx, x.at_least_1d(), axis);

  // For each element, where its run starts; then how far in it lies; then the most so far.
  const View runs = ctx.scratch(DType::kInt64, values.shape);
  const auto position = coordinate(runs.shape, axis);
  for_each(ctx, StartIfFirst{}, write<int64_t>(runs), read<bool>(run_starts(ctx, values, axis)),
           position);
  scan<Types<int64_t>, Larger>(ctx, runs, axis, runs);
  for_each(ctx, DistanceFromStart{}, update<int64_t>(runs), position);
  scan<Types<int64_t>, Larger>(ctx, runs, axis, runs);

  const View end_of_longest = ctx.scratch(DType::kInt64, runs.shape.with(axis, 1));
  for_each(ctx, FirstToReachTheEnd{runs.shape[axis], runs.strides[axis]},
           write<int64_t>(end_of_longest), address<int64_t>(runs.slice(axis, 0, 1)));
  gather(ctx, values, axis, end_of_longest, out.at_least_1d());
  gather(ctx, positions, axis, end_of_longest, indices.at_least_1d());
}

void ops::median(Context& ctx, const View& x, MedianForm form, const View& out,
                 const View& indices) {
  if (x.empty()) {
    fill(ctx, is_floating(out.dtype) ? not_a_number<double>() : 0, out);
    return fill(ctx, -1, indices);
  }
  const Sorted rows = sorted(ctx, as_rows(ctx, x, out), 1);
  const View index_rows = indices.reshape({out.numel(), indices.numel() / out.numel()});
  dispatch<Join<Floats, Indices>>(x.dtype, [&](auto zero) {
    using T = decltype(zero);
    for_each(ctx, PickMiddle{rows.values.shape[1], form}, write<T>(out.flatten()),
             address<T>(rows.values.select(1, 0)), address<int64_t>(rows.positions.select(1, 0)),
             address<int64_t>(index_rows.select(1, 0)));
  });
}

void ops::median_grad(Context& ctx, const View& x, const View& indices, const View& dout,
                      bool shares, const View& dx) {
  if (dx.empty()) return;
  const DType dtype = working_dtype(x.dtype);
  const View rows = as_rows(ctx, converted(ctx, x, dtype), dout);
  const Dims column{dout.numel(), 1};
  const View middles = indices.reshape({column[0], indices.numel() / column[0]});
  const View marks = ctx.scratch(dtype, rows.shape), totals = ctx.scratch(dtype, column);
  dispatch<WideFloats>(dtype, [&](auto zero) {
    using T = decltype(zero);
    for_each(ctx, MarkMiddle{shares}, write<T>(marks), address<T>(rows.slice(1, 0, 1)),
             read<int64_t>(middles.slice(1, 0, 1)),
             read<int64_t>(middles.slice(1, middles.shape[1] - 1, 1)), coordinate(rows.shape, 1));
    sum_to(ctx, marks, totals);
    map_as<T, T, T, T>(ctx, ShareOut{}, marks, marks, totals,
                       reshaped(ctx, converted(ctx, dout, dtype), column));
  });
  const View target = reduced_axes_last(dx, dout);
  copy(ctx, marks.reshape(target.shape), target);
}

}  // namespace nvgpu
