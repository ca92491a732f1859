#include "backends/gpu/paddle_internals/python_objects.h"

#include <pybind11/detail/common.h>

#include "backends/gpu/paddle_internals/trick.h"
#include "headers/error.h"
#include "paddle/utils/pybind.h"

namespace nvgpu {
namespace {

using paddle::pybind::TensorObject;
using pybind11::detail::instance;

// Null if there is none. Paddle's classes last as long as the process.
PyTypeObject* paddles_class(std::initializer_list<const char*> path) {
  PyObject* found = PyDict_GetItemString(PyImport_GetModuleDict(), "paddle.base.libpaddle");
  for (const char* name : path) found = found ? PyObject_GetAttrString(found, name) : nullptr;
  PyErr_Clear();
  return reinterpret_cast<PyTypeObject*>(found);
}

bool sizes_match() {
  const PyGILState_STATE held = PyGILState_Ensure();
  const PyTypeObject* const eager = paddles_class({"eager", "Tensor"});
  const PyTypeObject* const bound = paddles_class({"DenseTensor"});
  PyGILState_Release(held);
  return eager && bound && eager->tp_basicsize == sizeof(TensorObject) &&
         bound->tp_basicsize == sizeof(instance);
}

const Trick trick("python_objects", "reads tensors, streams and events straight from Python",
                  sizes_match);

}  // namespace

paddle::Tensor* eager_tensor_in(PyObject* object) {
  static PyTypeObject* const type = (trick.require(), paddles_class({"eager", "Tensor"}));
  return PyObject_TypeCheck(object, type) ? &reinterpret_cast<TensorObject*>(object)->tensor
                                          : nullptr;
}

void* instance_in(PyObject* object, const char* class_name) {
  trick.require();
  const char* const full_name = Py_TYPE(object)->tp_name;
  require(describe("paddle.base.libpaddle.", class_name) == full_name, "expected a ", class_name,
          ", got a ", full_name);
  return reinterpret_cast<instance*>(object)->simple_value_holder[0];
}

}  // namespace nvgpu
