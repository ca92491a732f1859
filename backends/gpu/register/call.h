#pragma once

// From Paddle's arguments to those of headers/.

#include <memory>
#include <vector>

#include "backends/gpu/runtime/devices.h"
#include "headers/context.h"
#include "paddle/phi/backends/custom/custom_context.h"
#include "paddle/phi/common/int_array.h"
#include "paddle/phi/common/scalar.h"
#include "paddle/phi/core/dense_tensor.h"

namespace nvgpu {

using Tensor = phi::DenseTensor;
using OptionalTensor = paddle::optional<Tensor>;
using Tensors = std::vector<const Tensor*>;

DType dtype_of(phi::DataType dtype);
phi::DataType paddle_dtype(DType dtype);
Scalar scalar(const phi::Scalar& value);

// Paddle frees the data of inputs that a gradient does not need, but their shapes remain.
Dims shape_of(const Tensor& tensor);

template <class T>
Dims dims(const std::vector<T>& values) {
  return Dims(values.data(), values.data() + values.size());
}
inline Dims dims(const phi::IntArray& values) { return dims(values.GetData()); }

// Throws if the tensor's data is missing or is not on the device.
View view(const Tensor& tensor);
OptionalView view(const OptionalTensor& tensor);
std::vector<View> views(const Tensors& tensors);

// One run of one kernel.
class Call final : public Context {
 public:
  // `device` is where the inputs are, or -1 to take that of `context`.
  Call(const phi::CustomContext& context, const char* op, int device = -1);

  const phi::CustomContext& paddle() const { return context_; }

  // A dense output of the shape and dtype that Paddle inferred, or of those given. An in-place op
  // gets its input's memory back.
  View allocate(Tensor* out);
  View allocate(Tensor* out, const Dims& shape);
  View allocate(Tensor* out, const Dims& shape, DType dtype);

  // For NVGPU_VIEW_KERNEL: the output's dimensions lie in memory in the order of the model's, so
  // that both are walked in step and a channels-last tensor stays so.
  View allocate_like(Tensor* out, const Tensor& model);

  // Outputs that nobody needs arrive null.
  OptionalView allocate_if_wanted(Tensor* out);
  OptionalView allocate_like_if_wanted(Tensor* out, const Tensor& model);

  class Late final : public LateOutput {
   public:
    Late(Call& call, Tensor* out) : call_(call), out_(out) {}
    View allocate(const Dims& shape) const override { return call_.allocate(out_, shape); }

   private:
    Call& call_;
    Tensor* out_;
  };
  Late allocate_later(Tensor* out) { return {*this, out}; }

  void* scratch_bytes(size_t size) override;

  // With NVGPU_SYNC_OPS=1, waits for the op and raises what went wrong in it.
  void finish();

 private:
  void poison_if_emulated(void* memory, size_t size) const;

  const phi::CustomContext& context_;
  DeviceScope scope_;
  std::vector<phi::Allocator::AllocationPtr> scratch_;
  std::vector<std::shared_ptr<phi::Allocation>> replaced_;
};

}  // namespace nvgpu
