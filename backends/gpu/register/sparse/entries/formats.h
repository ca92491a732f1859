#pragma once

// From Paddle's two sparse formats to lists of entries, and back. A gradient has its tensor's
// pattern, and results share their input's indices where they can.

#include "backends/gpu/register/undeclared.h"
#include "headers/sparse/products_kernel.h"
#include "paddle/phi/core/sparse_coo_tensor.h"
#include "paddle/phi/core/sparse_csr_tensor.h"

namespace nvgpu {

using Coo = phi::SparseCooTensor;
using Csr = phi::SparseCsrTensor;

Dims shape_of(const Coo& x);
Dims shape_of(const Csr& x);
// The axes that each entry has all of.
Dims dense_axes(const Coo& x);
Dims dense_axes(const Csr& x);
DType index_dtype(const Coo& x);
DType index_dtype(const Csr& x);

// [entries, the product of the dense axes].
View values_of(const Coo& x);
View values_of(const Csr& x);

Pattern pattern_of(Call& call, const Coo& x);
Pattern pattern_of(Call& call, const Csr& x);
SparseMatrix matrix_of(Call& call, const Coo& x);
SparseMatrix matrix_of(Call& call, const Csr& x);

template <class Sparse>
Entries entries_of(Call& call, const Sparse& x) {
  return {pattern_of(call, x), values_of(x)};
}

// True if both have the very same index tensors.
bool share_indices(const Coo& a, const Coo& b);
bool share_indices(const Csr& a, const Csr& b);

// The values that `dout` has at the entries of `model`.
template <class Sparse>
View values_like(Call& call, const Sparse& dout, const Sparse& model) {
  require(dout.dims() == model.dims() && dense_axes(dout) == dense_axes(model),
          "a gradient of shape ", shape_of(dout), " does not fit a tensor of shape ",
          shape_of(model), " with dense axes ", dense_axes(model));
  if (share_indices(dout, model)) return values_of(dout);
  return ops::values_at(call, entries_of(call, dout), pattern_of(call, model).keys);
}

// Gives `out` the pattern of `model`. It may be `model` itself.
void set_like(const Coo& model, const Tensor& values, Coo* out);
void set_like(const Csr& model, const Tensor& values, Csr* out);

// The same with new values, which it returns as values_of would.
template <class Sparse>
View allocate_like(Call& call, const Sparse& model, Sparse* out, std::optional<DType> dtype = {}) {
  const View old = values_of(model);
  Tensor values;
  const View result =
      call.allocate(&values, join({old.shape[0]}, dense_axes(model)), dtype.value_or(old.dtype));
  set_like(model, values, out);
  return result.reshape(old.shape);
}

void set_parts(const Tensor& indices, const Tensor& values, const Dims& shape, bool is_coalesced,
               Coo* out);

// CSR coalesces the entries first.
void store(Call& call, const Entries& entries, const Dims& dense_axes, DType index_dtype, Coo* out);
void store(Call& call, const Entries& entries, const Dims& dense_axes, DType index_dtype, Csr* out);

}  // namespace nvgpu

// Registers a function template for both formats.
#define NVGPU_SPARSE_KERNELS(name, suffix, Function, ...)                    \
  NVGPU_UNDECLARED_KERNEL(name##_coo##suffix, Function<Coo>, __VA_ARGS__) {} \
  NVGPU_UNDECLARED_KERNEL(name##_csr##suffix, Function<Csr>, __VA_ARGS__) {}

// The same for those that are named after two sparse inputs.
#define NVGPU_SPARSE_PAIR_KERNELS(name, suffix, Function, ...)                   \
  NVGPU_UNDECLARED_KERNEL(name##_coo_coo##suffix, Function<Coo>, __VA_ARGS__) {} \
  NVGPU_UNDECLARED_KERNEL(name##_csr_csr##suffix, Function<Csr>, __VA_ARGS__) {}
