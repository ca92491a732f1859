#include "headers/indexing/along_axis_kernel.h"
#include "headers/math/where_kernel.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/indexing.h"
#include "kernels/primitives/map.cuh"

namespace nvgpu {
namespace {

// A cell's group is the values sent to it, and its old value if include_self.
enum class Reduce { kAssign, kAdd, kMultiply, kMean, kMinimum, kMaximum };

Reduce parse_reduce(const std::string& name) {
  if (name == "assign") return Reduce::kAssign;
  if (name == "add") return Reduce::kAdd;
  if (name == "mul" || name == "multiply") return Reduce::kMultiply;
  if (name == "mean") return Reduce::kMean;
  if (name == "amin") return Reduce::kMinimum;
  require(name == "amax", "reduce is '", name,
          "', and must be assign, add, mul, multiply, mean, amax or amin");
  return Reduce::kMaximum;
}

bool is_extreme(Reduce reduce) { return reduce == Reduce::kMinimum || reduce == Reduce::kMaximum; }

ScatterMode scatter_mode(Reduce reduce) {
  switch (reduce) {
    case Reduce::kAssign: return ScatterMode::kAssign;
    case Reduce::kMultiply: return ScatterMode::kMultiply;
    case Reduce::kMinimum: return ScatterMode::kMinimum;
    case Reduce::kMaximum: return ScatterMode::kMaximum;
    default: return ScatterMode::kAdd;
  }
}

Scalar identity_of(Reduce reduce, DType dtype) {
  Scalar identity = reduce == Reduce::kMultiply ? 1 : 0;
  dispatch<Reals>(dtype, [&](auto zero) {
    using A = Compute<decltype(zero)>;
    if (reduce == Reduce::kMinimum) identity = highest<A>();
    if (reduce == Reduce::kMaximum) identity = lowest<A>();
  });
  return identity;
}

int checked_axis(const View& x, const View& index, int axis) {
  require(x.rank() == index.rank(), "indices of shape ", index.shape, " do not have the rank of ",
          x.shape);
  axis = normalize_axis(axis, x.rank());
  for (int d = 0; d < x.rank() && !index.empty(); ++d) {
    require(d == axis || index.shape[d] <= x.shape[d], "indices of shape ", index.shape,
            " are larger than ", x.shape, " in dimension ", d);
  }
  return axis;
}

View values_in_use(View values, const Dims& index_shape) {
  require(values.rank() == index_shape.size(), "values of shape ", values.shape,
          " do not have the rank of indices of shape ", index_shape);
  for (int d = 0; d < values.rank(); ++d) values = values.slice(d, 0, index_shape[d]);
  return values;
}

// For each cell, the sum of the terms sent to it.
View sum_by_cell(Context& ctx, const Dims& cells, int axis, const View& index, const View& terms) {
  const View sums = ctx.scratch(terms.dtype, cells);
  scatter(ctx, constant(ctx, 0, terms.dtype), axis, index, terms, ScatterMode::kAdd, sums);
  return sums;
}

View gathered(Context& ctx, const View& source, int axis, const View& index) {
  const View result = ctx.scratch(source.dtype, index.shape);
  gather(ctx, source, axis, index, result);
  return result;
}

struct Average {
  bool include_self;

  template <class A>
  __device__ A operator()(A sum, int32_t arrivals) const {
    if (arrivals == 0) return sum;
    const int64_t count = arrivals + include_self;
    if constexpr (std::is_integral_v<A>) return sum / count - (sum % count < 0);  // the floor
    return sum / count;
  }
};

// An extreme ignores the NaNs that arrive, unless nothing else does.
enum Arrival : int32_t { kNothing, kOnlyNans, kNumber };

struct KindOfArrival {
  static constexpr int kLanes = 1;
  template <class A>
  __device__ int32_t operator()(A value) const {
    return is_nan(value) ? kOnlyNans : kNumber;
  }
};

struct NanIfOnlyNans {
  static constexpr int kLanes = 1;
  template <class A>
  __device__ A operator()(A extreme, int32_t arrival) const {
    return arrival == kOnlyNans ? A(NAN) : extreme;
  }
};

void restore_lone_nans(Context& ctx, const View& index, const View& values, int axis,
                       const View& out) {
  const View of_values = ctx.scratch(DType::kInt32, index.shape);
  const View of_cells = ctx.scratch(DType::kInt32, out.shape);
  dispatch<Floats>(out.dtype, [&](auto zero) {
    using T = decltype(zero);
    map_as<int32_t, T>(ctx, KindOfArrival{}, of_values, values);
    scatter(ctx, constant(ctx, int{kNothing}, DType::kInt32), axis, index, of_values,
            ScatterMode::kMaximum, of_cells);
    map_as<T, T, int32_t>(ctx, NanIfOnlyNans{}, out, out, of_cells);
  });
}

struct Equals {
  template <class A>
  __device__ int32_t operator()(A a, A b) const {
    return a == b;
  }
};

// The members of a mean share their cell's gradient equally, and so do those tied for an extreme.
// The first form runs on the cells, and the second on the values sent to them.
struct GroupGradient {
  static constexpr int kLanes = 2;
  Reduce reduce;
  bool include_self;

  template <class A>
  __device__ A of_member(A share, A member, A out) const {
    return reduce == Reduce::kMean || member == out ? share : 0;
  }

  template <class A>
  __device__ void operator()(A& share, A& dx, A x, A out, A dout, int32_t arrivals,
                             int32_t tied) const {
    const int32_t members =
        reduce == Reduce::kMean ? arrivals + include_self : tied + (include_self && x == out);
    share = dout / members;
    dx = arrivals == 0 ? dout : include_self ? of_member(share, x, out) : 0;
  }

  template <class A>
  __device__ A operator()(A share, A value, A out) const {
    return of_member(share, value, out);
  }
};

template <class A>
void group_gradients(Context& ctx, const GroupGradient& op, const View& x, const View& index,
                     const View& values, const View& out, const View& dout, int axis,
                     const OptionalView& dx, const OptionalView& dvalues) {
  const auto wide = [&](const View& view) { return converted(ctx, view, kDType<A>); };
  const View result = wide(out), members = wide(values);
  const View results_met = gathered(ctx, result, axis, index);
  const View arrivals = sum_by_cell(ctx, x.shape, axis, index, constant(ctx, 1, DType::kInt32));
  View tied = arrivals;
  if (is_extreme(op.reduce)) {
    const View is_tied = ctx.scratch(DType::kInt32, index.shape);
    map_as<int32_t, A, A>(ctx, Equals{}, is_tied, members, results_met);
    tied = sum_by_cell(ctx, x.shape, axis, index, is_tied);
  }
  const View shares = ctx.scratch(kDType<A>, x.shape), of_x = ctx.scratch(kDType<A>, x.shape);
  for_each(ctx, op, write<A>(shares), write<A>(of_x), read<A>(wide(x)), read<A>(result),
           read<A>(wide(dout)), read<int32_t>(arrivals), read<int32_t>(tied));
  if (dx) copy(ctx, of_x, *dx);
  if (!dvalues) return;
  const View of_values = gathered(ctx, shares, axis, index);
  map_as<A, A, A, A>(ctx, op, of_values, of_values, members, results_met);
  copy(ctx, of_values, *dvalues);
}

// No division takes a zero out of a product again, so zeros are counted apart.
struct SetZeroApart {
  template <class A>
  __device__ void operator()(A& factor, int32_t& is_zero, A member) const {
    is_zero = member == 0;
    factor = is_zero ? 1 : member;
  }
};

struct ProductOfOthers {
  static constexpr int kLanes = 2;

  template <class A>
  __device__ A operator()(A member, A dout, A product_of_nonzeros, int32_t zeros) const {
    if (zeros > (member == 0)) return 0;
    return dout * (member == 0 ? product_of_nonzeros : product_of_nonzeros / member);
  }
};

struct OldFactorGradient {
  static constexpr int kLanes = 2;
  bool include_self;

  template <class A>
  __device__ A operator()(A x, A dout, A product_of_nonzeros, int32_t zeros,
                          int32_t arrivals) const {
    if (arrivals == 0) return dout;
    return include_self ? ProductOfOthers{}(x, dout, product_of_nonzeros, zeros) : 0;
  }
};

template <class A>
void product_gradients(Context& ctx, bool include_self, const View& x, const View& index,
                       const View& values, const View& dout, int axis, const OptionalView& dx,
                       const OptionalView& dvalues) {
  const auto wide = [&](const View& view) { return converted(ctx, view, kDType<A>); };
  const auto zeros_apart = [&](const View& members, const Dims& shape) {
    const View factors = ctx.scratch(kDType<A>, shape), zeros = ctx.scratch(DType::kInt32, shape);
    for_each(ctx, SetZeroApart{}, write<A>(factors), write<int32_t>(zeros),
             read<A>(members.broadcast_to(shape)));
    return std::pair{factors, zeros};
  };
  const View old = wide(x), members = wide(values), incoming = wide(dout);
  const auto [products, zeros] =
      zeros_apart(include_self ? old : constant(ctx, 1, kDType<A>), x.shape);
  const auto [factors, is_zero] = zeros_apart(members, index.shape);
  scatter(ctx, products, axis, index, factors, ScatterMode::kMultiply, products);
  scatter(ctx, zeros, axis, index, is_zero, ScatterMode::kAdd, zeros);
  if (dvalues) {
    const auto met = [&](const View& cells) { return gathered(ctx, cells, axis, index); };
    map_as<A, A, A, A, int32_t>(ctx, ProductOfOthers{}, factors, members, met(incoming),
                                met(products), met(zeros));
    copy(ctx, factors, *dvalues);
  }
  if (!dx) return;
  const View arrivals = sum_by_cell(ctx, x.shape, axis, index, constant(ctx, 1, DType::kInt32));
  map_as<A, A, A, A, int32_t, int32_t>(ctx, OldFactorGradient{include_self}, products, old,
                                       incoming, products, zeros, arrivals);
  copy(ctx, products, *dx);
}

// The ids of multiplex, as an index into the inputs stacked along a new first axis.
View stack_index(Context& ctx, const View& ids, const Dims& rows) {
  return reshaped(ctx, ids, Dims::filled(rows.size() + 1, 1).with(1, rows[0]));
}

}  // namespace

void ops::take_along_axis(Context& ctx, const View& x, const View& index, int axis,
                          const View& out) {
  if (x.empty()) return fill(ctx, 0, out);
  gather(ctx, x, checked_axis(x, index, axis), index, out);
}

void ops::take_along_axis_grad(Context& ctx, const View& index, const View& dout, int axis,
                               const View& dx) {
  if (dx.empty()) return;
  scatter(ctx, constant(ctx, 0, dx.dtype), checked_axis(dx, index, axis), index, dout,
          ScatterMode::kAdd, dx);
}

void ops::put_along_axis(Context& ctx, const View& x, const View& index, const View& values,
                         int axis, const std::string& reduce_name, bool include_self,
                         const View& out) {
  const Reduce reduce = parse_reduce(reduce_name);
  axis = checked_axis(x, index, axis);
  require(values.dtype == x.dtype, "values of ", values.dtype, " cannot go into ", x.dtype);
  if (index.empty() || x.empty()) return copy(ctx, x, out);
  const View positions = unaliased(ctx, index, out);
  const View used = unaliased(ctx, values_in_use(values, index.shape), out);

  // A sum of halves may overflow although its mean does not.
  const bool sum_apart = reduce == Reduce::kMean && is_half(out.dtype);
  const View result = sum_apart ? ctx.scratch(DType::kFloat32, out.shape) : out;
  View initial = x;
  if (!include_self && reduce != Reduce::kAssign) {
    scatter(ctx, x, axis, positions, constant(ctx, identity_of(reduce, x.dtype), result.dtype),
            ScatterMode::kAssign, result);
    initial = result;
  }
  scatter(ctx, initial, axis, positions, converted(ctx, used, result.dtype), scatter_mode(reduce),
          result);
  if (is_extreme(reduce) && !include_self && is_floating(out.dtype)) {
    restore_lone_nans(ctx, positions, used, axis, out);
  }
  if (reduce != Reduce::kMean) return;

  const View arrivals = sum_by_cell(ctx, x.shape, axis, positions, constant(ctx, 1, DType::kInt32));
  dispatch<Reals>(out.dtype, [&](auto zero) {
    using T = decltype(zero);
    map_as<T, Compute<T>, int32_t>(ctx, Average{include_self}, out, result, arrivals);
  });
}

void ops::put_along_axis_grad(Context& ctx, const View& x, const View& index, const View& values,
                              const View& out, const View& dout, int axis,
                              const std::string& reduce_name, bool include_self,
                              const OptionalView& dx, const OptionalView& dvalues) {
  const Reduce reduce = parse_reduce(reduce_name);
  axis = checked_axis(x, index, axis);
  if (index.empty() || x.empty()) {
    if (dx) copy(ctx, dout, *dx);
    if (dvalues) fill(ctx, 0, *dvalues);
    return;
  }
  const bool in_float = compute_dtype(x.dtype) == DType::kFloat32;
  if (reduce == Reduce::kMultiply) {
    const auto run = in_float ? product_gradients<float> : product_gradients<double>;
    return run(ctx, include_self, x, index, values_in_use(values, index.shape), dout, axis, dx,
               dvalues);
  }
  if (reduce != Reduce::kAssign && reduce != Reduce::kAdd) {
    const auto run = in_float ? group_gradients<float> : group_gradients<double>;
    return run(ctx, {reduce, include_self}, x, index, values_in_use(values, index.shape), out, dout,
               axis, dx, dvalues);
  }

  if (dvalues) gather(ctx, dout, axis, index, *dvalues);
  if (dvalues && reduce == Reduce::kAssign) {
    keep_where(ctx, last_writers(ctx, index, axis, x.shape[axis]), *dvalues, *dvalues);
  }
  if (!dx) return;
  if (reduce == Reduce::kAdd && include_self) return copy(ctx, dout, *dx);
  scatter(ctx, dout, axis, index, constant(ctx, 0, dx->dtype), ScatterMode::kAssign, *dx);
}

void ops::index_sample(Context& ctx, const View& x, const View& index, const View& out) {
  gather(ctx, x, 1, index, out, Negatives::kRefuse);
}

void ops::index_sample_grad(Context& ctx, const View& index, const View& dout, const View& dx) {
  scatter(ctx, constant(ctx, 0, dx.dtype), 1, index, dout, ScatterMode::kAdd, dx,
          Negatives::kRefuse);
}

void ops::multiplex(Context& ctx, const std::vector<View>& inputs, const View& ids,
                    const View& out) {
  const int64_t count = inputs.size();
  const View stack = ctx.scratch(out.dtype, join({count}, out.shape));
  for (int64_t i = 0; i < count; ++i) {
    copy(ctx, inputs[i].slice(0, 0, out.shape[0]), stack.select(0, i));
  }
  gather(ctx, stack, 0, stack_index(ctx, ids, out.shape), out.unsqueeze(0), Negatives::kRefuse);
}

void ops::multiplex_grad(Context& ctx, const View& ids, const View& dout,
                         const std::vector<OptionalView>& dinputs) {
  const int64_t count = dinputs.size();
  const View stack = ctx.scratch(dout.dtype, join({count}, dout.shape));
  scatter(ctx, constant(ctx, 0, dout.dtype), 0, stack_index(ctx, ids, dout.shape),
          dout.unsqueeze(0), ScatterMode::kAssign, stack, Negatives::kRefuse);
  for (int64_t i = 0; i < count; ++i) {
    if (dinputs[i]) copy(ctx, stack.select(0, i), *dinputs[i]);
  }
}

}  // namespace nvgpu
