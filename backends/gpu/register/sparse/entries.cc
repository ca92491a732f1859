#include "backends/gpu/register/sparse/entries/formats.h"
#include "kernels/primitives/copy.h"

namespace nvgpu {
namespace {

void SparseCooTensor(Call& call, const Tensor& values, const Tensor& indices,
                     const std::vector<int64_t>& shape, Coo* out) {
  set_parts(indices, values, dims(shape), false, out);
  values_of(*out), pattern_of(call, *out);  // which report what does not fit
}

void SparseCooTensorGrad(Call& call, const Tensor& indices, const Coo& dout, Tensor* dvalues) {
  Coo model;
  set_parts(indices, dout.values(), shape_of(dout), false, &model);
  const View found = values_like(call, dout, model);
  copy(call, found,
       call.allocate(dvalues, join({found.shape[0]}, dense_axes(dout)), found.dtype)
           .reshape(found.shape));
}

void Indices(Call&, const Coo& x, Tensor* out) { *out = x.indices(); }

template <class Sparse>
void Values(Call&, const Sparse& x, Tensor* out) {
  *out = x.values();
}

void ValuesGrad(Call&, const Coo& x, const Tensor& dout, Coo* dx) { set_like(x, dout, dx); }

// [positions, the product of the dense axes].
View by_position(const View& dense, int sparse_rank) {
  return dense.reshape({dense.shape.range(0, sparse_rank).product(),
                        dense.shape.range(sparse_rank, dense.rank()).product()});
}

template <class Sparse>
void ToDense(Call& call, const Sparse& x, Tensor* out) {
  const Entries entries = entries_of(call, x);
  ops::spread_entries(
      call, entries,
      by_position(call.allocate(out, shape_of(x), entries.values.dtype), entries.shape.size()));
}

template <class Sparse>
void from_dense(Call& call, const Tensor& x, int64_t sparse_rank, Sparse* out) {
  const View dense = view(x);
  require(sparse_rank >= 1 && sparse_rank <= dense.rank(), "sparse_dim is ", sparse_rank,
          " for shape ", dense.shape);
  const Entries entries = ops::nonzero_entries(call, by_position(dense, sparse_rank),
                                               dense.shape.range(0, sparse_rank));
  store(call, entries, dense.shape.range(sparse_rank, dense.rank()), DType::kInt64, out);
}

void DenseToCsr(Call& call, const Tensor& x, Csr* out) {
  from_dense(call, x, x.dims().size(), out);
}

template <class From, class To>
void reformat(Call& call, const From& x, To* out) {
  store(call, entries_of(call, x), dense_axes(x), index_dtype(x), out);
}
constexpr auto CooToCsr = reformat<Coo, Csr>;
constexpr auto CsrToCoo = reformat<Csr, Coo>;

void Coalesce(Call& call, const Coo& x, Coo* out) {
  store(call, ops::coalesced(call, entries_of(call, x)), dense_axes(x), index_dtype(x), out);
}

template <class Sparse>
void MaskAs(Call& call, const Tensor& x, const Sparse& mask, Sparse* out) {
  require(x.dims() == mask.dims(), "x has shape ", shape_of(x), ", but the mask has ",
          shape_of(mask));
  const Pattern pattern = pattern_of(call, mask);
  const View found = ops::taken(call, by_position(view(x), pattern.shape.size()), pattern.keys);
  copy(call, found, allocate_like(call, mask, out, found.dtype));
}

template <class Sparse>
void MaskAsGrad(Call& call, const Tensor&, const Sparse& mask, const Sparse& dout, Tensor* dx) {
  const Entries entries{pattern_of(call, mask), values_like(call, dout, mask)};
  ops::spread_entries(
      call, entries,
      by_position(call.allocate(dx, shape_of(mask), entries.values.dtype), entries.shape.size()));
}

void ToDenseGrad(Call& call, const Coo& x, const Tensor& dout, Coo* dx) {
  MaskAs(call, dout, x, dx);
}

template <class Sparse>
void FullLike(Call& call, const Sparse& x, const phi::Scalar& value, phi::DataType dtype,
              Sparse* out) {
  fill(
      call, scalar(value),
      allocate_like(call, x, out, dtype_of(dtype == phi::DataType::UNDEFINED ? x.dtype() : dtype)));
}

std::vector<Tensor*> index_tensors(Coo* x) { return {x->mutable_indices()}; }
std::vector<Tensor*> index_tensors(Csr* x) { return {x->mutable_crows(), x->mutable_cols()}; }

template <class Sparse>
void Cast(Call& call, const Sparse& x, phi::DataType index_type, phi::DataType value_type,
          Sparse* out) {
  const View values = values_of(x);
  copy(call, values,
       allocate_like(call, x, out,
                     value_type == phi::DataType::UNDEFINED ? values.dtype : dtype_of(value_type)));
  if (index_type == phi::DataType::UNDEFINED) return;
  for (Tensor* const part : index_tensors(out)) {
    const Tensor old = std::exchange(*part, Tensor());
    copy(call, view(old), call.allocate(part, shape_of(old), dtype_of(index_type)));
  }
}

template <class Sparse>
void CastGrad(Call& call, const Sparse& x, const Sparse& dout, phi::DataType, Sparse* dx) {
  const View incoming = values_like(call, dout, x);
  copy(call, incoming, allocate_like(call, x, dx));
}

}  // namespace
}  // namespace nvgpu

NVGPU_UNDECLARED_KERNEL(sparse_coo_tensor, SparseCooTensor, kAllTypes) {}
NVGPU_UNDECLARED_KERNEL(sparse_coo_tensor_grad, SparseCooTensorGrad, kAllTypes) {}
NVGPU_UNDECLARED_KERNEL(indices_coo, Indices, kAllTypes) { output_dtype_varies(kernel); }
NVGPU_SPARSE_KERNELS(values, , Values, kAllTypes)
NVGPU_UNDECLARED_KERNEL(values_coo_grad, ValuesGrad, kAllTypes) {}
NVGPU_UNDECLARED_KERNEL(coo_to_dense, ToDense<Coo>, kAllTypes) {}
NVGPU_UNDECLARED_KERNEL(coo_to_dense_grad, ToDenseGrad, kAllTypes) {}
NVGPU_UNDECLARED_KERNEL(csr_to_dense, ToDense<Csr>, kAllTypes) {}
NVGPU_UNDECLARED_KERNEL(dense_to_coo, from_dense<Coo>, kAllTypes) {}
NVGPU_UNDECLARED_KERNEL(dense_to_csr, DenseToCsr, kAllTypes) {}
NVGPU_UNDECLARED_KERNEL(coo_to_csr, CooToCsr, kAllTypes) {}
NVGPU_UNDECLARED_KERNEL(csr_to_coo, CsrToCoo, kAllTypes) {}
NVGPU_UNDECLARED_KERNEL(coalesce_coo, Coalesce, kAllTypes) {}
NVGPU_SPARSE_KERNELS(mask_as, , MaskAs, kAllTypes)
NVGPU_SPARSE_KERNELS(mask_as, _grad, MaskAsGrad, kAllTypes)
NVGPU_SPARSE_KERNELS(full_like, , FullLike, kAllTypes)
NVGPU_SPARSE_KERNELS(cast, , Cast, kAllTypes)
NVGPU_SPARSE_KERNELS(cast, _grad, CastGrad, kAllTypes)
