#pragma once

#include <cstring>

#include "backends/gpu/bindings/bindings.h"
#include "headers/error.h"

namespace nvgpu {

// The C++ object inside an instance of one of Paddle's Python classes. Paddle was built with
// another pybind11, whose types ours does not know, but whose instances it lays out alike.
template <class T>
T& unwrap(pybind11::handle object, const char* class_name) {
  const char* const full_name = Py_TYPE(object.ptr())->tp_name;
  require(describe("paddle.base.libpaddle.", class_name) == full_name, "expected a ", class_name,
          ", got a ", full_name);
  auto* const instance = reinterpret_cast<pybind11::detail::instance*>(object.ptr());
  return *static_cast<T*>(instance->simple_value_holder[0]);
}

}  // namespace nvgpu
