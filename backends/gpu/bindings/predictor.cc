#include "backends/gpu/register/predictor.h"

#include <utility>

#include "backends/gpu/bindings/bindings.h"

namespace nvgpu {
namespace {

const Bindings bindings([](pybind11::module_& module) {
  module.def(
      "set_in_predictor", [](bool inside) { return std::exchange(in_predictor, inside); },
      "Sets whether this thread is running a predictor, and returns the previous setting.");
});

}  // namespace
}  // namespace nvgpu
