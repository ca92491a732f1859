// What Paddle's device interface lacks for streams, events and memory figures.

#include "backends/gpu/bindings/python_tensors.h"
#include "backends/gpu/runtime/devices.h"
#include "backends/gpu/runtime/memory_limit.h"
#include "backends/gpu/runtime/ordering.h"
#include "backends/gpu/runtime/stream_supply.h"
#include "backends/gpu/runtime/thread_streams.h"
#include "kernels/primitives/base/cuda_status.h"
#include "kernels/primitives/base/launch_queue.h"
#include "paddle/phi/backends/event.h"
#include "paddle/phi/backends/stream.h"

namespace nvgpu {
namespace {

namespace py = pybind11;
using phi::stream::Stream;

cudaStream_t stream_at(uintptr_t handle) { return reinterpret_cast<cudaStream_t>(handle); }

cudaEvent_t event_in(py::handle event) {
  return static_cast<cudaEvent_t>(
      unwrap<phi::event::Event>(event, "CustomDeviceEvent").raw_event());
}

float elapsed_milliseconds(py::handle start, py::handle end) {
  float milliseconds = 0;
  const cudaError_t status = cudaEventElapsedTime(&milliseconds, event_in(start), event_in(end));
  if (status == cudaErrorInvalidResourceHandle) {
    cudaGetLastError();
    fail(ErrorKind::kInvalidArgument, "both events must have been recorded, on one device");
  }
  check_cuda(status, "time two events");
  return milliseconds;
}

void adopt_stream(py::handle wrapper, uintptr_t handle) {
  Stream& stream = unwrap<Stream>(wrapper, "CustomDeviceStream");
  const phi::Place place = stream.GetPlace();
  launch_queue::end();
  stream.~Stream();
  new (&stream) Stream(place, stream_at(handle));
}

std::pair<size_t, size_t> free_and_total_memory(int device) {
  const auto [free, total] = memory_limit::figures(device);
  return {free, total};
}

const Bindings bindings([](py::module_& module) {
  module.def("elapsed_milliseconds", elapsed_milliseconds, "Between two finished events.");
  module.def("adopt_stream", adopt_stream,
             "Makes one of Paddle's streams stand for another library's, which it does not own.");
  module.def("use_a_pool_per_stream", use_a_pool_per_stream);
  module.def("give_thread_its_own_stream", give_thread_its_own_stream);
  module.def("has_its_own_stream", [](int device) { return own_context(device) != nullptr; });
  module.def("any_thread_has_its_own_stream", any_thread_has_its_own_stream);
  module.def("current_stream",
             [](int device) { return reinterpret_cast<uintptr_t>(current_stream(device)); });
  module.def("shared_stream",
             [](int device) { return reinterpret_cast<uintptr_t>(shared_stream(device)); });
  module.def("order_streams", [](int device, uintptr_t earlier, uintptr_t later) {
    order_streams(device, stream_at(earlier), stream_at(later));
  });
  module.def("order_all_streams", order_all_streams);
  module.def("follow_default_stream", follow_default_stream);
  module.def("follows_default_stream", [](uintptr_t stream) {
    unsigned flags;
    check_cuda(cudaStreamGetFlags(stream_at(stream), &flags), "describe a stream");
    return flags == cudaStreamDefault;
  });
  module.def("free_and_total_memory", free_and_total_memory);
});

}  // namespace
}  // namespace nvgpu
