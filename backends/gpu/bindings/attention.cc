#include "backends/gpu/bindings/bindings.h"
#include "kernels/libraries/cudnn_attention.h"

namespace nvgpu {
namespace {

const Bindings bindings([](pybind11::module_& module) {
  module.def("cudnn_attention_plans", [] { return cudnn::attention_counts.plans.load(); });
  module.def("cudnn_attention_runs", [] { return cudnn::attention_counts.runs.load(); });
});

}  // namespace
}  // namespace nvgpu
