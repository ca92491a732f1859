#include "backends/gpu/register/cpu_route/sparse_copies.h"

namespace nvgpu::cpu_route {

const Tensor* values_of(const phi::TensorBase* tensor) {
  if (const auto* const coo = dynamic_cast<const Coo*>(tensor)) return &coo->values();
  if (const auto* const csr = dynamic_cast<const Csr*>(tensor)) return &csr->values();
  if (const auto* const rows = dynamic_cast<const Rows*>(tensor)) return &rows->value();
  return dynamic_cast<const Tensor*>(tensor);
}

Rows* SparseCopies::copy_of(const Rows& original) {
  const auto [entry, is_new] = rows_.try_emplace(&original, original.rows(), original.height());
  if (is_new) *entry->second.mutable_value() = *dense_.input(&original.value());
  return &entry->second;
}

Array* SparseCopies::copy_of(const Array& original) {
  const auto [entry, is_new] = arrays_.try_emplace(&original, original);
  for (size_t i = 0; is_new && i < original.size(); ++i) {
    entry->second[i] = *dense_.input(&original[i]);
  }
  return &entry->second;
}

const phi::TensorBase* SparseCopies::input(const phi::TensorBase* original) {
  if (const auto* const coo = dynamic_cast<const Coo*>(original)) {
    Coo& copy = coo_inputs_.emplace_back(*coo);
    *copy.mutable_indices() = *dense_.input(&coo->indices());
    *copy.mutable_values() = *dense_.input(&coo->values());
    copy.SetIndicesDict(coo->GetIndicesDict());  // the convolutions' cache, which is on the host
    return &copy;
  }
  if (const auto* const csr = dynamic_cast<const Csr*>(original)) {
    Csr& copy = csr_inputs_.emplace_back(*csr);
    *copy.mutable_crows() = *dense_.input(&csr->crows());
    *copy.mutable_cols() = *dense_.input(&csr->cols());
    *copy.mutable_values() = *dense_.input(&csr->values());
    return &copy;
  }
  if (const auto* const rows = dynamic_cast<const Rows*>(original)) return copy_of(*rows);
  if (const auto* const array = dynamic_cast<const Array*>(original)) return copy_of(*array);
  const auto* const dense = dynamic_cast<const Tensor*>(original);
  if (original && !dense) fail(ErrorKind::kUnsupported, "an input is neither dense nor sparse");
  return dense_.input(dense);
}

// No sparse op works in place, so the kernel fills in the original, whose parts are then moved.
phi::TensorBase* SparseCopies::output(phi::TensorBase* original) {
  if (auto* const coo = dynamic_cast<Coo*>(original)) {
    output_parts_.insert(output_parts_.end(), {coo->mutable_indices(), coo->mutable_values()});
  } else if (auto* const csr = dynamic_cast<Csr*>(original)) {
    output_parts_.insert(output_parts_.end(),
                         {csr->mutable_crows(), csr->mutable_cols(), csr->mutable_values()});
  } else if (auto* const rows = dynamic_cast<Rows*>(original)) {
    if (!rows_.count(rows)) rows->mutable_value()->clear();  // an earlier run's result
    return copy_of(*output_rows_.emplace_back(rows));
  } else if (auto* const array = dynamic_cast<Array*>(original)) {
    if (!arrays_.count(array)) array->clear();
    return copy_of(*output_arrays_.emplace_back(array));
  } else {
    return dense_.output(static_cast<Tensor*>(original));
  }
  return original;
}

void SparseCopies::write_back() {
  if (!rows_.empty()) dense_.presume_type_of_inputs();
  dense_.write_back();
  for (Tensor* const part : output_parts_) dense_.upload(*part, *part);
  for (Rows* const rows : output_rows_) {
    const Rows& result = rows_.at(rows);
    rows->set_rows(result.rows());
    rows->set_height(result.height());
    dense_.upload(result.value(), *rows->mutable_value());
  }
  for (Array* const array : output_arrays_) {
    for (Tensor& element : * array = arrays_.at(array)) dense_.upload(element, element);
  }
}

}  // namespace nvgpu::cpu_route
