// Compiled once per build, since the name of a Python module is part of its code.

#include "backends/gpu/bindings/bindings.h"
#include "headers/error.h"

namespace {

PyObject* python_type(nvgpu::ErrorKind kind) {
  switch (kind) {
    case nvgpu::ErrorKind::kInvalidArgument: return PyExc_ValueError;
    case nvgpu::ErrorKind::kOutOfRange: return PyExc_IndexError;
    case nvgpu::ErrorKind::kUnsupported: return PyExc_NotImplementedError;
    case nvgpu::ErrorKind::kOutOfMemory: return PyExc_MemoryError;
    default: return PyExc_OSError;
  }
}

}  // namespace

PYBIND11_MODULE(NVGPU_MODULE_NAME, module) {
  module.doc() = "Private: the plugin's primitives and registry, for its tests and tools.";
  pybind11::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(thrown);
    } catch (const nvgpu::Error& error) {
      PyErr_SetString(python_type(error.kind), error.what());
    }
  });
  for (const auto define : nvgpu::Bindings::all()) define(module);
}
