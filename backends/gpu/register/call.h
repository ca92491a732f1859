#pragma once

// From Paddle's arguments to those of headers/.

#include <memory>
#include <vector>

#include "backends/gpu/paddle_internals/hidden_order.h"
#include "backends/gpu/register/operands.h"
#include "backends/gpu/runtime/devices.h"
#include "headers/context.h"
#include "paddle/phi/backends/custom/custom_context.h"
#include "paddle/phi/common/int_array.h"
#include "paddle/phi/common/scalar.h"
#include "paddle/phi/core/dense_tensor.h"

namespace nvgpu {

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

// Where Paddle takes the tensor's elements to lie, unchecked. Kernels use `view`.
View declared_view(const Tensor& tensor);

// Throws if the tensor's data is missing, is not on the device or reaches outside its block.
View view(const Tensor& tensor);
OptionalView view(const OptionalTensor& tensor);
std::vector<View> views(const Tensors& tensors);

// One run of one kernel.
class Call final : public Context {
 public:
  // `device` is where the inputs are, or -1 to take that of `context`.
  Call(const phi::CustomContext& context, const char* op, int device = -1);
  ~Call();

  // Names the kernel's tensors. Those of one that takes any strides may keep a hidden order.
  void take(const Operands& operands, bool any_strides);

  // For a kernel that passes on its inputs' memory or strides. Call it before `view`.
  void see_declared_strides() { lease_.end(); }

  const phi::CustomContext& paddle() const { return context_; }

  // A dense output of the shape and dtype that Paddle inferred, or of those given. An in-place op
  // gets its input's memory back, unless it changes the dtype: the new bytes would be garbage to
  // that memory's views.
  View allocate(Tensor* out);
  View allocate(Tensor* out, const Dims& shape);
  View allocate(Tensor* out, const Dims& shape, DType dtype);

  // For NVGPU_VIEW_KERNEL: an output that may have any strides. It takes the hidden order of a
  // model of its shape, so that both are walked in step and a channels-last tensor stays so.
  View allocate_like(Tensor* out, const Tensor& model);
  View allocate_like(Tensor* out, const Tensor& model, const Dims& shape, DType dtype);

  // The same, for an output that is best stored as if `axis` were its last. -1 asks for no order.
  View allocate_moving(Tensor* out, int axis);
  View allocate_moving(Tensor* out, int axis, const Dims& shape, DType dtype);

  // Outputs that nobody needs arrive null.
  OptionalView allocate_if_wanted(Tensor* out);
  OptionalView allocate_like_if_wanted(Tensor* out, const Tensor& model);
  View allocate_or_scratch(Tensor* out, const Dims& shape, DType dtype) {
    return out ? allocate(out, shape, dtype) : scratch(dtype, shape);
  }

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

  // Completes the outputs. With NVGPU_SYNC_OPS=1, waits for the op and raises what went wrong in
  // it.
  void finish();

 private:
  // An in-place result that waits in scratch memory for its block to be settled.
  struct Staged {
    Tensor* out;
    View values;
  };

  // Gives `out` its shape and its memory, and returns whether that is new.
  bool reserve(Tensor* out, const Dims& shape, DType dtype);
  bool retypes_an_input(const Tensor& out, DType dtype) const;
  View dense_target(Tensor* out);
  void poison_if_emulated(void* memory, size_t size) const;

  const phi::CustomContext& context_;
  DeviceScope scope_;
  std::vector<phi::Allocator::AllocationPtr> scratch_;
  std::vector<std::shared_ptr<phi::Allocation>> held_;
  std::vector<Staged> staged_;
  const Operands* operands_ = nullptr;
  hidden_order::Lease lease_;
};

// A call on the current stream of `device`, for work that Paddle did not start as a kernel.
Call call_on(int device, const char* op);

}  // namespace nvgpu
