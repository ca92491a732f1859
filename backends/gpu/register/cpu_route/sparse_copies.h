#pragma once

// Paddle's fallback would hand a sparse op's CPU kernel the device's memory, and crash. A sparse
// tensor is two or three dense ones, so the route moves those. So it does for selected rows and for
// arrays of tensors.

#include <deque>
#include <map>
#include <vector>

#include "backends/gpu/register/cpu_route/host_copies.h"
#include "paddle/phi/core/selected_rows.h"
#include "paddle/phi/core/sparse_coo_tensor.h"
#include "paddle/phi/core/sparse_csr_tensor.h"
#include "paddle/phi/core/tensor_array.h"

namespace nvgpu::cpu_route {

using Coo = phi::SparseCooTensor;
using Csr = phi::SparseCsrTensor;
using Rows = phi::SelectedRows;
using Array = phi::TensorArray;

// A sparse tensor's values, or a dense tensor itself. Null for anything else.
const Tensor* values_of(const phi::TensorBase* tensor);

// As HostCopies, for tensors that may also be sparse.
class SparseCopies {
 public:
  explicit SparseCopies(HostCopies& dense) : dense_(dense) {}

  const phi::TensorBase* input(const phi::TensorBase* original);
  phi::TensorBase* output(phi::TensorBase* original);
  void write_back();

 private:
  Rows* copy_of(const Rows& original);
  Array* copy_of(const Array& original);

  HostCopies& dense_;
  std::deque<Coo> coo_inputs_;
  std::deque<Csr> csr_inputs_;
  std::vector<Tensor*> output_parts_;
  // By their originals, since an output may be one of the inputs.
  std::map<const Rows*, Rows> rows_;
  std::map<const Array*, Array> arrays_;
  std::vector<Rows*> output_rows_;
  std::vector<Array*> output_arrays_;
};

}  // namespace nvgpu::cpu_route
