#pragma once

// For functions that take a paddle.Tensor straight from Python. Paddle's own route to a kernel
// costs more host time for each tensor than the GPU needs for a small one.

#include "backends/gpu/bindings/bindings.h"
#include "backends/gpu/paddle_internals/python_objects.h"
#include "backends/gpu/register/call.h"
#include "paddle/phi/api/include/tensor.h"

namespace nvgpu {

namespace py = pybind11;

// Null unless `object` is a paddle.Tensor.
inline paddle::Tensor* tensor_in(py::handle object) { return eager_tensor_in(object.ptr()); }

// An empty paddle.Tensor. Its `__init__` would run an op.
inline py::object new_tensor_object() {
  static const py::handle type = py::object(py::module_::import("paddle").attr("Tensor")).release();
  return type.attr("__new__")(type);
}

// What an instance of one of Paddle's other classes holds.
template <class T>
T& unwrap(py::handle object, const char* class_name) {
  return *static_cast<T*>(instance_in(object.ptr(), class_name));
}

// Null unless `object` is an ordinary tensor with data: not sparse, and not distributed.
inline const Tensor* plain_tensor(py::handle object) {
  const paddle::Tensor* const held = tensor_in(object);
  if (!held || !held->defined() || !held->is_dense_tensor()) return nullptr;
  const auto* const tensor = static_cast<const Tensor*>(held->impl().get());
  return tensor->initialized() ? tensor : nullptr;
}

// -1 for a tensor that is not ours.
inline int device_of(const Tensor* tensor) {
  if (!tensor) return -1;
  const phi::Place& place = tensor->place();
  return place == phi::CustomPlace(kDeviceType, place.GetDeviceId()) ? place.GetDeviceId() : -1;
}

}  // namespace nvgpu
