// sources: ignore, since these are other signatures of kernels that exist already: the elementwise
// ops and reductions as programs from before Paddle 3 call them.

#include "backends/gpu/register/math/legacy_axis.h"
#include "backends/gpu/register/math/predicate.h"
#include "backends/gpu/register/math/reduced_axes.h"
#include "headers/math/arithmetic_kernel.h"
#include "headers/math/compare_kernel.h"
#include "headers/math/division_kernel.h"
#include "headers/math/elementwise_pow_kernel.h"
#include "headers/math/extremum_kernel.h"
#include "headers/math/min_max_kernel.h"
#include "headers/math/prod_kernel.h"
#include "headers/math/sum_kernel.h"
#include "paddle/phi/kernels/legacy/compare_kernel.h"
#include "paddle/phi/kernels/legacy/elementwise_add_kernel.h"
#include "paddle/phi/kernels/legacy/elementwise_divide_kernel.h"
#include "paddle/phi/kernels/legacy/elementwise_kernel.h"
#include "paddle/phi/kernels/legacy/elementwise_multiply_kernel.h"
#include "paddle/phi/kernels/legacy/elementwise_subtract_kernel.h"
#include "paddle/phi/kernels/legacy/reduce_max_kernel.h"
#include "paddle/phi/kernels/prod_kernel.h"
#include "paddle/phi/kernels/reduce_all_kernel.h"
#include "paddle/phi/kernels/reduce_amax_kernel.h"
#include "paddle/phi/kernels/reduce_amin_kernel.h"
#include "paddle/phi/kernels/reduce_any_kernel.h"
#include "paddle/phi/kernels/reduce_mean_kernel.h"
#include "paddle/phi/kernels/reduce_min_kernel.h"
#include "paddle/phi/kernels/reduce_sum_kernel.h"

namespace nvgpu {
namespace {

// These programs do not infer dtypes, so each kernel is told how its own follows from its input's.
using ResultDType = DType (*)(DType);
constexpr DType same_dtype(DType dtype) { return dtype; }

template <auto op, ResultDType result_dtype = same_dtype>
void at_axis(Call& call, const Tensor& x, const Tensor& y, int axis, Tensor* out) {
  const View first = starting_at(axis, *out, view(x)), second = starting_at(axis, *out, view(y));
  op(call, first, second, call.allocate(out, shape_of(*out), result_dtype(first.dtype)));
}
constexpr auto AddRaw = at_axis<ops::add>;
constexpr auto SubtractRaw = at_axis<ops::subtract>;
constexpr auto MultiplyRaw = at_axis<ops::multiply>;
constexpr auto DivideRaw = at_axis<ops::divide>;
constexpr auto FloorDivideRaw = at_axis<ops::floor_divide>;
constexpr auto RemainderRaw = at_axis<ops::remainder>;
constexpr auto ElementwisePowRaw = at_axis<ops::elementwise_pow>;
constexpr auto MaximumRaw = at_axis<ops::maximum>;
constexpr auto MinimumRaw = at_axis<ops::minimum>;
constexpr auto EqualRaw = at_axis<ops::equal, always_bool>;
constexpr auto NotEqualRaw = at_axis<ops::not_equal, always_bool>;
constexpr auto LessThanRaw = at_axis<ops::less_than, always_bool>;
constexpr auto LessEqualRaw = at_axis<ops::less_equal, always_bool>;
constexpr auto GreaterThanRaw = at_axis<ops::greater_than, always_bool>;
constexpr auto GreaterEqualRaw = at_axis<ops::greater_equal, always_bool>;

template <auto op, class Axes, ResultDType result_dtype = same_dtype>
void over_axes(Call& call, const Tensor& x, const Axes& axes, bool keep_dim, bool reduce_all,
               Tensor* out) {
  const View input = view(x);
  op(call, input,
     allocate_reduced(call, out, x, reduced_axes(axes, reduce_all), keep_dim,
                      result_dtype(input.dtype)));
}
constexpr auto MeanRaw = over_axes<ops::mean, phi::IntArray>;
constexpr auto MaxRaw = over_axes<ops::max, phi::IntArray>;
constexpr auto MinRaw = over_axes<ops::min, phi::IntArray>;
constexpr auto AMaxRaw = over_axes<ops::max, AxisList>;
constexpr auto AMinRaw = over_axes<ops::min, AxisList>;
constexpr auto AllRaw = over_axes<ops::all, AxisList, always_bool>;
constexpr auto AnyRaw = over_axes<ops::any, AxisList, always_bool>;

void SumRaw(Call& call, const Tensor& x, const phi::IntArray& axes, bool keep_dim, bool reduce_all,
            phi::DataType dtype, Tensor* out) {
  if (dtype == phi::DataType::UNDEFINED) dtype = out->dtype();
  ops::sum(
      call, view(x),
      allocate_reduced(call, out, x, reduced_axes(axes, reduce_all), keep_dim, dtype_of(dtype)));
}

void ProdInfer(Call& call, const Tensor& x, const phi::IntArray& axes, bool keep_dim, Tensor* out) {
  over_axes<ops::prod, phi::IntArray>(call, x, axes, keep_dim, false, out);
}

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(add_raw, AddRaw, kAllTypes) {}
NVGPU_KERNEL(subtract_raw, SubtractRaw, kNumbers) {}
NVGPU_KERNEL(multiply_raw, MultiplyRaw, kAllTypes) {}
NVGPU_KERNEL(divide_raw, DivideRaw, kAllTypes) {}
NVGPU_KERNEL(floor_divide_raw, FloorDivideRaw, kReals) {}
NVGPU_KERNEL(remainder_raw, RemainderRaw, kNumbers) {}
NVGPU_KERNEL(elementwise_pow_raw, ElementwisePowRaw, kInexact, kIndices) {}
NVGPU_KERNEL(maximum_raw, MaximumRaw, kFloats, kIndices) {}
NVGPU_KERNEL(minimum_raw, MinimumRaw, kFloats, kIndices) {}
NVGPU_KERNEL(equal_raw, EqualRaw, kAllTypes) { nvgpu::output_is_bool(kernel); }
NVGPU_KERNEL(not_equal_raw, NotEqualRaw, kAllTypes) { nvgpu::output_is_bool(kernel); }
NVGPU_KERNEL(less_than_raw, LessThanRaw, kAllTypes) { nvgpu::output_is_bool(kernel); }
NVGPU_KERNEL(less_equal_raw, LessEqualRaw, kAllTypes) { nvgpu::output_is_bool(kernel); }
NVGPU_KERNEL(greater_than_raw, GreaterThanRaw, kAllTypes) { nvgpu::output_is_bool(kernel); }
NVGPU_KERNEL(greater_equal_raw, GreaterEqualRaw, kAllTypes) { nvgpu::output_is_bool(kernel); }
NVGPU_KERNEL(sum_raw, SumRaw, kAllTypes) { nvgpu::output_dtype_varies(kernel); }
NVGPU_KERNEL(mean_raw, MeanRaw, kAllTypes) {}
NVGPU_KERNEL(max_raw, MaxRaw, kFloats, kIndices) {}
NVGPU_KERNEL(min_raw, MinRaw, kFloats, kIndices) {}
NVGPU_KERNEL(amax_raw, AMaxRaw, kFloats, kIndices) {}
NVGPU_KERNEL(amin_raw, AMinRaw, kFloats, kIndices) {}
NVGPU_KERNEL(all_raw, AllRaw, kAllTypes) { nvgpu::output_is_bool(kernel); }
NVGPU_KERNEL(any_raw, AnyRaw, kAllTypes) { nvgpu::output_is_bool(kernel); }
NVGPU_KERNEL(prod_infer, ProdInfer, kFloats, kIndices) {}
