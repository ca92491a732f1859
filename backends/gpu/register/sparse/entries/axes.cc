// Ops that move, drop or merge entries along axes.

#include "backends/gpu/register/sparse/entries/formats.h"
#include "headers/math/arithmetic_kernel.h"
#include "headers/nn/softmax_kernel.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace {

// [entries, dense axes...], and back.
View unfolded(const View& values, const Dims& axes) {
  return values.reshape(join({values.shape[0]}, axes));
}
View folded(Call& call, const View& values) {
  return reshaped(call, values, {values.shape[0], values.shape.range(1, values.rank()).product()});
}

AxisMap whole_axes(const Dims& shape, const Dims& strides) {
  return {Dims::filled(shape.size(), 0), shape, strides};
}

// The keys that are left when the axes of size 1 in `kept` are summed away.
View merged_keys(Call& call, const Pattern& pattern, const Dims& kept) {
  Dims strides = dense_strides(kept);
  for (int axis = 0; axis < kept.size(); ++axis) strides[axis] *= kept[axis] != 1;
  return ops::mapped_keys(call, pattern, whole_axes(pattern.shape, strides));
}

template <class Sparse>
void Transpose(Call& call, const Sparse& x, const std::vector<int>& perm, Sparse* out) {
  const Entries entries = entries_of(call, x);
  const int rank = x.dims().size(), sparse_rank = entries.shape.size();
  require(static_cast<int>(perm.size()) == rank, "perm ", dims(perm), " does not fit shape ",
          shape_of(x));
  Dims shape, order{0}, strides = entries.shape;
  for (int axis = 0; axis < rank; ++axis) {
    const int source = normalize_axis(perm[axis], rank);
    require((axis < sparse_rank) == (source < sparse_rank), "perm ", dims(perm), " mixes the ",
            sparse_rank, " sparse axes with dense ones");
    axis < sparse_rank ? shape.push_back(entries.shape[source])
                       : order.push_back(source - sparse_rank + 1);
  }
  for (int axis = 0; axis < sparse_rank; ++axis)
    strides[normalize_axis(perm[axis], rank)] = dense_strides(shape)[axis];
  const View values = unfolded(entries.values, dense_axes(x)).permute(order);
  store(call,
        {{shape, ops::mapped_keys(call, entries, whole_axes(entries.shape, strides))},
         folded(call, values)},
        values.shape.range(1, values.rank()), index_dtype(x), out);
}

template <class Sparse>
void TransposeGrad(Call& call, const Sparse& dout, const std::vector<int>& perm, Sparse* dx) {
  std::vector<int> inverse(perm.size());
  for (size_t axis = 0; axis < perm.size(); ++axis)
    inverse[normalize_axis(perm[axis], perm.size())] = axis;
  Transpose(call, dout, inverse, dx);
}

template <class Sparse>
void Reshape(Call& call, const Sparse& x, const phi::IntArray& wanted, Sparse* out) {
  const Dims dense = dense_axes(x), old = shape_of(x);
  Dims shape = dims(wanted);
  for (int axis = 0; axis < std::min(shape.size(), old.size()); ++axis)
    shape[axis] = shape[axis] == 0 ? old[axis] : shape[axis];
  for (int64_t& size : shape)
    size = size == -1 && shape.product() != 0 ? old.product() / -shape.product() : size;
  const int sparse_rank = shape.size() - dense.size();
  require(sparse_rank > 0 && shape.product() == old.product() &&
              shape.range(sparse_rank, shape.size()) == dense,
          "cannot reshape ", old, " with dense axes ", dense, " to ", dims(wanted));
  Entries entries = entries_of(call, x);
  entries.shape = shape.range(0, sparse_rank);
  store(call, entries, dense, index_dtype(x), out);
}

template <class Sparse>
void ReshapeGrad(Call& call, const Sparse& x, const Sparse& dout, Sparse* dx) {
  const View found = ops::values_at(call, entries_of(call, dout), pattern_of(call, x).keys);
  copy(call, found, allocate_like(call, x, dx));
}

struct Box {
  Dims first, end, sizes;
  int sparse_rank;

  template <class Sparse>
  Box(const Sparse& x, const Dims& axes, const Dims& starts, const Dims& ends)
      : first(Dims::filled(x.dims().size(), 0)),
        end(shape_of(x)),
        sizes(end),
        sparse_rank(end.size() - dense_axes(x).size()) {
    require(starts.size() == axes.size() && ends.size() == axes.size(), "axes ", axes, ", starts ",
            starts, " and ends ", ends, " differ in length");
    for (int i = 0; i < axes.size(); ++i) {
      const int axis = normalize_axis(axes[i], end.size());
      const int64_t length = x.dims()[axis];
      const auto inside = [&](int64_t place) {
        return std::clamp<int64_t>(place < 0 ? place + length : place, 0, length);
      };
      first[axis] = inside(starts[i]), end[axis] = std::max(first[axis], inside(ends[i])),
      sizes[axis] = end[axis] - first[axis];
    }
  }
  View keys(Call& call, const Pattern& pattern) const {
    return ops::mapped_keys(call, pattern,
                            {first, end, dense_strides(sizes.range(0, sparse_rank))});
  }
  View part_of(View values) const {
    for (int axis = sparse_rank; axis < sizes.size(); ++axis)
      values = values.slice(axis - sparse_rank + 1, first[axis], sizes[axis]);
    return values;
  }
};

template <class Sparse>
void Slice(Call& call, const Sparse& x, const phi::IntArray& axes, const phi::IntArray& starts,
           const phi::IntArray& ends, Sparse* out) {
  const Box box(x, dims(axes), dims(starts), dims(ends));
  const View keys = box.keys(call, pattern_of(call, x)),
             is_inside = call.scratch(keys.dtype, keys.shape);
  ops::add(call, keys, constant(call, 1, keys.dtype), is_inside);
  const Entries all{{box.sizes.range(0, box.sparse_rank), keys},
                    folded(call, box.part_of(unfolded(values_of(x), dense_axes(x))))};
  store(call, ops::entries_where(call, all, is_inside),
        box.sizes.range(box.sparse_rank, box.sizes.size()), index_dtype(x), out);
}

template <class Sparse>
void SliceGrad(Call& call, const Sparse& x, const Sparse& dout, const phi::IntArray& axes,
               const phi::IntArray& starts, const phi::IntArray& ends, Sparse* dx) {
  const Box box(x, dims(axes), dims(starts), dims(ends));
  const View found =
      ops::values_at(call, entries_of(call, dout), box.keys(call, pattern_of(call, x)));
  const View result = unfolded(allocate_like(call, x, dx), dense_axes(x));
  fill(call, 0, result);
  copy(call, unfolded(found, dense_axes(dout)), box.part_of(result));
}

// Paddle's result keeps a sparse axis, or two for CSR.
template <class Sparse>
void Sum(Call& call, const Sparse& x, const phi::IntArray& axes, phi::DataType dtype,
         bool keeps_axes, Sparse* out) {
  const Entries entries = entries_of(call, x);
  const int rank = x.dims().size(), sparse_rank = entries.shape.size(),
            fewest = std::is_same_v<Sparse, Csr> ? 2 : 1;
  const Dims kept = reduced_shape(shape_of(x), dims(axes)),
             is_kept = reduced_shape(Dims::filled(rank, 2), dims(axes));
  const bool counts = entries.values.dtype == DType::kBool || entries.values.dtype == DType::kInt32;
  const DType result = dtype != phi::DataType::UNDEFINED ? dtype_of(dtype)
                       : counts                          ? DType::kInt64
                                                         : entries.values.dtype;
  const View terms =
      call.scratch(compute_dtype(result), join({entries.count()}, kept.range(sparse_rank, rank)));
  sum_to(call, unfolded(entries.values, dense_axes(x)), terms);
  Entries sums = ops::coalesced(
      call, {{{}, merged_keys(call, entries, kept.range(0, sparse_rank))}, folded(call, terms)});
  sums.values = converted(call, sums.values, result);
  Dims dense;
  for (int axis = 0; axis < rank; ++axis) {
    if (keeps_axes || is_kept[axis] != 1)
      (axis < sparse_rank ? sums.shape : dense).push_back(kept[axis]);
  }
  if (sums.shape.size() < fewest)
    sums.shape = sums.shape.empty() ? Dims::filled(fewest, 1)
                 : rank == 2        ? kept
                                    : join(sums.shape, {1});
  store(call, sums, dense, index_dtype(x), out);
}

template <class Sparse>
void SumGrad(Call& call, const Sparse& x, const Sparse& dout, const phi::IntArray& axes, bool,
             Sparse* dx) {
  const Pattern pattern = pattern_of(call, x);
  const Dims kept = reduced_shape(shape_of(x), dims(axes));
  const View found =
      ops::values_at(call, entries_of(call, dout),
                     merged_keys(call, pattern, kept.range(0, pattern.shape.size())));
  copy(call, unfolded(found, kept.range(pattern.shape.size(), kept.size())),
       unfolded(allocate_like(call, x, dx), dense_axes(x)));
}

template <class Sparse>
Groups lines_along(Call& call, const Sparse& x, int axis) {
  if constexpr (std::is_same_v<Sparse, Csr>) {
    if (axis + 1 == x.dims().size()) return {{}, *matrix_of(call, x).starts, std::nullopt};
  }
  const Pattern pattern = pattern_of(call, x);
  return ops::grouped(call, merged_keys(call, pattern, pattern.shape.with(axis, 1)));
}

// Positions with no entry count as minus infinity.
template <class Sparse>
void Softmax(Call& call, const Sparse& x, int given_axis, Sparse* out) {
  const Dims dense = dense_axes(x);
  const int axis = normalize_axis(given_axis, x.dims().size()), from_end = axis - x.dims().size();
  const View values = values_of(x), result = allocate_like(call, x, out);
  if (-from_end <= dense.size())
    return ops::softmax(call, unfolded(values, dense), from_end, unfolded(result, dense));
  ops::softmax_in_groups(call, lines_along(call, x, axis), values, result);
}

template <class Sparse>
void SoftmaxGrad(Call& call, const Sparse& out, const Sparse& dout, int given_axis, Sparse* dx) {
  const Dims dense = dense_axes(out);
  const int axis = normalize_axis(given_axis, out.dims().size()),
            from_end = axis - out.dims().size();
  const View weights = values_of(out), incoming = values_like(call, dout, out),
             result = allocate_like(call, out, dx);
  if (-from_end <= dense.size())
    return ops::softmax_grad(call, unfolded(weights, dense), unfolded(incoming, dense), from_end,
                             unfolded(result, dense));
  ops::softmax_in_groups_grad(call, lines_along(call, out, axis), weights, incoming, result);
}

}  // namespace
}  // namespace nvgpu

NVGPU_SPARSE_KERNELS(transpose, , Transpose, kAllTypes)
NVGPU_SPARSE_KERNELS(transpose, _grad, TransposeGrad, kAllTypes)
NVGPU_SPARSE_KERNELS(reshape, , Reshape, kAllTypes)
NVGPU_SPARSE_KERNELS(reshape, _grad, ReshapeGrad, kAllTypes)
NVGPU_SPARSE_KERNELS(slice, , Slice, kAllTypes)
NVGPU_SPARSE_KERNELS(slice, _grad, SliceGrad, kAllTypes)
NVGPU_UNDECLARED_KERNEL(sum_coo, Sum<Coo>, kAllTypes) { output_dtype_varies(kernel); }
NVGPU_UNDECLARED_KERNEL(sum_csr, Sum<Csr>, kAllTypes) { output_dtype_varies(kernel); }
NVGPU_SPARSE_KERNELS(sum, _grad, SumGrad, kAllTypes)
NVGPU_SPARSE_KERNELS(softmax, , Softmax, kFloats)
NVGPU_SPARSE_KERNELS(softmax, _grad, SoftmaxGrad, kFloats)
