#include "backends/gpu/register/sparse/entries/formats.h"
#include "headers/math/arithmetic_kernel.h"
#include "headers/math/complex_kernel.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace {

template <class Left, class Right>
Dims product_shape(const Left& x, const Right& y) {
  const Dims a = shape_of(x), b = shape_of(y);
  const int batch = a.size() - 2;
  require(batch >= 0 && a.size() == b.size() && a.range(0, batch) == b.range(0, batch) &&
              a.back() == b[batch] && x.dtype() == y.dtype(),
          "cannot multiply ", dtype_of(x.dtype()), " ", a, " by ", dtype_of(y.dtype()), " ", b);
  return a.with(batch + 1, b.back());
}

View conjugated(Call& call, const View& x) {
  if (!is_complex(x.dtype)) return x;
  const View result = call.scratch(x.dtype, x.shape);
  return ops::conj(call, x, result), result;
}

View times(Call& call, double factor, const View& x) {
  if (factor == 1) return x;
  const View result = call.scratch(x.dtype, x.shape);
  return ops::scale(call, x, factor, 0, true, result), result;
}

// Each matrix of a batch transposed, with the batch folded into the rows.
View transposed_rows(Call& call, const View& x) {
  return as_rows(densified(call, x.transpose(x.rank() - 2, x.rank() - 1)));
}

template <class Sparse>
void Matmul(Call& call, const Sparse& x, const Tensor& y, Tensor* out) {
  const View result = call.allocate(out, product_shape(x, y), dtype_of(y.dtype()));
  ops::sparse_product(call, matrix_of(call, x), values_of(x), as_rows(view(y)), as_rows(result));
}

template <class Sparse>
void product_grad(Call& call, const Sparse& x, const View& y, const View& dout, Sparse* dx,
                  const OptionalView& dy) {
  SparseMatrix a = matrix_of(call, x);
  if (dx) ops::sampled_product(call, a, dout, conjugated(call, y), allocate_like(call, x, dx));
  if (dy)
    ops::sparse_product(call, ops::transposed(call, a), conjugated(call, values_of(x)), dout,
                        dy->reshape(y.shape));
}

OptionalView gradient_of(Call& call, const Tensor& x, Tensor* dx) {
  return dx ? OptionalView(call.allocate(dx, shape_of(x), dtype_of(x.dtype()))) : std::nullopt;
}

template <class Sparse>
void MatmulGrad(Call& call, const Sparse& x, const Tensor& y, const Tensor& dout, Sparse* dx,
                Tensor* dy) {
  product_grad(call, x, as_rows(view(y)), as_rows(view(dout)), dx, gradient_of(call, y, dy));
}

template <class Sparse>
void Mv(Call& call, const Sparse& x, const Tensor& y, Tensor* out) {
  require(x.dims().size() == 2 && shape_of(y) == Dims{x.dims()[1]} && x.dtype() == y.dtype(),
          "cannot multiply ", dtype_of(x.dtype()), " ", shape_of(x), " by the vector ",
          dtype_of(y.dtype()), " ", shape_of(y));
  ops::sparse_product(call, matrix_of(call, x), values_of(x), view(y).unsqueeze(1),
                      call.allocate(out, {x.dims()[0]}, dtype_of(y.dtype())).unsqueeze(1));
}

template <class Sparse>
void MvGrad(Call& call, const Sparse& x, const Tensor& y, const Tensor& dout, Sparse* dx,
            Tensor* dy) {
  product_grad(call, x, view(y).unsqueeze(1), view(dout).unsqueeze(1), dx,
               gradient_of(call, y, dy));
}

template <class Sparse>
void Addmm(Call& call, const Tensor& input, const Sparse& x, const Tensor& y, float beta,
           float alpha, Tensor* out) {
  const View result = call.allocate(out, product_shape(x, y), dtype_of(y.dtype()));
  ops::sparse_product(call, matrix_of(call, x), times(call, alpha, values_of(x)), as_rows(view(y)),
                      as_rows(result));
  ops::add(call, result, times(call, beta, view(input)), result);
}

template <class Sparse>
void AddmmGrad(Call& call, const Tensor& input, const Sparse& x, const Tensor& y,
               const Tensor& dout, float alpha, float beta, Tensor* dinput, Sparse* dx,
               Tensor* dy) {
  if (dinput) sum_to(call, times(call, beta, view(dout)), *gradient_of(call, input, dinput));
  product_grad(call, x, as_rows(view(y)), as_rows(times(call, alpha, view(dout))), dx,
               gradient_of(call, y, dy));
}

void MaskedMatmul(Call& call, const Tensor& x, const Tensor& y, const Csr& mask, Csr* out) {
  require(product_shape(x, y) == shape_of(mask), "the mask has shape ", shape_of(mask),
          ", but the product ", product_shape(x, y));
  SparseMatrix a = matrix_of(call, mask);
  ops::sampled_product(call, a, as_rows(view(x)), transposed_rows(call, view(y)),
                       allocate_like(call, mask, out, dtype_of(x.dtype())));
}

void MaskedMatmulGrad(Call& call, const Tensor& x, const Tensor& y, const Csr& dout, Tensor* dx,
                      Tensor* dy) {
  SparseMatrix a = matrix_of(call, dout);
  if (dx)
    ops::sparse_product(call, a, values_of(dout), transposed_rows(call, conjugated(call, view(y))),
                        as_rows(*gradient_of(call, x, dx)));
  if (!dy) return;
  const View result = gradient_of(call, y, dy)->transpose(y.dims().size() - 2, y.dims().size() - 1),
             rows = call.scratch(result.dtype, result.shape);
  ops::sparse_product(call, ops::transposed(call, a), values_of(dout),
                      as_rows(conjugated(call, view(x))), as_rows(rows));
  copy(call, rows, result);
}

template <class Sparse>
Entries terms_of(Call& call, const Sparse& x, const Sparse& y, double factor) {
  const Dims shape = product_shape(x, y);
  require(dense_axes(x).empty() && dense_axes(y).empty(), "sparse matrices cannot have dense axes");
  const Terms terms = ops::terms_of_product(call, pattern_of(call, x), pattern_of(call, y));
  const View values = ops::taken(call, times(call, factor, values_of(x)), terms.left);
  ops::multiply(call, values, ops::taken(call, values_of(y), terms.right), values);
  return {{shape, terms.keys}, values};
}

template <class Sparse>
void terms_grad(Call& call, const Sparse& x, const Sparse& y, const Sparse& dout, double factor,
                Sparse* dx, Sparse* dy) {
  const Terms terms = ops::terms_of_product(call, pattern_of(call, x), pattern_of(call, y));
  const View incoming =
      times(call, factor, ops::values_at(call, entries_of(call, dout), terms.keys));
  const auto give = [&](const Sparse& input, const View& own, const Sparse& other,
                        const View& others, Sparse* gradient) {
    const View slopes = ops::taken(call, conjugated(call, values_of(other)), others);
    ops::multiply(call, slopes, incoming, slopes);
    ops::spread_entries(call, {{{}, own}, slopes}, allocate_like(call, input, gradient));
  };
  if (dx) give(x, terms.left, y, terms.right, dx);
  if (dy) give(y, terms.right, x, terms.left, dy);
}

template <class Sparse>
void SparseMatmul(Call& call, const Sparse& x, const Sparse& y, Sparse* out) {
  store(call, ops::coalesced(call, terms_of(call, x, y, 1)), {}, index_dtype(x), out);
}

template <class Sparse>
void SparseMatmulGrad(Call& call, const Sparse& x, const Sparse& y, const Sparse& dout, Sparse* dx,
                      Sparse* dy) {
  terms_grad(call, x, y, dout, 1, dx, dy);
}

template <class Sparse>
void SparseAddmm(Call& call, const Sparse& input, const Sparse& x, const Sparse& y, float beta,
                 float alpha, Sparse* out) {
  const Entries terms = terms_of(call, x, y, alpha), addend = entries_of(call, input);
  require(addend.shape == terms.shape, "input has the sparse axes ", addend.shape,
          ", but the product ", terms.shape);
  const Entries all{{terms.shape, ops::joined(call, terms.keys, addend.keys)},
                    ops::joined(call, terms.values, times(call, beta, addend.values))};
  store(call, ops::coalesced(call, all), {}, index_dtype(x), out);
}

template <class Sparse>
void SparseAddmmGrad(Call& call, const Sparse& input, const Sparse& x, const Sparse& y,
                     const Sparse& dout, float alpha, float beta, Sparse* dinput, Sparse* dx,
                     Sparse* dy) {
  if (dinput)
    ops::scale(call, values_like(call, dout, input), beta, 0, true,
               allocate_like(call, input, dinput));
  terms_grad(call, x, y, dout, alpha, dx, dy);
}

// The shape of all the heads' scores.
Dims scores_shape(const Tensor& q, const Tensor& k, const Tensor& v) {
  const Dims shape = shape_of(q);
  require(shape.size() == 4 && shape_of(k) == shape && shape_of(v) == shape,
          "query, key and value must be [batch, heads, length, width], but are ", shape, ", ",
          shape_of(k), " and ", shape_of(v));
  return {shape[0] * shape[1], shape[2], shape[2]};
}

void attention_grad(Call& call, const SparseMatrix& a, const Tensor& q, const Tensor& k,
                    const Tensor& v, const View& weights, const Tensor& dout, Tensor* dq,
                    Tensor* dk, Tensor* dv) {
  ops::sparse_attention_grad(call, a, view(q), view(k), view(v), weights.flatten(), view(dout),
                             gradient_of(call, q, dq), gradient_of(call, k, dk),
                             gradient_of(call, v, dv));
}

void FusedAttention(Call& call, const Tensor& q, const Tensor& k, const Tensor& v, const Csr& mask,
                    const OptionalTensor& key_mask, const OptionalTensor& pair_mask, Tensor* out,
                    Csr* softmax) {
  require(shape_of(mask) == scores_shape(q, k, v), "sparse_mask must have shape ",
          scores_shape(q, k, v), ", but has ", shape_of(mask));
  Csr unwanted;
  const View weights =
      allocate_like(call, mask, softmax ? softmax : &unwanted, dtype_of(q.dtype())).flatten();
  ops::sparse_attention(call, matrix_of(call, mask), view(q), view(k), view(v),
                        {view(key_mask), view(pair_mask)}, weights,
                        call.allocate(out, shape_of(q), weights.dtype));
}

void FusedAttentionGrad(Call& call, const Tensor& q, const Tensor& k, const Tensor& v,
                        const Csr& softmax, const Tensor& dout, Tensor* dq, Tensor* dk,
                        Tensor* dv) {
  attention_grad(call, matrix_of(call, softmax), q, k, v, values_of(softmax), dout, dq, dk, dv);
}

// The same, with the pattern as two dense tensors.
void SparseAttention(Call& call, const Tensor& q, const Tensor& k, const Tensor& v,
                     const Tensor& offsets, const Tensor& columns, const OptionalTensor& key_mask,
                     const OptionalTensor& pair_mask, Tensor* out, Tensor* scores,
                     Tensor* softmax) {
  const auto [a, is_used] =
      ops::padded_matrix_of(call, view(offsets), view(columns), scores_shape(q, k, v));
  const DType dtype = dtype_of(q.dtype());
  const View weights = softmax ? call.allocate(softmax, shape_of(columns), dtype)
                               : call.scratch(dtype, shape_of(columns));
  const OptionalView products =
      scores ? OptionalView(call.allocate(scores, weights.shape, dtype).flatten()) : std::nullopt;
  ops::sparse_attention(call, a, view(q), view(k), view(v),
                        {view(key_mask), view(pair_mask), is_used}, weights.flatten(),
                        call.allocate(out, shape_of(q), dtype), products);
}

void SparseAttentionGrad(Call& call, const Tensor& q, const Tensor& k, const Tensor& v,
                         const Tensor& offsets, const Tensor& columns, const Tensor& /*scores*/,
                         const Tensor& softmax, const Tensor& dout, Tensor* dq, Tensor* dk,
                         Tensor* dv) {
  attention_grad(
      call, ops::padded_matrix_of(call, view(offsets), view(columns), scores_shape(q, k, v)).matrix,
      q, k, v, view(softmax), dout, dq, dk, dv);
}

}  // namespace
}  // namespace nvgpu

NVGPU_SPARSE_KERNELS(matmul, _dense, Matmul, kInexact)
NVGPU_SPARSE_KERNELS(matmul, _dense_grad, MatmulGrad, kInexact)
NVGPU_SPARSE_KERNELS(mv, , Mv, kInexact)
NVGPU_SPARSE_KERNELS(mv, _grad, MvGrad, kInexact)
NVGPU_SPARSE_KERNELS(addmm, _dense, Addmm, kInexact)
NVGPU_SPARSE_KERNELS(addmm, _dense_grad, AddmmGrad, kInexact)
NVGPU_SPARSE_PAIR_KERNELS(matmul, , SparseMatmul, kInexact)
NVGPU_SPARSE_PAIR_KERNELS(matmul, _grad, SparseMatmulGrad, kInexact)
NVGPU_SPARSE_PAIR_KERNELS(addmm, , SparseAddmm, kInexact)
NVGPU_SPARSE_PAIR_KERNELS(addmm, _grad, SparseAddmmGrad, kInexact)
NVGPU_UNDECLARED_KERNEL(masked_matmul_csr, MaskedMatmul, kInexact) {}
NVGPU_UNDECLARED_KERNEL(masked_matmul_csr_grad, MaskedMatmulGrad, kInexact) {}
NVGPU_UNDECLARED_KERNEL(fused_attention_csr, FusedAttention, kFloats) {}
NVGPU_UNDECLARED_KERNEL(fused_attention_csr_grad, FusedAttentionGrad, kFloats) {}
NVGPU_UNDECLARED_KERNEL(sparse_attention, SparseAttention, kFloats) {}
NVGPU_UNDECLARED_KERNEL(sparse_attention_grad, SparseAttentionGrad, kFloats) {}
