#include <cmath>

#include "backends/gpu/register/kernel.h"
#include "backends/gpu/register/tensor/number_list.h"
#include "headers/tensor/copy_kernel.h"
#include "headers/tensor/creation_kernel.h"
#include "paddle/phi/kernels/arange_kernel.h"
#include "paddle/phi/kernels/assign_kernel.h"
#include "paddle/phi/kernels/eye_kernel.h"
#include "paddle/phi/kernels/full_kernel.h"
#include "paddle/phi/kernels/linspace_kernel.h"
#include "paddle/phi/kernels/logspace_kernel.h"
#include "paddle/phi/kernels/range_kernel.h"
#include "paddle/phi/kernels/tril_indices_kernel.h"
#include "paddle/phi/kernels/triu_indices_kernel.h"

namespace nvgpu {
namespace {

// This waits for a tensor on the device, but Paddle wraps plain numbers in host tensors.
Scalar only_value(const Tensor& tensor) {
  require(tensor.numel() == 1, "a single value is needed, and the shape is ", shape_of(tensor));
  return scalar(phi::Scalar(tensor));
}

void inputs_stay_put(phi::Kernel* kernel, int count) {
  for (int input = 0; input < count; ++input) input_stays_put(kernel, input);
}

enum class End { kExcluded, kIncluded };

// Whether a value next to the end counts depends on rounding, so this divides in the precision that
// Paddle's own kernels do.
int64_t range_length(const Scalar& start, const Scalar& end, const Scalar& step, DType dtype,
                     End kind) {
  constexpr double kLongest = 0x1p62;
  const bool exact = !is_floating(dtype);
  require(exact ? step.integer != 0 : step.real != 0, "the step must not be 0");
  const double steps = compute_dtype(dtype) == DType::kFloat32
                           ? (end.real32 - start.real32) / step.real32
                           : (end.real - start.real) / step.real;
  require(std::abs(steps) < kLongest, "there are too many steps of ", step.real, " from ",
          start.real, " to ", end.real);
  if (!exact) {
    return std::max(kind == End::kIncluded ? std::floor(steps) + 1 : std::ceil(steps), 0.0);
  }

  const __int128 direction = step.integer > 0 ? 1 : -1;
  const __int128 span = direction * end.integer - direction * start.integer;
  const __int128 reach = kind == End::kIncluded ? span : span - 1;
  return reach < 0 ? 0 : reach / (direction * step.integer) + 1;
}

void make_range(Call& call, const Scalar& start, const Scalar& end, const Scalar& step, End kind,
                Tensor* out) {
  const int64_t length = range_length(start, end, step, dtype_of(out->dtype()), kind);
  ops::arange(call, start, step, call.allocate(out, {length}));
}

// A static graph has already given `out` a length, on which later ops rely.
void scalar_range(Call& call, const phi::Scalar& start, const phi::Scalar& end,
                  const phi::Scalar& step, End kind, Tensor* out) {
  if (out->numel() > 0) return ops::arange(call, scalar(start), scalar(step), call.allocate(out));
  make_range(call, scalar(start), scalar(end), scalar(step), kind, out);
}

void Arange(Call& call, const phi::Scalar& start, const phi::Scalar& end, const phi::Scalar& step,
            Tensor* out) {
  scalar_range(call, start, end, step, End::kExcluded, out);
}

void Range(Call& call, const phi::Scalar& start, const phi::Scalar& end, const phi::Scalar& step,
           Tensor* out) {
  scalar_range(call, start, end, step, End::kIncluded, out);
}

template <End kind>
void tensor_range(Call& call, const Tensor& start, const Tensor& end, const Tensor& step,
                  Tensor* out) {
  make_range(call, only_value(start), only_value(end), only_value(step), kind, out);
}
constexpr auto ArangeTensor = tensor_range<End::kExcluded>;
constexpr auto RangeTensor = tensor_range<End::kIncluded>;

void make_spaced(Call& call, const Tensor& start, const Tensor& stop, const Tensor& count,
                 std::optional<double> base, DType dtype, Tensor* out) {
  // For an integer result, Paddle truncates the ends before it spaces the rest.
  const auto end_of = [&](const Tensor& end) {
    const double value = only_value(end).real;
    return is_floating(dtype) ? value : std::trunc(value);
  };
  ops::linspace(call, end_of(start), end_of(stop), base,
                call.allocate(out, {only_value(count).integer}, dtype));
}

void Linspace(Call& call, const Tensor& start, const Tensor& stop, const Tensor& count,
              phi::DataType dtype, Tensor* out) {
  make_spaced(call, start, stop, count, std::nullopt, dtype_of(dtype), out);
}

void Logspace(Call& call, const Tensor& start, const Tensor& stop, const Tensor& count,
              const Tensor& base, phi::DataType dtype, Tensor* out) {
  make_spaced(call, start, stop, count, only_value(base).real, dtype_of(dtype), out);
}

void Eye(Call& call, const phi::Scalar& given_rows, const phi::Scalar& given_columns,
         phi::DataType dtype, Tensor* out) {
  const int64_t rows = given_rows.to<int64_t>(), columns = given_columns.to<int64_t>();
  ops::eye(call, call.allocate(out, {rows, columns == -1 ? rows : columns}, dtype_of(dtype)));
}

void FullWithTensor(Call& call, const Tensor& value, const phi::IntArray& shape,
                    phi::DataType dtype, Tensor* out) {
  const View result = call.allocate(out, dims(shape), dtype_of(dtype));
  const bool on_host = value.place().GetType() != phi::AllocationType::CUSTOM;
  if (on_host) return ops::full(call, only_value(value), result);
  ops::assign(call, view(value).reshape({}), result);
}

void FullBatchSizeLike(Call& call, const Tensor& x, const std::vector<int>& shape,
                       const phi::Scalar& value, phi::DataType dtype, int x_axis, int out_axis,
                       Tensor* out) {
  const Dims sizes = dims(shape).with(out_axis, shape_of(x)[x_axis]);
  ops::full(call, scalar(value), call.allocate(out, sizes, dtype_of(dtype)));
}

void AssignValue(Call& call, const std::vector<int>& shape, phi::DataType dtype,
                 const std::vector<phi::Scalar>& values, Tensor* out) {
  const View result = call.allocate(out, dims(shape), dtype_of(dtype));
  ops::assign(call, upload_numbers(call, values, result.shape, result.dtype), result);
}

template <bool lower>
void triangle_indices(Call& call, int rows, int columns, int offset, phi::DataType dtype,
                      Tensor* out) {
  require(rows >= 0 && columns >= 0, "a matrix cannot have shape ", Dims{rows, columns});
  const ops::Triangle triangle{rows, columns, offset, lower};
  ops::triangle_indices(call, triangle,
                        call.allocate(out, {2, ops::cell_count(triangle)}, dtype_of(dtype)));
}
constexpr auto TrilIndices = triangle_indices<true>;
constexpr auto TriuIndices = triangle_indices<false>;

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(arange, Arange, kFloats, kIndices) {}
NVGPU_KERNEL(range, Range, kFloats, kIndices) {}
NVGPU_KERNEL(arange_tensor, ArangeTensor, kFloats, kIndices) { nvgpu::inputs_stay_put(kernel, 3); }
NVGPU_KERNEL(range_tensor, RangeTensor, kFloats, kIndices) { nvgpu::inputs_stay_put(kernel, 3); }
NVGPU_KERNEL(linspace, Linspace, kFloats, kIndices) { nvgpu::inputs_stay_put(kernel, 3); }
NVGPU_KERNEL(logspace, Logspace, kFloats, kIndices) { nvgpu::inputs_stay_put(kernel, 4); }
NVGPU_KERNEL(eye, Eye, kAllTypes) {}
NVGPU_KERNEL(full_with_tensor, FullWithTensor, kAllTypes) { nvgpu::input_stays_put(kernel); }
NVGPU_KERNEL(full_batch_size_like, FullBatchSizeLike, kAllTypes) { nvgpu::input_stays_put(kernel); }
NVGPU_KERNEL(assign_value, AssignValue, kAllTypes) {}
NVGPU_KERNEL(tril_indices, TrilIndices, kIndices) {}
NVGPU_KERNEL(triu_indices, TriuIndices, kIndices) {}
