#include "kernels/primitives/base/launch_queue.h"

#include "backends/gpu/bindings/bindings.h"

namespace nvgpu {
namespace {

const Bindings bindings([](pybind11::module_& module) {
  using launch_queue::Mode;
  module.def(
      "begin_launch_queue", [] { launch_queue::begin(Mode::kWhenBusy); },
      "Lets another thread launch the caller's work.");
  module.def(
      "delay_launches", [] { launch_queue::begin(Mode::kLate); },
      "For tests: none of the caller's work is launched before it must be.");
  module.def("end_launch_queue", launch_queue::end, "For good.");
  module.def("queued_launches", launch_queue::count, "How many have passed through the queue.");
});

}  // namespace
}  // namespace nvgpu
