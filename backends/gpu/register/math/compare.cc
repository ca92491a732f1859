#include "backends/gpu/register/math/predicate.h"
#include "headers/math/compare_kernel.h"
#include "paddle/phi/kernels/allclose_kernel.h"
#include "paddle/phi/kernels/compare_kernel.h"
#include "paddle/phi/kernels/is_empty_kernel.h"
#include "paddle/phi/kernels/isclose_kernel.h"
#include "paddle/phi/kernels/isfinite_kernel.h"

namespace nvgpu {
namespace {

constexpr auto Equal = binary_predicate<ops::equal>;
constexpr auto NotEqual = binary_predicate<ops::not_equal>;
constexpr auto LessThan = binary_predicate<ops::less_than>;
constexpr auto LessEqual = binary_predicate<ops::less_equal>;
constexpr auto GreaterThan = binary_predicate<ops::greater_than>;
constexpr auto GreaterEqual = binary_predicate<ops::greater_equal>;
constexpr auto Isnan = unary_predicate<ops::isnan>;
constexpr auto Isinf = unary_predicate<ops::isinf>;
constexpr auto Isfinite = unary_predicate<ops::isfinite>;

void Isclose(Call& call, const Tensor& x, const Tensor& y, const phi::Scalar& rtol,
             const phi::Scalar& atol, bool equal_nan, Tensor* out) {
  ops::isclose(call, view(x), view(y), {scalar(rtol), scalar(atol), equal_nan},
               call.allocate(out, broadcast_shapes(shape_of(x), shape_of(y)), DType::kBool));
}

View allocate_verdict(Call& call, Tensor* out) { return call.allocate(out, {}, DType::kBool); }

void AllClose(Call& call, const Tensor& x, const Tensor& y, const phi::Scalar& rtol,
              const phi::Scalar& atol, bool equal_nan, Tensor* out) {
  ops::allclose(call, view(x), view(y), {scalar(rtol), scalar(atol), equal_nan},
                allocate_verdict(call, out));
}

void EqualAll(Call& call, const Tensor& x, const Tensor& y, Tensor* out) {
  ops::equal_all(call, view(x), view(y), allocate_verdict(call, out));
}

void IsEmpty(Call& call, const Tensor& x, Tensor* out) {
  ops::is_empty(call, shape_of(x), allocate_verdict(call, out));
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(equal, Equal, kAllTypes) { nvgpu::output_is_bool(kernel); }
NVGPU_VIEW_KERNEL(not_equal, NotEqual, kAllTypes) { nvgpu::output_is_bool(kernel); }
NVGPU_VIEW_KERNEL(less_than, LessThan, kAllTypes) { nvgpu::output_is_bool(kernel); }
NVGPU_VIEW_KERNEL(less_equal, LessEqual, kAllTypes) { nvgpu::output_is_bool(kernel); }
NVGPU_VIEW_KERNEL(greater_than, GreaterThan, kAllTypes) { nvgpu::output_is_bool(kernel); }
NVGPU_VIEW_KERNEL(greater_equal, GreaterEqual, kAllTypes) { nvgpu::output_is_bool(kernel); }
NVGPU_VIEW_KERNEL(isclose, Isclose, kAllTypes) { nvgpu::output_is_bool(kernel); }
NVGPU_VIEW_KERNEL(allclose, AllClose, kAllTypes) { nvgpu::output_is_bool(kernel); }
NVGPU_VIEW_KERNEL(equal_all, EqualAll, kAllTypes) { nvgpu::output_is_bool(kernel); }
NVGPU_VIEW_KERNEL(is_empty, IsEmpty, kAllTypes) { nvgpu::output_is_bool(kernel); }
NVGPU_VIEW_KERNEL(isnan, Isnan, kAllTypes) { nvgpu::output_is_bool(kernel); }
NVGPU_VIEW_KERNEL(isinf, Isinf, kAllTypes) { nvgpu::output_is_bool(kernel); }
NVGPU_VIEW_KERNEL(isfinite, Isfinite, kAllTypes) { nvgpu::output_is_bool(kernel); }
