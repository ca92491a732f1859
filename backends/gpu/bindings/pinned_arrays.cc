// Makes NumPy take its arrays from the pinned pool, so that a download needs no second copy and
// touches no new page.

#define NPY_NO_DEPRECATED_API NPY_1_22_API_VERSION
#define NPY_TARGET_VERSION NPY_1_22_API_VERSION
#include <numpy/arrayobject.h>

#include "backends/gpu/bindings/python_tensors.h"
#include "backends/gpu/runtime/pinned_pool.h"

namespace nvgpu {
namespace {

thread_local bool is_pinning = false;

void* allocate(void*, size_t size) {
  void* pinned = nullptr;
  try {
    if (is_pinning && size >= pinned_pool::kSmallestWorthPinning) pinned = pinned_pool::take(size);
  } catch (const Error&) {  // a bad NVGPU_PINNED_MIB, which cannot be thrown through NumPy
  }
  return pinned ? pinned : malloc(size);
}

void* allocate_zeros(void*, size_t count, size_t size) { return calloc(count, size); }

void release(void*, void* memory, size_t) {
  if (!pinned_pool::give_back(memory)) free(memory);
}

void* resize(void*, void* memory, size_t size) {
  const size_t held = pinned_pool::block_size_at(memory);
  if (held == 0) return realloc(memory, size);
  void* const moved = malloc(size);
  if (moved) memcpy(moved, memory, std::min(held, size)), pinned_pool::give_back(memory);
  return moved;
}

PyDataMem_Handler handler{"nvgpu_pinned", 1, {nullptr, allocate, allocate_zeros, resize, release}};

py::object with_pinned_arrays(const py::function& function, const py::args& arguments) {
  static PyObject* const capsule = [] {
    if (_import_array() < 0) throw py::error_already_set();
    return PyCapsule_New(&handler, "mem_handler", nullptr);
  }();
  struct Pinning {
    Pinning() { is_pinning = true; }
    ~Pinning() {
      is_pinning = false;
      Py_XDECREF(PyDataMem_SetHandler(usual.ptr()));
    }
    py::object usual = py::reinterpret_steal<py::object>(PyDataMem_SetHandler(capsule));
  };
  const Pinning pinning;
  return function(*arguments);
}

const Bindings bindings([](py::module_& module) {
  module.def("with_pinned_arrays", with_pinned_arrays,
             "Calls a function, whose large NumPy arrays then lie in pinned memory.");
  module.def("pinned_bytes", pinned_pool::bytes_held, "The size of the pinned pool.");
});

}  // namespace
}  // namespace nvgpu
