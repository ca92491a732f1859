// Tensors in pinned memory. To Paddle, they are on the CPU, or on the device if that may read them.

#include "backends/gpu/bindings/python_tensors.h"
#include "backends/gpu/runtime/pinned_pool.h"
#include "kernels/primitives/base/capture.h"
#include "kernels/primitives/base/cuda_status.h"

namespace nvgpu {
namespace {

class Pinned final : public phi::Allocation {
 public:
  Pinned(void* block, size_t size) : Allocation(block, size, phi::CPUPlace()) {}
  ~Pinned() override { pinned_pool::give_back(ptr()); }
};

class Mapped final : public phi::Allocation {
 public:
  Mapped(size_t size, int device)
      : Allocation(nullptr, size, phi::CustomPlace(kDeviceType, device)) {
    const DeviceScope scope(device);
    check_cuda(cudaHostAlloc(&ptr_, size, cudaHostAllocPortable), "allocate pinned memory");
  }
  ~Mapped() override { cudaFreeHost(ptr_); }
};

size_t bytes_of(const Tensor& tensor) { return tensor.numel() * phi::SizeOf(tensor.dtype()); }

// Null unless it is dense, on the CPU and not empty.
Tensor* host_tensor(py::handle object) {
  const Tensor* const tensor = plain_tensor(object);
  const bool fits = tensor && phi::is_cpu_place(tensor->place()) &&
                    tensor->meta().is_contiguous() && tensor->numel() > 0;
  return fits ? const_cast<Tensor*>(tensor) : nullptr;
}

void move_into(const std::shared_ptr<phi::Allocation>& memory, Tensor& tensor) {
  memcpy(memory->ptr(), tensor.data(), bytes_of(tensor));
  tensor.ShareDataWith(Tensor(memory, phi::DenseTensorMeta(tensor.dtype(), tensor.dims())));
}

void pin(py::handle object) {
  Tensor* const tensor = host_tensor(object);
  if (void* const block = tensor ? pinned_pool::take_for_tensor(bytes_of(*tensor)) : nullptr) {
    move_into(std::make_shared<Pinned>(block, bytes_of(*tensor)), *tensor);
  }
}

void map_for(py::handle object, int device) {
  Tensor* const tensor = host_tensor(object);
  require(tensor, "only an array with elements can be mapped for the device");
  move_into(std::make_shared<Mapped>(bytes_of(*tensor), device), *tensor);
}

bool is_pinned(py::handle object) {
  const Tensor* const tensor = plain_tensor(object);
  return tensor && dynamic_cast<const Pinned*>(tensor->Holder().get());
}

bool upload_pinned(py::handle target, py::handle source) {
  const Tensor *const to = plain_tensor(target), *const from = host_tensor(source);
  const int device = device_of(to);
  if (device < 0 || !from || !to->meta().is_contiguous() || Capture::captured_stream())
    return false;
  if (to->dims() != from->dims() || to->dtype() != from->dtype()) return false;
  const Call call = call_on(device, "copy_");
  return pinned_pool::upload(call.stream, view(*to).data, from->data(), bytes_of(*from));
}

const Bindings bindings([](py::module_& module) {
  module.def("pin", pin, "Moves a dense tensor on the CPU to pinned memory, if any is to be had.");
  module.def("map_for", map_for,
             "Moves it to pinned memory, and makes it a tensor of that device.");
  module.def("is_pinned", is_pinned);
  module.def("upload_pinned", upload_pinned,
             "Queues a copy from a pinned tensor to one like it on the device, or returns False.");
});

}  // namespace
}  // namespace nvgpu
