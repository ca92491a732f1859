#include "backends/gpu/paddle_internals/numbers_from_arrays.h"

#include <pybind11/pybind11.h>

#include "backends/gpu/paddle_internals/redirection.h"
#include "backends/gpu/paddle_internals/trick.h"
#include "paddle/common/enforce.h"

namespace nvgpu {
namespace {

namespace py = pybind11;

const Redirection<double(PyObject*)> to_double("libpaddle.so",
                                               "_ZN6paddle6pybind17PyObject_ToDoubleEP7_object");

// An array of one element counts as that element, as it does with older NumPy.
double number_in(PyObject* object) {
  const std::string_view type = Py_TYPE(object)->tp_name;
  if (type.find("numpy") == type.npos || type.find("numpy.complex") != type.npos) {
    return to_double.original()(object);
  }
  try {
    return py::float_(py::handle(object).attr("item")());
  } catch (const py::error_already_set&) {
    PADDLE_THROW(common::errors::InvalidType("An op wants one real number, but got %s",
                                             std::string(py::repr(object))));
  }
}

const Trick trick("numbers_from_arrays", "lets a NumPy array of one element stand for a number",
                  [] { return static_cast<bool>(to_double); });

}  // namespace

void take_numbers_from_arrays() {
  if (trick.works()) to_double.point_at(number_in);
}

}  // namespace nvgpu
