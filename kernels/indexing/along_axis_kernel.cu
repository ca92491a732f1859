#include "headers/indexing/along_axis_kernel.h"
#include "headers/math/where_kernel.h"
#include "kernels/math/scaled.cuh"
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

// The extreme of a group that holds a NaN is that NaN.
struct Equals {
  template <class A>
  __device__ int32_t operator()(A a, A b) const {
    return a == b || (is_nan(a) && is_nan(b));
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
    return reduce == Reduce::kMean || Equals{}(member, out) ? share : 0;
  }

  template <class A>
  __device__ void operator()(A& share, A& dx, A x, A out, A dout, int32_t arrivals,
                             int32_t tied) const {
    const int32_t members = reduce == Reduce::kMean ? arrivals + include_self
                                                    : tied + (include_self && Equals{}(x, out));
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

struct TakeApart {
  static constexpr int kLanes = 1;

  __device__ void operator()(double& factor, int64_t& power, int64_t& odd, double member) const {
    const Scaled<double> scaled = OddFactors::ordinary(member);
    factor = scaled.factor;
    power = scaled.power;
    odd = OddFactors::in(member);
  }
};

struct FactorGradient {
  static constexpr int kLanes = 1;
  bool is_member;

  __device__ double operator()(double x, double dout, double factor, int64_t power, int64_t odd,
                               int32_t arrivals) const {
    if (arrivals == 0) return dout;
    return is_member ? OddFactors::gradient(dout, x, Scaled<double>::of(factor, power), odd) : 0;
  }
};

// In float64 and with the powers of two apart, since a cell's product may be out of range although
// its gradients are not.
void product_gradients(Context& ctx, bool include_self, const View& x, const View& index,
                       const View& values, const View& dout, int axis, const OptionalView& dx,
                       const OptionalView& dvalues) {
  struct Parts {
    View factors, powers, odd;
  };
  const auto wide = [&](const View& view) { return converted(ctx, view, DType::kFloat64); };
  const auto parts_of = [&](const View& members, const Dims& shape) {
    const Parts parts{ctx.scratch(DType::kFloat64, shape), ctx.scratch(DType::kInt64, shape),
                      ctx.scratch(DType::kInt64, shape)};
    for_each(ctx, TakeApart{}, write<double>(parts.factors), write<int64_t>(parts.powers),
             write<int64_t>(parts.odd), read<double>(members.broadcast_to(shape)));
    return parts;
  };
  const auto write_gradient = [&](bool is_member, const View& members, const View& incoming,
                                  const Parts& group, const View& arrivals, const View& gradient) {
    map_as<double, double, double, double, int64_t, int64_t, int32_t>(
        ctx, FactorGradient{is_member}, group.factors, members, incoming, group.factors,
        group.powers, group.odd, arrivals);
    copy(ctx, group.factors, gradient);
  };
  const View old = wide(x), members = wide(values), incoming = wide(dout);
  const View one = constant(ctx, 1, DType::kInt32);
  const Parts cells = parts_of(include_self ? old : wide(one), x.shape);
  const Parts sent = parts_of(members, index.shape);
  scatter(ctx, cells.factors, axis, index, sent.factors, ScatterMode::kMultiply, cells.factors);
  scatter(ctx, cells.powers, axis, index, sent.powers, ScatterMode::kAdd, cells.powers);
  scatter(ctx, cells.odd, axis, index, sent.odd, ScatterMode::kAdd, cells.odd);
  if (dvalues) {
    const auto met = [&](const View& of_cells) { return gathered(ctx, of_cells, axis, index); };
    write_gradient(true, members, met(incoming),
                   {met(cells.factors), met(cells.powers), met(cells.odd)}, one, *dvalues);
  }
  if (!dx) return;
  write_gradient(include_self, old, incoming, cells, sum_by_cell(ctx, x.shape, axis, index, one),
                 *dx);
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
                              const OptionalView& dx, const OptionalView& all_dvalues) {
  const Reduce reduce = parse_reduce(reduce_name);
  axis = checked_axis(x, index, axis);
  if (all_dvalues && (x.empty() || all_dvalues->shape != index.shape)) fill(ctx, 0, *all_dvalues);
  if (index.empty() || x.empty()) {
    if (dx) copy(ctx, dout, *dx);
    return;
  }
  OptionalView dvalues;
  if (all_dvalues) dvalues = values_in_use(*all_dvalues, index.shape);
  if (reduce == Reduce::kMultiply) {
    return product_gradients(ctx, include_self, x, index, values_in_use(values, index.shape), dout,
                             axis, dx, dvalues);
  }
  if (reduce != Reduce::kAssign && reduce != Reduce::kAdd) {
    const bool in_float = compute_dtype(x.dtype) == DType::kFloat32;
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
