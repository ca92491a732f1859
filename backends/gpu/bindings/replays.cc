// Runs a predictor or a layer's program through runtime/replays.h.

#include "backends/gpu/runtime/replays.h"

#include <set>

#include "backends/gpu/bindings/python_tensors.h"
#include "backends/gpu/paddle_internals/autograd/mends.h"
#include "backends/gpu/paddle_internals/autograd/program_nodes.h"
#include "backends/gpu/paddle_internals/pir_program.h"
#include "kernels/jit/background.h"

namespace nvgpu {
namespace {

using Values = Replays::Values;

const Tensor& dense_in(py::handle object) {
  const paddle::Tensor* const held = tensor_in(object);
  require(held && held->defined() && held->is_dense_tensor(), "expected a dense tensor, but got ",
          std::string(py::str(py::type::handle_of(object))));
  return *static_cast<const Tensor*>(held->impl().get());
}

Values values_in(const py::iterable& objects) {
  Values values;
  for (const py::handle object : objects) values.push_back(dense_in(object));
  return values;
}

py::list as_objects(const Values& values) {
  py::list objects;
  for (const Tensor& value : values) {
    const py::object object = new_tensor_object();
    tensor_in(object)->set_impl(std::make_shared<Tensor>(value));
    objects.append(object);
  }
  return objects;
}

Tensors tensors_in(const py::list& objects) {
  Tensors tensors;
  for (const py::handle object : objects) tensors.push_back(&dense_in(object));
  return tensors;
}

Replays::Program as_program(const py::function& function) {
  return [&](const Values& given) { return values_in(function(as_objects(given))); };
}

py::list run_layer(Replays& replays, const py::list& inputs, const py::list& parameters,
                   const py::function& program, const Replays::Key& variant) {
  return as_objects(
      replays.run(values_in(inputs), tensors_in(parameters), as_program(program), variant));
}

std::unique_ptr<Replays::Step> begin_step(Replays& replays, const py::list& inputs,
                                          const py::list& parameters, const Replays::Key& variant) {
  if (!autograd::ProgramNode::is_available() || !autograd::are_python_layers_retained())
    return nullptr;
  return replays.begin_step(values_in(inputs), tensors_in(parameters), variant);
}

template <Values (Replays::Step::*pass)(const Values&, const Replays::Program&)>
py::list run_pass(Replays::Step& step, const py::list& inputs, const py::function& program) {
  return as_objects((step.*pass)(values_in(inputs), as_program(program)));
}

// An output with no gradient has None. `wanted` counts the inputs, and then the parameters.
py::list run_node(const autograd::ProgramNode& node, const py::list& of_outputs,
                  const std::vector<size_t>& wanted) {
  std::vector<paddle::Tensor> given;
  for (const py::handle each : of_outputs) {
    given.push_back(each.is_none() ? paddle::Tensor() : *tensor_in(each));
  }
  std::vector<paddle::Tensor> found;
  {
    const py::gil_scoped_release released;
    found = node.run(std::move(given));
  }
  Values gradients;
  for (const size_t at : wanted) {
    gradients.push_back(dynamic_cast<const Tensor&>(*found.at(at).impl()));
  }
  return as_objects(gradients);
}

bool are_all_on(int device, const py::list& tensors) {
  return std::all_of(tensors.begin(), tensors.end(),
                     [&](py::handle each) { return device_of(plain_tensor(each)) == device; });
}

bool share_memory(const py::list& few, const py::list& many) {
  const Tensors others = tensors_in(many);
  for (const Tensor* one : tensors_in(few)) {
    const auto shares = [&](const Tensor* other) { return other->Holder() == one->Holder(); };
    if (std::any_of(others.begin(), others.end(), shares)) return true;
  }
  return false;
}

// A predictor or an executor takes its inputs from variables, and leaves its outputs in others.
class Ports {
 public:
  using Names = std::vector<std::string>;

  // `parameters` are the other variables that the program reads, if they may get new memory.
  Ports(const pir_program::Variables& variables, const Names& inputs, const Names& outputs,
        const Names& parameters) {
    for (const auto& [names, ports] :
         {std::pair(&inputs, &inputs_), {&outputs, &outputs_}, {&parameters, &parameters_}}) {
      for (const std::string& name : *names) {
        ports->push_back(variables.find(name));
        require(ports->back(), name, " is not a dense tensor");
      }
    }
  }

  void run(Replays* replays, const py::function& program) {
    if (!owns_outputs()) return void(program());
    const Values inputs = contents(inputs_);
    const Replays::Program usual = [&](const Values& given) { return run_on(given, program); };
    const Tensors parameters(parameters_.begin(), parameters_.end());
    fill(outputs_, replays ? replays->run(inputs, parameters, usual) : usual(inputs));
    last_outputs_.clear();
    for (const Tensor* output : outputs_) last_outputs_.insert(output->Holder());
  }

  // The predictor keeps none of the caller's tensors, which its next upload would write into.
  py::list run_with(Replays* replays, const py::list& tensors, const py::function& program) {
    const Lent lent(inputs_, values_in(tensors));
    run(replays, program);
    py::list outputs = as_objects(contents(outputs_));
    if (owns_outputs()) return outputs;
    for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = outputs[i].attr("clone")();
    return outputs;
  }

  void clear_outputs() const {
    for (Tensor* output : outputs_) output->clear();
  }

 private:
  // Not if an output is a constant or an input, or the program has given it memory to arrive in.
  bool owns_outputs() const {
    return std::all_of(outputs_.begin(), outputs_.end(), [&](const Tensor* output) {
      return !output->Holder() || last_outputs_.count(output->Holder());
    });
  }

  static Values contents(const std::vector<Tensor*>& ports) {
    Values values;
    for (const Tensor* port : ports) values.push_back(*port);
    return values;
  }

  static void fill(const std::vector<Tensor*>& ports, const Values& values) {
    for (size_t i = 0; i < ports.size(); ++i) *ports[i] = values[i];
  }

  struct Lent {
    Lent(const std::vector<Tensor*>& ports, const Values& values)
        : ports(ports), before(contents(ports)) {
      require(values.size() == ports.size(), "the model takes ", ports.size(), " inputs, but got ",
              values.size());
      fill(ports, values);
    }
    ~Lent() { fill(ports, before); }
    const std::vector<Tensor*>& ports;
    const Values before;
  };

  // Paddle would write each output over the last one, which the caller may hold.
  Values run_on(const Values& inputs, const py::function& program) const {
    const Lent lent(inputs_, inputs);
    clear_outputs();
    program();
    Values outputs = contents(outputs_);
    clear_outputs();
    return outputs;
  }

  std::vector<Tensor*> inputs_, outputs_, parameters_;
  std::set<std::weak_ptr<phi::Allocation>, std::owner_less<>> last_outputs_;
};

const Bindings bindings([](py::module_& module) {
  py::class_<Replays>(module, "Replays")
      .def(py::init<int>())
      .def("run", run_layer)
      .def("begin_step", begin_step, py::keep_alive<0, 1>())
      .def("move_gradients_out", &Replays::move_gradients_out)
      .def("is_free", &Replays::is_free)
      .def("clear", &Replays::clear)
      .def("figures", [](const Replays& replays) {
        const Replays::Figures figures = replays.figures();
        return py::make_tuple(figures.graphs, figures.replays, figures.obstacle);
      });
  py::class_<Replays::Step>(module, "ReplayedStep")
      .def("forward", run_pass<&Replays::Step::forward>)
      .def("backward", run_pass<&Replays::Step::backward>);
  py::class_<autograd::ProgramNode>(module, "ProgramNode")
      .def(py::init([](py::handle output) { return autograd::ProgramNode(*tensor_in(output)); }))
      .def("run", run_node);
  module.def("unwanted_gradients", autograd::unwanted_gradients);
  module.def("share_memory", share_memory);
  module.def("are_all_on", are_all_on, "Whether they are ordinary tensors on that device.");
  py::class_<Ports>(module, "Ports")
      .def(py::init<const pir_program::Variables&, const Ports::Names&, const Ports::Names&,
                    const Ports::Names&>())
      .def("clear_outputs", &Ports::clear_outputs)
      .def("run", &Ports::run)
      .def("run_with", &Ports::run_with);
  module.def("replay_bytes", ReplayPool::bytes_in_all_pools, "The memory that all graphs work in.");
  module.def(
      "launch_count", [] { return launch_count; },
      "The kernels and library calls that this thread has queued one by one.");
  const py::call_guard<py::gil_scoped_release> without_gil;
  module.def("wait_for_compiler", jit::background::wait_until_idle, without_gil,
             "Returns once no kernel is being compiled in the background.");
  module.def("stop_compiler", jit::background::stop, without_gil, "For the process's exit.");
});

}  // namespace
}  // namespace nvgpu
