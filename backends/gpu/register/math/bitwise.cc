#include "backends/gpu/register/math/predicate.h"
#include "headers/math/bitwise_kernel.h"
#include "paddle/phi/kernels/bitwise_kernel.h"
#include "paddle/phi/kernels/logical_kernel.h"

namespace nvgpu {
namespace {

constexpr auto BitwiseAnd = binary<ops::bitwise_and>;
constexpr auto BitwiseOr = binary<ops::bitwise_or>;
constexpr auto BitwiseXor = binary<ops::bitwise_xor>;
constexpr auto BitwiseNot = unary<ops::bitwise_not>;
constexpr auto BitwiseLeftShift = binary<ops::bitwise_left_shift, bool>;
constexpr auto BitwiseRightShift = binary<ops::bitwise_right_shift, bool>;
constexpr auto LogicalAnd = binary_predicate<ops::logical_and>;
constexpr auto LogicalOr = binary_predicate<ops::logical_or>;
constexpr auto LogicalXor = binary_predicate<ops::logical_xor>;
constexpr auto LogicalNot = unary_predicate<ops::logical_not>;

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(bitwise_and, BitwiseAnd, kIntegers, DType::kBool) {}
NVGPU_VIEW_KERNEL(bitwise_or, BitwiseOr, kIntegers, DType::kBool) {}
NVGPU_VIEW_KERNEL(bitwise_xor, BitwiseXor, kIntegers, DType::kBool) {}
NVGPU_VIEW_KERNEL(bitwise_not, BitwiseNot, kIntegers, DType::kBool) {}
NVGPU_VIEW_KERNEL(bitwise_left_shift, BitwiseLeftShift, kIntegers) {}
NVGPU_VIEW_KERNEL(bitwise_right_shift, BitwiseRightShift, kIntegers) {}
NVGPU_VIEW_KERNEL(logical_and, LogicalAnd, kAllTypes) { nvgpu::output_is_bool(kernel); }
NVGPU_VIEW_KERNEL(logical_or, LogicalOr, kAllTypes) { nvgpu::output_is_bool(kernel); }
NVGPU_VIEW_KERNEL(logical_xor, LogicalXor, kAllTypes) { nvgpu::output_is_bool(kernel); }
NVGPU_VIEW_KERNEL(logical_not, LogicalNot, kAllTypes) { nvgpu::output_is_bool(kernel); }
