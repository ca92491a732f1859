#pragma once

// The C++ objects inside Paddle's Python objects. Paddle was built with another pybind11, whose
// types ours does not know, but whose instances it lays out alike.

struct _object;

namespace paddle {
class Tensor;
}

namespace nvgpu {

// Null unless `object` is a paddle.Tensor.
paddle::Tensor* eager_tensor_in(_object* object);

// Throws unless `object` is of that class of paddle.base.libpaddle.
void* instance_in(_object* object, const char* class_name);

}  // namespace nvgpu
