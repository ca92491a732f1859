#include <map>
#include <mutex>
#include <set>
#include <utility>

#include "backends/gpu/bindings/bindings.h"
#include "backends/gpu/register/cpu_route/routes.h"

namespace nvgpu {
namespace {

namespace py = pybind11;
using cpu_route::Route;

std::map<std::string, std::set<std::string>> routed_dtypes() {
  std::map<std::string, std::set<std::string>> dtypes;
  for (const Route& route : cpu_route::routes()) {
    dtypes[route.op].insert(phi::DataTypeToString(route.dtype));
  }
  return dtypes;
}

std::map<std::string, uint64_t> routed_calls() {
  std::map<std::string, uint64_t> calls;
  for (const Route& route : cpu_route::routes()) {
    if (route.calls > 0) calls[route.op] += route.calls;
  }
  return calls;
}

std::mutex unannounced_mutex;
std::vector<const Route*> unannounced;

std::vector<const Route*> take_unannounced() {
  const std::lock_guard lock(unannounced_mutex);
  return std::exchange(unannounced, {});
}

int announce(void*) {
  try {
    for (const Route* route : take_unannounced()) {
      py::module_::import("paddle_nvgpu._fallbacks")
          .attr("warn_once")(route->op, phi::DataTypeToString(route->dtype));
    }
    return 0;
  } catch (py::error_already_set& error) {  // the user has made warnings errors
    error.restore();
    return -1;
  }
}

// A static graph runs its kernels on threads that could wait for the GIL for ever, so Python is
// asked to call back as soon as it runs again.
void announce_soon(const Route& route) {
  const std::lock_guard lock(unannounced_mutex);
  unannounced.push_back(&route);
  if (unannounced.size() == 1 && Py_IsInitialized()) Py_AddPendingCall(announce, nullptr);
}

// This holds from the moment that Paddle loads the plugin, whether or not the module is imported.
const bool observing = (cpu_route::observe_first_calls(announce_soon), true);

const Bindings bindings([](py::module_& module) {
  module.def("routed_dtypes", routed_dtypes, "Each op on the CPU route, with its dtypes there.");
  module.def("routed_calls", routed_calls, "How often each op has taken the CPU route.");
});

}  // namespace
}  // namespace nvgpu
