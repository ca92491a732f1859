// What python/paddle_nvgpu/compiler reads programs with, and describes its groups with.

#include <pybind11/numpy.h>

#include "backends/gpu/bindings/python_tensors.h"
#include "backends/gpu/paddle_internals/pir_fingerprint.h"
#include "backends/gpu/paddle_internals/pir_program.h"
#include "backends/gpu/paddle_internals/python_objects.h"
#include "backends/gpu/register/fusion/fused.h"
#include "backends/gpu/register/fusion/tiled.h"
#include "backends/gpu/runtime/staged_copies.h"
#include "kernels/primitives/base/cuda_status.h"
#include "kernels/primitives/copy.h"

namespace nvgpu {
namespace {

using pir_program::Program;
using pir_program::Variables;

Dims dims_in(py::handle numbers) { return dims(numbers.cast<std::vector<int64_t>>()); }
DType dtype_in(py::handle name) { return dtype_named(name.cast<std::string>().c_str()); }

// `names` are those of the enumerators, in their order.
template <class Kind>
Kind kind_of(py::handle object, std::initializer_list<const char*> names) {
  const auto name = object.attr("kind").cast<std::string>();
  const auto found = std::find(names.begin(), names.end(), name);
  require(found != names.end(), "there is no kind '", name, "'");
  return static_cast<Kind>(found - names.begin());
}

template <class Item>
std::vector<Item> each_in(py::handle objects, Item (*read)(py::handle)) {
  std::vector<Item> items;
  for (const py::handle object : objects) items.push_back(read(object));
  return items;
}

fusion::ViewChange change_in(py::handle object) {
  return {kind_of<fusion::ViewChange::Kind>(object, {"reshape", "transpose", "slice", "select",
                                                     "part", "flatten", "squeeze", "unsqueeze"}),
          dims_in(object.attr("numbers"))};
}

fusion::Operand operand_in(py::handle object) {
  return {object.attr("tensor").cast<int>(), each_in(object.attr("changes"), change_in)};
}

fusion::Result result_in(py::handle object) {
  return {object.attr("steps").cast<std::vector<int>>(), object.attr("axis").cast<int>(),
          dtype_in(object.attr("dtype")), each_in(object.attr("changes"), change_in)};
}

fusion::Anchor anchor_in(py::handle object) {
  if (object.is_none()) return {};
  return {
      kind_of<fusion::Anchor::Kind>(object, {"", "conv", "transposed_conv", "matmul", "attention"}),
      dtype_in(object.attr("dtype")),
      dims_in(object.attr("padding")),
      dims_in(object.attr("strides")),
      dims_in(object.attr("dilations")),
      object.attr("groups").cast<int64_t>(),
      object.attr("channels_last").cast<bool>(),
      object.attr("scale").cast<float>()};
}

fusion::Step step_in(py::handle object) {
  return {kind_of<fusion::Step::Kind>(
              object, {"operand", "number", "anchor", "formula", "sum", "mean", "max"}),
          object.attr("arguments").cast<std::vector<int>>(),
          object.attr("formula").cast<std::string>(),
          object.attr("number").cast<float>(),
          dims_in(object.attr("axes")),
          dims_in(object.attr("shape"))};
}

struct StoredConstant {
  Tensor tensor;
};

// Turned and converted on the device, where that takes no time.
StoredConstant store(const py::array_t<float, py::array::c_style | py::array::forcecast>& values,
                     py::handle order, py::handle dtype, int device) {
  Call call = call_on(device, "a constant");
  const View uploaded =
      call.scratch(DType::kFloat32, Dims(values.shape(), values.shape() + values.ndim()));
  queue_any_copy(call.stream, uploaded.data, values.data(), values.nbytes());
  const View turned = uploaded.permute(dims_in(order));
  Tensor constant;
  copy(call, turned, call.allocate(&constant, turned.shape, dtype_in(dtype)));
  // Its group may first run on another stream.
  check_cuda(cudaStreamSynchronize(call.stream), "store a constant");
  return {constant};
}

std::unique_ptr<Task> compile_group(py::handle object, const std::vector<StoredConstant>& stored) {
  fusion::Group group{each_in(object.attr("operands"), operand_in),
                      anchor_in(object.attr("anchor")), each_in(object.attr("steps"), step_in),
                      dtype_in(object.attr("dtype")), object.attr("drops_axes").cast<bool>()};
  std::vector<Tensor> constants;
  for (const StoredConstant& each : stored) constants.push_back(each.tensor);
  return std::make_unique<CompiledGroup>(std::move(group), std::move(constants),
                                         object.attr("prefers_channels_last").cast<bool>());
}

std::unique_ptr<Task> compile_tiled(py::handle operands, py::handle steps, py::handle results) {
  return tiled_task({each_in(operands, operand_in), {}, each_in(steps, step_in), DType::kFloat32},
                    each_in(results, result_in));
}

std::unique_ptr<Task> compile_named(const std::string& name, py::handle operands,
                                    py::handle results, const std::vector<double>& settings) {
  return named_task(name, each_in(operands, operand_in), each_in(results, result_in), settings);
}

using NamedType = std::pair<std::string, std::vector<int64_t>>;

std::vector<int> insert_fused(Program& program, int before, const std::vector<int>& inputs,
                              const Task& task, int device, const std::vector<NamedType>& results) {
  std::vector<pir_program::Type> types;
  for (const auto& [dtype, shape] : results) types.push_back({dtype, shape});
  return program.insert_fused(before, inputs, task.number, device, types);
}

// Nothing for a variable that holds no data.
py::object describe_variable(const Variables& variables, const std::string& name) {
  const Tensor* const tensor = variables.find(name);
  if (!tensor || !tensor->initialized() || !tensor->meta().is_contiguous()) return py::none();
  return py::make_tuple(phi::DataTypeToString(tensor->dtype()), common::vectorize(tensor->dims()));
}

// A function that tells whether they all lie on the device now.
py::cpp_function check_of_place(const Variables& variables, std::vector<std::string> names,
                                int device) {
  return py::cpp_function([=] {
    return std::all_of(names.begin(), names.end(), [&](const std::string& name) {
      const Tensor* const tensor = variables.find(name);
      return tensor && tensor->initialized() && device_of(tensor) == device;
    });
  });
}

py::array_t<uint8_t> bytes_of_variable(const Variables& variables, const std::string& name) {
  const Tensor* const tensor = variables.find(name);
  require(tensor && tensor->initialized(), "the variable ", name, " holds no data");
  py::array_t<uint8_t> bytes(tensor->numel() * phi::SizeOf(tensor->dtype()));
  const int device = device_of(tensor);
  if (device < 0) return memcpy(bytes.mutable_data(), tensor->data(), bytes.size()), bytes;
  const Call call = call_on(device, "a constant");
  queue_any_copy(call.stream, bytes.mutable_data(), view(*tensor).data, bytes.size());
  check_cuda(cudaStreamSynchronize(call.stream), "read a constant");
  return bytes;
}

py::list ops_of(const Program& program) {
  py::list all;
  for (const pir_program::Op& op : program.ops()) {
    all.append(py::make_tuple(op.name, op.inputs, op.outputs, op.captured, op.attributes,
                              op.has_blocks, op.has_side_effects));
  }
  return all;
}

py::list types_of(const Program& program) {
  py::list all;
  for (const auto& [dtype, shape] : program.types()) all.append(py::make_tuple(dtype, shape));
  return all;
}

void register_pass(py::function compile) {
  pir_program::register_pass([compile](Program& program) {
    const py::gil_scoped_acquire held;
    compile(py::cast(&program, py::return_value_policy::reference));
  });
}

const Bindings bindings([](py::module_& module) {
  module.attr("COMPILER_PASS") = pir_program::kPassName;
  module.attr("GROUP_LIMITS") = py::make_tuple(fusion::kOperandLimit, fusion::kNumberLimit);
  const auto& [operands, numbers, results, totals, row_length] = fusion::kTileLimits;
  module.attr("TILE_LIMITS") = py::make_tuple(operands, numbers, results, totals, row_length);
  module.def("register_compiler_pass", register_pass,
             "The function gets each program that the pass runs on, and must not keep it.");
  module.def("program_fingerprint", [](py::handle program) {
    return pir_program::fingerprint(
        *static_cast<pir::Program*>(instance_in(program.ptr(), "pir.Program")));
  });
  py::class_<Variables>(module, "Variables")
      .def(py::init([](py::handle scope) {
        return Variables(
            static_cast<paddle::framework::Scope*>(instance_in(scope.ptr(), "_Scope")));
      }))
      .def("describe", describe_variable)
      .def("check_of_place", check_of_place)
      .def("bytes_of", bytes_of_variable);
  py::class_<Program, std::unique_ptr<Program, py::nodelete>>(module, "Program")
      .def("ops", ops_of)
      .def("types", types_of)
      .def("variables", &Program::variables)
      .def("insert_fused", insert_fused)
      .def("set_input", &Program::set_input)
      .def("set_dtype", &Program::set_dtype)
      .def("keep_on_host", &Program::keep_on_host)
      .def("erase_if_unused", &Program::erase_if_unused);
  py::class_<StoredConstant>(module, "StoredConstant").def(py::init(&store));
  py::class_<Task>(module, "Task")
      .def_static("of_group", compile_group)
      .def_static("tiled", compile_tiled)
      .def_static("named", compile_named);
});

}  // namespace
}  // namespace nvgpu
