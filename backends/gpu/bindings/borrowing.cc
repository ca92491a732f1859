#include "backends/gpu/register/borrowing.h"

#include <utility>

#include "backends/gpu/bindings/bindings.h"

namespace nvgpu {
namespace {

const Bindings bindings([](pybind11::module_& module) {
  module.def(
      "let_expand_borrow", [](bool allowed) { return std::exchange(expand_borrows, allowed); },
      "Sets whether expand returns views on this thread, and returns the previous setting.");
  module.def(
      "let_contiguous_borrow",
      [](bool allowed) { return std::exchange(contiguous_borrows, allowed); },
      "The same for contiguous.");
});

}  // namespace
}  // namespace nvgpu
