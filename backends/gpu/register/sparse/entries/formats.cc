#include "backends/gpu/register/sparse/entries/formats.h"

#include "kernels/primitives/copy.h"

namespace nvgpu {
namespace {

Dims dims_of(const phi::DDim& dims) {
  return Dims(dims.Get(), dims.Get() + std::max(dims.size(), 0));
}

// Paddle leaves the parts of a tensor with no entries in several states.
View indices_in(const Tensor& part) {
  if (part.numel() <= 0 || !part.has_allocation()) return View::dense(nullptr, DType::kInt64, {0});
  const View indices = view(part);
  require(kIndices.contains(indices.dtype), "indices must be int32 or int64, but are ",
          indices.dtype);
  return indices;
}

int sparse_rank(const Coo& x) {
  const Dims shape = shape_of(x.indices());
  const int rank = shape.size() == 2 ? shape[0] : 1;
  require(rank >= 1 && rank <= x.dims().size(), "indices of shape ", shape,
          " do not fit a tensor of shape ", shape_of(x));
  return rank;
}

View coordinates(const Coo& x) {
  const View indices = indices_in(x.indices());
  return indices.reshape({sparse_rank(x), indices.numel() / sparse_rank(x)});
}

Dims matrix_shape(const Dims& shape) {
  require(shape.size() >= 2, "a CSR tensor needs two axes, but would have shape ", shape);
  return shape;
}

View values_in(const Tensor& part, phi::DataType dtype, const Dims& shape) {
  if (shape.product() == 0) return View::dense(nullptr, dtype_of(dtype), shape);
  require(part.numel() == shape.product(), "values of shape ", shape_of(part), " do not fit ",
          shape[0], " entries of ", shape[1], " numbers");
  return view(part).reshape(shape);
}

bool are_one(const Tensor& a, const Tensor& b) {
  return a.dims() == b.dims() && a.dtype() == b.dtype() && a.Holder() == b.Holder() &&
         a.meta().offset == b.meta().offset;
}

phi::SparseTensorMeta meta_for(const phi::SparseTensorMeta& inferred, const Dims& shape,
                               const Tensor& values) {
  phi::SparseTensorMeta meta = inferred;
  meta.dims = phi::DDim(shape.begin(), shape.size()), meta.dtype = values.dtype();
  return meta;
}

Tensor stored_values(Call& call, const Entries& entries, const Dims& dense_axes) {
  Tensor values;
  copy(call, entries.values,
       call.allocate(&values, join({entries.count()}, dense_axes), entries.values.dtype)
           .reshape(entries.values.shape));
  return values;
}

}  // namespace

Dims shape_of(const Coo& x) { return dims_of(x.dims()); }
Dims shape_of(const Csr& x) { return dims_of(x.dims()); }
Dims dense_axes(const Coo& x) { return shape_of(x).range(sparse_rank(x), x.dims().size()); }
Dims dense_axes(const Csr&) { return {}; }
DType index_dtype(const Coo& x) {
  return x.indices().dtype() == phi::DataType::INT32 ? DType::kInt32 : DType::kInt64;
}
DType index_dtype(const Csr& x) {
  return x.crows().dtype() == phi::DataType::INT32 ? DType::kInt32 : DType::kInt64;
}

View values_of(const Coo& x) {
  return values_in(x.values(), x.dtype(), {coordinates(x).shape[1], dense_axes(x).product()});
}
View values_of(const Csr& x) {
  return values_in(x.values(), x.dtype(), {indices_in(x.cols()).numel(), 1});
}

// Paddle's flag is not used, since its CPU kernels pass it on through a transposition.
Pattern pattern_of(Call& call, const Coo& x) {
  return ops::pattern_of_coordinates(call, coordinates(x), shape_of(x).range(0, sparse_rank(x)));
}
Pattern pattern_of(Call& call, const Csr& x) {
  return ops::pattern_of_rows(call, indices_in(x.crows()), indices_in(x.cols()),
                              matrix_shape(shape_of(x)));
}

SparseMatrix matrix_of(Call& call, const Coo& x) {
  require(dense_axes(x).empty() && x.dims().size() >= 2,
          "a sparse matrix needs two axes, and all of them sparse, but has shape ", shape_of(x),
          " with dense axes ", dense_axes(x));
  return ops::matrix_of(call, pattern_of(call, x));
}
SparseMatrix matrix_of(Call& call, const Csr& x) {
  return ops::matrix_of(call, indices_in(x.crows()), indices_in(x.cols()),
                        matrix_shape(shape_of(x)));
}

bool share_indices(const Coo& a, const Coo& b) { return are_one(a.indices(), b.indices()); }
bool share_indices(const Csr& a, const Csr& b) {
  return are_one(a.crows(), b.crows()) && are_one(a.cols(), b.cols());
}

void set_parts(const Tensor& indices, const Tensor& values, const Dims& shape, bool is_coalesced,
               Coo* out) {
  out->SetMember(Tensor(indices), values, meta_for(out->meta(), shape, values), is_coalesced);
}

void set_like(const Coo& model, const Tensor& values, Coo* out) {
  set_parts(model.indices(), values, shape_of(model), model.coalesced(), out);
  out->SetIndicesDict(model.GetIndicesDict());
}
void set_like(const Csr& model, const Tensor& values, Csr* out) {
  out->SetMember(Tensor(model.crows()), Tensor(model.cols()), values,
                 meta_for(out->meta(), shape_of(model), values));
}

void store(Call& call, const Entries& entries, const Dims& dense_axes, DType index_dtype,
           Coo* out) {
  Tensor indices;
  ops::write_coordinates(
      call, entries, call.allocate(&indices, {entries.shape.size(), entries.count()}, index_dtype));
  set_parts(indices, stored_values(call, entries, dense_axes), join(entries.shape, dense_axes),
            entries.is_coalesced, out);
}

void store(Call& call, const Entries& given, const Dims& dense_axes, DType index_dtype, Csr* out) {
  require(dense_axes.empty(), "a CSR tensor cannot have the dense axes ", dense_axes);
  const Dims shape = matrix_shape(given.shape);
  const Entries entries = ops::coalesced(call, given);
  const int64_t offsets =
      shape.range(0, shape.size() - 2).product() * (shape[shape.size() - 2] + 1);
  Tensor crows, columns;
  ops::write_rows(call, entries, call.allocate(&crows, {offsets}, index_dtype),
                  call.allocate(&columns, {entries.count()}, index_dtype));
  const Tensor values = stored_values(call, entries, {});
  out->SetMember(crows, columns, values, meta_for(out->meta(), shape, values));
}

}  // namespace nvgpu
