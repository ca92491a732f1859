#include "backends/gpu/register/registry.h"

#include <dlfcn.h>

#include <map>
#include <sstream>

#include "backends/gpu/bindings/bindings.h"
#include "paddle/phi/core/kernel_factory.h"

namespace nvgpu {
namespace {

namespace py = pybind11;

std::map<std::string, uint64_t> kernel_calls() {
  std::map<std::string, uint64_t> calls;
  for (const KernelRecord* record : kernel_records()) calls[record->name] = record->calls;
  return calls;
}

template <class T>
std::string text_of(const T& value) {
  std::ostringstream text;
  text << value;
  return text.str();
}

std::string type_of(const phi::TensorArgDef& tensor) {
  return common::demangle(tensor.type_index.name());
}

py::tuple signature_of(const phi::KernelArgsDef& signature) {
  std::vector<std::string> parameters, output_dtypes;
  for (const auto& input : signature.input_defs()) parameters.push_back(type_of(input));
  for (const auto& attribute : signature.attribute_defs()) {
    parameters.push_back(text_of(attribute.type_index));
  }
  for (const auto& output : signature.output_defs()) {
    parameters.push_back(type_of(output));
    output_dtypes.push_back(text_of(output.dtype));
  }
  return py::make_tuple(parameters, output_dtypes);
}

py::dict kernel_signatures(const std::string& op) {
  py::dict found;
  for (const auto& [key, kernel] : phi::KernelFactory::Instance().SelectKernelMap(op)) {
    found[py::make_tuple(text_of(key.backend()), text_of(key.layout()), text_of(key.dtype()))] =
        signature_of(kernel.args_def());
  }
  return found;
}

std::string cpu_kernel_symbol(const std::string& op) {
  for (const auto& [key, kernel] : phi::KernelFactory::Instance().SelectKernelMap(op)) {
    if (key.backend() != phi::Backend::CPU || key.layout() != phi::DataLayout::ALL_LAYOUT) continue;
    Dl_info found;
    if (dladdr(kernel.GetVariadicKernelFn<void*>(), &found) && found.dli_sname) {
      return common::demangle(found.dli_sname);
    }
  }
  return "";
}

const Bindings bindings([](py::module_& module) {
  module.def("kernel_calls", kernel_calls, "Each native kernel's name, and how often it has run.");
  module.def("kernel_signatures", kernel_signatures,
             "By backend, layout and dtype, an op's parameter types and its outputs' dtypes.");
  module.def("cpu_kernel_symbol", cpu_kernel_symbol,
             "The C++ name of an op's CPU kernel, or nothing if Paddle does not export it.");
});

}  // namespace
}  // namespace nvgpu
