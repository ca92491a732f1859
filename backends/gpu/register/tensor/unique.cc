#include "backends/gpu/register/kernel.h"
#include "headers/tensor/unique_kernel.h"
#include "paddle/phi/kernels/unique_consecutive_kernel.h"
#include "paddle/phi/kernels/unique_kernel.h"

namespace nvgpu {
namespace {

// Paddle does not infer these outputs' dtypes. One that was not asked for is left empty.
class Output final : public LateOutput {
 public:
  Output(Call& call, Tensor* out, bool is_wanted, phi::DataType dtype)
      : call_(call), out_(out), dtype_(dtype_of(dtype)), is_wanted_(out && is_wanted) {
    if (out && !is_wanted) allocate({0});
  }
  View allocate(const Dims& shape) const override { return call_.allocate(out_, shape, dtype_); }
  const LateOutput* if_wanted() const { return is_wanted_ ? this : nullptr; }

 private:
  Call& call_;
  Tensor* out_;
  DType dtype_;
  bool is_wanted_;
};

template <auto op>
void distinct(Call& call, const Tensor& x, bool gives_firsts, bool gives_inverse, bool gives_counts,
              const std::vector<int>& axes, phi::DataType dtype, Tensor* out, Tensor* firsts,
              Tensor* inverse, Tensor* counts) {
  const View input = axes.empty() ? view(x).flatten() : view(x).at_least_1d();
  const int axis = axes.empty() ? 0 : normalize_axis(axes[0], input.rank());
  require(dtype == phi::DataType::INT64 || input.shape[axis] <= INT32_MAX, input.shape[axis],
          " positions do not fit ", dtype_of(dtype));
  const Output values(call, out, true, x.dtype()), of_firsts(call, firsts, gives_firsts, dtype);
  const Output of_inverse(call, inverse, gives_inverse, dtype);
  const Output of_counts(call, counts, gives_counts, dtype);
  op(call, input, axis,
     {&values, of_firsts.if_wanted(), of_inverse.if_wanted(), of_counts.if_wanted()});
}

constexpr auto Unique = distinct<ops::unique>;

void UniqueConsecutive(Call& call, const Tensor& x, bool gives_inverse, bool gives_counts,
                       const std::vector<int>& axes, phi::DataType dtype, Tensor* out,
                       Tensor* inverse, Tensor* counts) {
  distinct<ops::unique_consecutive>(call, x, false, gives_inverse, gives_counts, axes, dtype, out,
                                    nullptr, inverse, counts);
}

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(unique, Unique, kFloats, kIndices) {
  for (const int output : {1, 2, 3}) nvgpu::output_dtype_varies(kernel, output);
}
NVGPU_KERNEL(unique_consecutive, UniqueConsecutive, kFloats, kIndices) {
  for (const int output : {1, 2}) nvgpu::output_dtype_varies(kernel, output);
}
