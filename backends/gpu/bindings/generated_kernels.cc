// The run-time compiler, for Python. It releases the GIL, since a compilation takes long.

#include <pybind11/complex.h>

#include <array>
#include <variant>

#include "backends/gpu/bindings/python_tensors.h"
#include "kernels/jit/disk_cache.h"
#include "kernels/jit/elementwise.h"
#include "kernels/jit/embedded_headers.h"
#include "kernels/jit/kernel.h"
#include "kernels/jit/nvrtc.h"

namespace nvgpu {
namespace {

using Extent = std::array<unsigned, 3>;
using Names = std::vector<std::string>;
using Number = std::variant<int64_t, double, std::complex<double>>;

std::vector<DType> dtypes_named(const Names& names) {
  std::vector<DType> dtypes;
  for (const std::string& name : names) dtypes.push_back(dtype_named(name.c_str()));
  return dtypes;
}

Scalar scalar_of(const Number& number) {
  if (const auto* const whole = std::get_if<int64_t>(&number)) return *whole;
  const auto value = std::visit([](auto each) { return std::complex<double>(each); }, number);
  return {value.real(), value.imag()};
}

// Remembers the device of the first tensor, and refuses those of any other.
class OneDevice {
 public:
  const Tensor& take(py::handle object) {
    const paddle::Tensor* const held = tensor_in(object);
    require(held && held->is_dense_tensor(), "a generated kernel takes dense tensors, but got ",
            std::string(py::str(py::type::handle_of(object))));
    const auto* const tensor = static_cast<const Tensor*>(held->impl().get());
    const int device = device_of(tensor);
    require(device >= 0, "a generated kernel takes tensors on the device, but got one on ",
            tensor->place().DebugString());
    if (device_ < 0) device_ = device;
    require(device == device_, "a generated kernel got tensors on devices ", device_, " and ",
            device);
    return *tensor;
  }

  std::vector<View> views(const py::list& objects) {
    std::vector<View> result;
    for (const py::handle object : objects) result.push_back(view(take(object)));
    return result;
  }

  Call call() const {
    require(device_ >= 0, "a generated kernel needs a tensor, to tell its device");
    return call_on(device_, "a generated kernel");
  }

 private:
  int device_ = -1;
};

void run_elementwise(const jit::Elementwise& op, const py::list& outputs, const py::list& inputs,
                     const std::vector<Number>& numbers) {
  OneDevice device;
  const std::vector<View> written = device.views(outputs), read = device.views(inputs);
  std::vector<Scalar> scalars;
  for (const Number& number : numbers) scalars.push_back(scalar_of(number));
  const py::gil_scoped_release release;
  Call call = device.call();
  op.run(call, written, read, scalars);
}

void launch_source(const jit::Source& source, const py::list& arguments, const Extent& grid,
                   const Extent& block, size_t shared_bytes) {
  OneDevice device;
  std::vector<std::string> values;
  for (const py::handle argument : arguments) {
    if (py::isinstance<py::bytes>(argument)) {
      values.push_back(argument.cast<std::string>());
      continue;
    }
    const View tensor = view(device.take(argument));
    values.emplace_back(reinterpret_cast<const char*>(&tensor.data), sizeof tensor.data);
  }
  std::vector<void*> pointers;
  for (std::string& value : values) pointers.push_back(value.data());
  const py::gil_scoped_release release;
  Call call = device.call();
  const LaunchShape shape{
      grid[0], static_cast<int>(block[0]), shared_bytes, false, grid[1], grid[2], block[1],
      block[2]};
  jit::Kernel::of(source, call.device).launch(call, shape, pointers.data());
}

py::bytes compile_with_nvrtc(const jit::Source& source, int architecture) {
  return jit::nvrtc::compile(source, architecture).code;
}

py::bytes cached_on_disk(const std::string& key, const py::function& make) {
  std::string value;
  {
    const py::gil_scoped_release release;
    value = jit::cached_on_disk(key, [&] {
      const py::gil_scoped_acquire acquire;
      return make().cast<std::string>();
    });
  }
  return value;
}

const Bindings bindings([](py::module_& module) {
  using namespace py::literals;
  py::class_<jit::Source>(module, "KernelSource", py::module_local())
      .def(py::init<std::string, std::string>(), "text"_a, "kernel"_a)
      .def_readonly("text", &jit::Source::text)
      .def("launch", launch_source, "arguments"_a, "grid"_a, "block"_a, "shared_bytes"_a = 0,
           "A tensor passes its address, and bytes pass as they are. They must match the kernel.")
      .def("compile_with_nvrtc", compile_with_nvrtc, "architecture"_a, "Needs no GPU.");
  py::class_<jit::Elementwise>(module, "Elementwise", py::module_local())
      .def(py::init([](const std::string& body, const Names& outputs, const Names& inputs,
                       int scalars) {
             return jit::Elementwise(body, dtypes_named(outputs), dtypes_named(inputs), scalars);
           }),
           "body"_a, "outputs"_a, "inputs"_a, "scalars"_a = 0)
      .def_property_readonly("source", &jit::Elementwise::source)
      .def("run", run_elementwise, "outputs"_a, "inputs"_a, "scalars"_a = py::list());
  module.def("type_name",
             [](const std::string& dtype) { return jit::type_name(dtype_named(dtype.c_str())); });
  module.def("embedded_headers", [] {
    py::dict texts;
    for (const jit::Header& header : jit::embedded_headers()) texts[header.name] = header.text;
    return texts;
  });
  module.def("cached_on_disk", cached_on_disk, "key"_a, "make"_a);
  module.def("kernels_loaded", [] { return jit::counts.loaded.load(); });
  module.def("kernels_compiled", [] { return jit::counts.compiled.load(); });
});

}  // namespace
}  // namespace nvgpu
