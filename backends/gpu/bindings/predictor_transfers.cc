// Copies between NumPy and a predictor's tensors. Paddle starts and joins a thread for each copy,
// which takes five times as long as a small one does.

#include <pybind11/numpy.h>

#include "backends/gpu/bindings/python_tensors.h"
#include "backends/gpu/paddle_internals/pir_program.h"
#include "backends/gpu/runtime/index_faults.h"
#include "backends/gpu/runtime/staged_copies.h"
#include "kernels/primitives/base/capture.h"
#include "kernels/primitives/base/cuda_status.h"

namespace nvgpu {
namespace {

// Those that Paddle's own copies take as they are.
const std::vector<std::pair<DType, py::handle>>& numpy_dtypes() {
  static const auto& all = *new std::vector([] {
    std::vector<std::pair<DType, py::handle>> found;
    for (const char* name :
         {"float32", "int64", "int32", "float16", "float64", "uint8", "int8", "bool"}) {
      found.emplace_back(dtype_named(name), py::dtype(name).release());
    }
    return found;
  }());
  return all;
}

// Each returns nothing for a case that it leaves to Paddle.
class Port {
 public:
  Port(const pir_program::Variables& variables, const std::string& name, int device)
      : tensor_(variables.find(name)), device_(device) {}

  bool upload(py::handle data) const {
    if (!tensor_ || !py::isinstance<py::array>(data) || Capture::captured_stream()) return false;
    const auto array = py::array::ensure(data, py::array::c_style);
    if (!array || array.size() == 0 || array.ndim() > phi::DDim::kMaxRank) return false;
    if (tensor_->Holder() && device_of(tensor_) != device_) return false;
    for (const auto& [dtype, named] : numpy_dtypes()) {
      if (!array.dtype().is(named)) continue;
      Call call = call_on(device_, "copy_from_cpu");
      hidden_order::settle(*tensor_);
      const View target =
          call.allocate(tensor_, Dims(array.shape(), array.shape() + array.ndim()), dtype);
      const py::gil_scoped_release released;
      queue_any_copy(call.stream, target.data, array.data(), array.nbytes());
      return true;
    }
    return false;
  }

  py::object download() const {
    if (!tensor_ || !tensor_->initialized() || device_of(tensor_) != device_ ||
        !tensor_->meta().is_contiguous() || Capture::captured_stream()) {
      return py::none();
    }
    for (const auto& [dtype, named] : numpy_dtypes()) {
      if (paddle_dtype(dtype) != tensor_->dtype()) continue;
      const Call call = call_on(device_, "copy_to_cpu");
      const View source = view(*tensor_);
      py::array array(py::reinterpret_borrow<py::dtype>(named), common::vectorize(tensor_->dims()));
      {
        const py::gil_scoped_release released;
        queue_any_copy(call.stream, array.mutable_data(), source.data, array.nbytes());
        check_cuda(cudaStreamSynchronize(call.stream), "copy to the host");
      }
      return holds_index_fault(device_) ? py::object(py::none()) : array;
    }
    return py::none();
  }

 private:
  Tensor* tensor_;
  int device_;
};

// Only Paddle's own waits raise a fault as the right kind of exception.
bool wait_finds_fault(int device) {
  if (Capture::is_under_way_in_this_thread()) return false;
  check_cuda(cudaStreamSynchronize(call_on(device, "run").stream), "finish the stream's work");
  return holds_index_fault(device);
}

const Bindings bindings([](py::module_& module) {
  py::class_<Port>(module, "Port")
      .def(py::init<const pir_program::Variables&, const std::string&, int>())
      .def("upload", &Port::upload)
      .def("download", &Port::download);
  module.def("wait_finds_fault", wait_finds_fault, py::call_guard<py::gil_scoped_release>(),
             "Waits for this thread's stream, and tells whether a fault is yet to be raised.");
});

}  // namespace
}  // namespace nvgpu
