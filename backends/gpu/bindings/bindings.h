#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

namespace nvgpu {

// Each file in this folder adds its functions to the module through one of these.
struct Bindings {
  using Definer = void (*)(pybind11::module_&);
  explicit Bindings(Definer define) { all().push_back(define); }

  static std::vector<Definer>& all() {
    static std::vector<Definer> definers;
    return definers;
  }
};

}  // namespace nvgpu
