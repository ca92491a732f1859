#include <cmath>

#include "headers/flags.h"
#include "headers/math/arithmetic_kernel.h"
#include "headers/math/where_kernel.h"
#include "headers/sparse/products_kernel.h"
#include "kernels/device/binary_search.cuh"
#include "kernels/device/group.cuh"
#include "kernels/device/numbers/math.cuh"
#include "kernels/libraries/cusparse.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/dispatch.cuh"
#include "kernels/primitives/for_range.cuh"
#include "kernels/primitives/running_sum.h"
#include "kernels/primitives/sparse_rows.h"

namespace nvgpu {
namespace {

struct SplitKey {
  const int64_t* keys;
  int64_t height, width;
  int64_t *rows, *columns;

  __device__ void operator()(int64_t i) const {
    rows[i] = keys[i] / width;
    columns[i] = rows[i] / height * width + keys[i] % width;
  }
};

struct CountTerms {
  const int64_t *middles, *starts;
  int64_t* counts;
  __device__ void operator()(int64_t i) const {
    counts[i] = starts[middles[i] + 1] - starts[middles[i]];
  }
};

struct ListTerms {
  const int64_t *ends, *rows, *middles, *starts, *order, *right_keys;
  int64_t entries, width;
  int64_t *keys, *left, *right;

  __device__ void operator()(int64_t i) const {
    const int64_t entry = left[i] =
        count_leading(entries, [&](int64_t at) { return ends[at] <= i; });
    right[i] = order[starts[middles[entry] + 1] - (ends[entry] - i)];
    keys[i] = rows[entry] * width + right_keys[right[i]] % width;
  }
};

// The elements that one group of lanes visits.
struct GroupWalk {
  const int64_t *starts, *order;
  int64_t groups, width;
  int lanes;

  template <class Visit>
  __device__ void operator()(Visit visit) const {
    const auto [task, lane] = group_place(lanes);
    const int64_t group = task / width;
    if (group >= groups) return;
    for (int64_t at = starts[group] + lane; at < starts[group + 1]; at += lanes) {
      visit((order ? order[at] : at) * width + task % width);
    }
  }
};

// A group that is wholly hidden gives zeros.
template <class A>
__global__ void softmax_kernel(GroupWalk walk, const A* x, A* out) {
  A peak = -infinity<A>(), total = 0;
  walk([&](int64_t i) { peak = maximum(peak, x[i]); });
  peak = warp_reduce(peak, walk.lanes, [](A a, A b) { return maximum(a, b); });
  const auto weight = [&](int64_t i) { return x[i] == -infinity<A>() ? A(0) : exp(x[i] - peak); };
  walk([&](int64_t i) { total += weight(i); });
  total = warp_reduce(total, walk.lanes, Plus{});
  walk([&](int64_t i) { out[i] = total == 0 ? 0 : weight(i) / total; });
}

template <class A>
__global__ void softmax_grad_kernel(GroupWalk walk, const A* out, const A* dout, A* dx) {
  A mean = 0;
  walk([&](int64_t i) { mean += out[i] * dout[i]; });
  mean = warp_reduce(mean, walk.lanes, Plus{});
  walk([&](int64_t i) { dx[i] = out[i] * (dout[i] - mean); });
}

// Calls run(walk, grid, result) with the result in the compute type.
template <class Run>
void over_groups(Context& ctx, const Groups& groups, const View& out, Run run) {
  if (out.empty()) return;
  const int64_t count = groups.starts.numel() - 1, width = out.numel() / out.shape[0];
  const GroupWalk walk{
      groups.starts.as<int64_t>(), groups.order ? groups.order->as<int64_t>() : nullptr, count,
      width, static_cast<int>(power_of_two_covering(ceil_div(out.shape[0], count), kWarpSize))};
  const View result = is_half(out.dtype) ? ctx.scratch(DType::kFloat32, out.shape) : out;
  dispatch<WideFloats>(result.dtype, [&](auto zero) {
    run(walk, LaunchShape{ceil_div(count * width, kBlockSize / walk.lanes)},
        result.as<decltype(zero)>());
  });
  if (result.data != out.data) copy(ctx, result, out);
}

template <class A>
const A* widened(Context& ctx, const View& x, const A*) {
  return densified(ctx, converted(ctx, x, compute_dtype(x.dtype))).as<A>();
}

template <class A>
struct ScaleAndHide {
  const int64_t *rows, *columns;
  const bool *keys, *pairs, *entries;
  int64_t length, heads;
  A scale;
  A* scores;

  __device__ void operator()(int64_t i) const {
    const int64_t key = columns[i] % length;
    const bool is_seen = (!entries || entries[i]) &&
                         (!keys || keys[rows[i] / length / heads * length + key]) &&
                         (!pairs || pairs[rows[i] % length * length + key]);
    scores[i] = is_seen ? scores[i] * scale : -infinity<A>();
  }
};

// Offsets that are bad stay as they are, for the usual check to report.
struct ClaimPadding {
  const int64_t *offsets, *given_columns;
  int64_t rows, room;
  int64_t *whole_offsets, *columns;
  bool* is_used;

  __device__ void operator()(int64_t i) const {
    const int64_t last = (i / room + 1) * (rows + 1) - 1, used = offsets[last];
    is_used[i] = i % room < used;
    columns[i] = is_used[i] ? given_columns[i] : 0;
    if (i % room == 0 && used >= offsets[last - 1] && used < room) whole_offsets[last] = room;
  }
};

const View& rows_in(Context& ctx, SparseMatrix& a) {
  if (!a.rows) a.rows = rows_of_entries(ctx, {a.starts, 0, a.columns});
  return *a.rows;
}

View by_position(const View& x) { return x.reshape({x.shape.range(0, 3).product(), x.shape[3]}); }

}  // namespace

SparseMatrix ops::matrix_of(Context& ctx, const Pattern& pattern) {
  const Dims& shape = pattern.shape;
  const int64_t matrices = shape.range(0, shape.size() - 2).product(),
                height = shape[shape.size() - 2];
  const View rows = ctx.scratch(DType::kInt64, {pattern.count()}),
             columns = ctx.scratch(rows.dtype, rows.shape);
  for_range(ctx, pattern.count(),
            SplitKey{pattern.keys.as<int64_t>(), height, shape.back(), rows.as<int64_t>(),
                     columns.as<int64_t>()});
  return {
      matrices * height, matrices * shape.back(),
      pattern.is_coalesced ? OptionalView(starts_of(ctx, rows, matrices * height)) : std::nullopt,
      rows, columns};
}

SparseMatrix ops::matrix_of(Context& ctx, const View& offsets, const View& columns,
                            const Dims& shape) {
  const View starts = row_starts(ctx, offsets, columns.numel(), shape);
  if (shape.size() == 2)
    return {shape[0], shape[1], starts, std::nullopt, checked_indices(ctx, columns, shape[1])};
  SparseMatrix batch = matrix_of(ctx, pattern_of_rows(ctx, offsets, columns, shape));
  return batch.starts = starts, batch;
}

PaddedMatrix ops::padded_matrix_of(Context& ctx, const View& offsets, const View& columns,
                                   const Dims& shape) {
  const int64_t matrices = shape[0], rows = shape[1], count = columns.numel();
  require(offsets.numel() == matrices * (rows + 1) &&
              (count == 0 || (matrices * rows > 0 && count % matrices == 0)),
          "offsets of shape ", offsets.shape, " and columns of shape ", columns.shape,
          " do not fit ", matrices, " matrices of ", rows, " rows");
  const auto numbers = [&](const View& x) {
    return densified(ctx, converted(ctx, x, DType::kInt64)).as<int64_t>();
  };
  const View whole_offsets = ctx.scratch(DType::kInt64, offsets.shape),
             whole_columns = ctx.scratch(DType::kInt64, {count}),
             is_used = ctx.scratch(DType::kBool, {count});
  copy(ctx, offsets, whole_offsets);
  for_range(
      ctx, count,
      ClaimPadding{numbers(offsets), numbers(columns), rows, count / std::max<int64_t>(matrices, 1),
                   whole_offsets.as<int64_t>(), whole_columns.as<int64_t>(), is_used.as<bool>()});
  return {matrix_of(ctx, whole_offsets, whole_columns, shape), is_used};
}

SparseMatrix ops::transposed(Context& ctx, SparseMatrix& a) {
  return {a.width, a.height, std::nullopt, a.columns, rows_in(ctx, a)};
}

void ops::sparse_product(Context& ctx, const SparseMatrix& a, const View& values, const View& x,
                         const View& out) {
  if (values.empty() || out.empty()) return fill(ctx, 0, out);
  SparseRows rows{a.starts, 0, a.columns};
  View factors = values.flatten();
  if (!a.starts) {
    const auto [starts, order] = by_column(ctx, *a.rows, a.height);
    rows = {starts, 0, taken(ctx, a.columns, order)}, factors = taken(ctx, factors, order);
  }
  const bool has_library = !kEmulated && compute_dtype(x.dtype) == x.dtype &&
                           (is_floating(x.dtype) || is_complex(x.dtype));
  if (!has_library || environment_flag("FLAGS_cudnn_deterministic", false))
    return sum_rows(ctx, rows, factors, x, out);
  const View result = out.is_dense() ? out : ctx.scratch(out.dtype, out.shape);
  cusparse::product(ctx, *rows.starts, rows.columns, densified(ctx, factors), densified(ctx, x),
                    result);
  if (result.data != out.data) copy(ctx, result, out);
}

void ops::sampled_product(Context& ctx, SparseMatrix& a, const View& x, const View& y,
                          const View& out) {
  if (!out.empty()) dot_rows(ctx, x, rows_in(ctx, a), y, a.columns, out.flatten());
}

Terms ops::terms_of_product(Context& ctx, const Pattern& a, const Pattern& b) {
  const auto numbers = [&](int64_t count) { return ctx.scratch(DType::kInt64, {count}); };
  if (a.keys.empty() || b.keys.empty()) return {numbers(0), numbers(0), numbers(0)};
  const SparseMatrix left = matrix_of(ctx, a), right = matrix_of(ctx, b);
  const auto [starts, order] = by_column(ctx, *right.rows, right.height);
  const View ends = numbers(a.count());
  for_range(ctx, a.count(),
            CountTerms{left.columns.as<int64_t>(), starts.as<int64_t>(), ends.as<int64_t>()});
  running_sum(ctx, ends, 0, ends);
  const int64_t count = ctx.download(ends.as<int64_t>() + a.count() - 1);
  const Terms terms{numbers(count), numbers(count), numbers(count)};
  for_range(ctx, count,
            ListTerms{ends.as<int64_t>(), left.rows->as<int64_t>(), left.columns.as<int64_t>(),
                      starts.as<int64_t>(), order.as<int64_t>(), b.keys.as<int64_t>(), a.count(),
                      b.shape.back(), terms.keys.as<int64_t>(), terms.left.as<int64_t>(),
                      terms.right.as<int64_t>()});
  return terms;
}

void ops::softmax_in_groups(Context& ctx, const Groups& groups, const View& x, const View& out) {
  over_groups(ctx, groups, out, [&](const GroupWalk& walk, const LaunchShape& grid, auto* result) {
    launch(ctx, softmax_kernel<std::decay_t<decltype(*result)>>, grid, walk,
           widened(ctx, x, result), result);
  });
}

void ops::softmax_in_groups_grad(Context& ctx, const Groups& groups, const View& out,
                                 const View& dout, const View& dx) {
  over_groups(ctx, groups, dx, [&](const GroupWalk& walk, const LaunchShape& grid, auto* result) {
    launch(ctx, softmax_grad_kernel<std::decay_t<decltype(*result)>>, grid, walk,
           widened(ctx, out, result), widened(ctx, dout, result), result);
  });
}

void ops::sparse_attention(Context& ctx, SparseMatrix a, const View& q, const View& k,
                           const View& v, const SparseAttentionMasks& masks, const View& weights,
                           const View& out, const OptionalView& plain_products) {
  const int64_t length = q.shape[2];
  const auto seen = [&](const OptionalView& mask, const Dims& shape) -> const bool* {
    if (!mask) return nullptr;
    require(mask->shape == shape, "a mask must have shape ", shape, ", but has ", mask->shape);
    return densified(ctx, converted(ctx, *mask, DType::kBool)).as<bool>();
  };
  const View products = ctx.scratch(q.dtype, weights.shape);
  sampled_product(ctx, a, by_position(q), by_position(k), products);
  if (plain_products) keep_where(ctx, masks.entries.value(), products, *plain_products);
  const View scores = converted(ctx, products, compute_dtype(q.dtype));
  dispatch<WideFloats>(scores.dtype, [&](auto zero) {
    using A = decltype(zero);
    for_range(
        ctx, scores.numel(),
        ScaleAndHide<A>{rows_in(ctx, a).as<int64_t>(), a.columns.as<int64_t>(),
                        seen(masks.keys, {q.shape[0], length}), seen(masks.pairs, {length, length}),
                        seen(masks.entries, weights.shape), length, q.shape[1],
                        A(1 / std::sqrt(q.shape[3])), scores.as<A>()});
  });
  softmax_in_groups(ctx, {{}, *a.starts, std::nullopt}, scores, weights);
  sparse_product(ctx, a, weights, by_position(v), by_position(out));
}

void ops::sparse_attention_grad(Context& ctx, SparseMatrix a, const View& q, const View& k,
                                const View& v, const View& weights, const View& dout,
                                const OptionalView& dq, const OptionalView& dk,
                                const OptionalView& dv) {
  const View slopes = ctx.scratch(q.dtype, weights.shape);
  sampled_product(ctx, a, by_position(dout), by_position(v), slopes);
  softmax_in_groups_grad(ctx, {{}, *a.starts, std::nullopt}, weights, slopes, slopes);
  scale(ctx, slopes, 1 / std::sqrt(q.shape[3]), 0, true, slopes);
  if (dq) sparse_product(ctx, a, slopes, by_position(k), by_position(*dq));
  if (dk) sparse_product(ctx, transposed(ctx, a), slopes, by_position(q), by_position(*dk));
  if (dv) sparse_product(ctx, transposed(ctx, a), weights, by_position(dout), by_position(*dv));
}

}  // namespace nvgpu
