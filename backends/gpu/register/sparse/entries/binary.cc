#include "backends/gpu/register/sparse/entries/formats.h"
#include "headers/math/arithmetic_kernel.h"
#include "headers/math/bitwise_kernel.h"
#include "headers/math/sum_kernel.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/running_sum.h"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace {

template <class Sparse>
void require_alike(const Sparse& x, const Sparse& y) {
  require(x.dims() == y.dims() && dense_axes(x) == dense_axes(y) && x.dtype() == y.dtype(),
          "x and y must be alike, but are ", dtype_of(x.dtype()), " ", shape_of(x), " and ",
          dtype_of(y.dtype()), " ", shape_of(y), ", with dense axes ", dense_axes(x), " and ",
          dense_axes(y));
}

template <auto op>
Entries combined_at(Call& call, const Entries& x, const Entries& y, const View& keys) {
  const View left = ops::values_at(call, x, keys);
  op(call, left, ops::values_at(call, y, keys), left);
  return {{x.shape, keys, true}, left};
}

View keys_of_either(Call& call, const Pattern& x, const Pattern& y) {
  return ops::grouped(call, ops::joined(call, x.keys, y.keys)).keys;
}

template <auto op>
struct Linear {
  // A gradient is accumulated with `out` as `x`, so `out` changes last.
  template <class Sparse>
  static void run(Call& call, const Sparse& x, const Sparse& y, Sparse* out) {
    require_alike(x, y);
    if (share_indices(x, y)) {
      const Sparse kept(x);
      return op(call, values_of(kept), values_of(y), allocate_like(call, kept, out));
    }
    const Entries left = ops::coalesced(call, entries_of(call, x)),
                  right = ops::coalesced(call, entries_of(call, y));
    store(call, combined_at<op>(call, left, right, keys_of_either(call, left, right)),
          dense_axes(x), index_dtype(x), out);
  }
};

// An entry that only one factor has stays if it is not zero, as where the other is infinite.
template <class Sparse>
void Multiply(Call& call, const Sparse& x, const Sparse& y, Sparse* out) {
  require_alike(x, y);
  const Entries left = ops::coalesced(call, entries_of(call, x)),
                right = ops::coalesced(call, entries_of(call, y));
  const Entries all =
      combined_at<ops::multiply>(call, left, right, keys_of_either(call, left, right));
  const auto is_in = [&](const Pattern& pattern) {
    return ops::values_at(
        call, {pattern, constant(call, true, DType::kBool).broadcast_to({pattern.count(), 1})},
        all.keys);
  };
  const View in_both = is_in(left), stays = call.scratch(DType::kBool, in_both.shape);
  ops::logical_and(call, in_both, is_in(right), in_both);
  ops::any(call, converted(call, all.values, DType::kBool), stays);
  ops::logical_or(call, stays, in_both, stays);
  store(call, ops::entries_where(call, all, stays), dense_axes(x), index_dtype(x), out);
}

// Every position has an entry, since 0 / 0 is NaN.
template <class Sparse>
void Divide(Call& call, const Sparse& x, const Sparse& y, Sparse* out) {
  require_alike(x, y);
  const Entries left = ops::coalesced(call, entries_of(call, x)),
                right = ops::coalesced(call, entries_of(call, y));
  const View keys =
      running_sums(call, constant(call, 1, DType::kInt64).broadcast_to({left.shape.product()}), 0,
                   {/*exclusive=*/true});
  store(call, combined_at<ops::divide>(call, left, right, keys), dense_axes(x), index_dtype(x),
        out);
}

template <auto op>
struct LinearGrad {
  template <class Sparse>
  static void run(Call& call, const Sparse& x, const Sparse& y, const Sparse& dout, Sparse* dx,
                  Sparse* dy) {
    if (dx) op(call, values_like(call, dout, x), allocate_like(call, x, dx), std::nullopt);
    if (dy) op(call, values_like(call, dout, y), std::nullopt, allocate_like(call, y, dy));
  }
};

// Evaluates a dense gradient, which takes `a` and `b`, at the entries of each input.
template <auto op, class Sparse>
void gradients(Call& call, const Sparse& x, const Sparse& y, const Sparse& a, const Sparse& b,
               const Sparse& dout, Sparse* dx, Sparse* dy) {
  const Entries first = ops::coalesced(call, entries_of(call, a)),
                second = ops::coalesced(call, entries_of(call, b));
  const auto give = [&](const Sparse& input, Sparse* gradient, bool is_x) {
    const View keys = pattern_of(call, input).keys;
    const OptionalView result = allocate_like(call, input, gradient);
    op(call, ops::values_at(call, first, keys), ops::values_at(call, second, keys),
       values_like(call, dout, input), is_x ? result : std::nullopt, is_x ? std::nullopt : result);
  };
  if (dx) give(x, dx, true);
  if (dy) give(y, dy, false);
}

template <class Sparse>
void MultiplyGrad(Call& call, const Sparse& x, const Sparse& y, const Sparse& dout, Sparse* dx,
                  Sparse* dy) {
  gradients<ops::multiply_grad>(call, x, y, x, y, dout, dx, dy);
}

template <class Sparse>
void DivideGrad(Call& call, const Sparse& x, const Sparse& y, const Sparse& out, const Sparse& dout,
                Sparse* dx, Sparse* dy) {
  gradients<ops::divide_grad>(call, x, y, y, out, dout, dx, dy);
}

View with_dense_axes(const View& values, const Coo& model) {
  return values.reshape(join({values.shape[0]}, dense_axes(model)));
}

void AddBias(Call& call, const Coo& x, const Tensor& bias, Coo* out) {
  if (dense_axes(x).empty() || shape_of(bias) != Dims{shape_of(x).back()}) {
    fail(ErrorKind::kUnsupported,
         "only a vector along a dense last axis can be added to a sparse tensor, but y has shape ",
         shape_of(bias), " and x the dense axes ", dense_axes(x));
  }
  ops::add(call, with_dense_axes(values_of(x), x), converted(call, view(bias), dtype_of(x.dtype())),
           with_dense_axes(allocate_like(call, x, out), x));
}

void AddBiasGrad(Call& call, const Coo& x, const Tensor& bias, const Coo& dout, Coo* dx,
                 Tensor* dbias) {
  const View incoming = with_dense_axes(values_like(call, dout, x), x);
  if (dx) copy(call, incoming, with_dense_axes(allocate_like(call, x, dx), x));
  if (dbias) sum_to(call, incoming, call.allocate(dbias, shape_of(bias)));
}

}  // namespace
}  // namespace nvgpu

NVGPU_SPARSE_PAIR_KERNELS(add, , Linear<ops::add>::run, kNumbers)
NVGPU_SPARSE_PAIR_KERNELS(add, _grad, LinearGrad<ops::add_grad>::run, kNumbers)
NVGPU_SPARSE_PAIR_KERNELS(subtract, , Linear<ops::subtract>::run, kNumbers)
NVGPU_SPARSE_PAIR_KERNELS(subtract, _grad, LinearGrad<ops::subtract_grad>::run, kNumbers)
NVGPU_SPARSE_PAIR_KERNELS(multiply, , Multiply, kNumbers)
NVGPU_SPARSE_PAIR_KERNELS(multiply, _grad, MultiplyGrad, kNumbers)
NVGPU_SPARSE_PAIR_KERNELS(divide, , Divide, kNumbers)
NVGPU_SPARSE_PAIR_KERNELS(divide, _grad, DivideGrad, kNumbers)
NVGPU_UNDECLARED_KERNEL(add_coo_dense, AddBias, kNumbers) {}
NVGPU_UNDECLARED_KERNEL(add_coo_dense_grad, AddBiasGrad, kNumbers) {}
