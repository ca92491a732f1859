// Lending device memory to other libraries, and borrowing theirs. The protocols' rules are in
// python/paddle_nvgpu/_exchange.py.

#include <cstdio>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "backends/gpu/bindings/dlpack.h"
#include "backends/gpu/register/call.h"
#include "backends/gpu/runtime/lent_results.h"
#include "backends/gpu/runtime/ordering.h"
#include "kernels/primitives/base/cuda_status.h"
#include "kernels/primitives/base/launch_queue.h"
#include "paddle/phi/backends/custom/cuda_graph.h"

namespace nvgpu {
namespace {

namespace py = pybind11;
using namespace py::literals;
using Sizes = std::vector<int64_t>;

// A share in some device memory, which keeps its owner from using it again.
struct Loan {
  std::optional<int> device;  // none for a copy in the host's memory
  std::shared_ptr<void> memory;
};

std::mutex ended_mutex;
auto& ended_loans = *new std::vector<Loan>;  // never destroyed: Python has gone by then

// The borrower's kernels may still be queued, and the owner's next ones must come after them.
int return_ended_loans(void* = nullptr) {
  if (phi::backends::gpu::CUDAGraph::IsCapturing()) return 0;  // which ordering would spoil
  std::unique_lock lock(ended_mutex);
  const std::vector<Loan> loans = std::exchange(ended_loans, {});
  lock.unlock();
  try {
    for (const Loan& loan : loans) {
      if (loan.device) order_all_streams(*loan.device);
    }
  } catch (const Error& error) {
    std::fprintf(stderr, "paddle-nvgpu: %s\n", error.what());
  }
  return 0;
}

// Owners need the GIL, for which a thread of Paddle's could wait for ever.
void end_loan(Loan loan) {
  std::unique_lock lock(ended_mutex);
  ended_loans.push_back(std::move(loan));
  lock.unlock();
  if (!Py_IsInitialized()) return;
  PyGILState_Check() ? return_ended_loans() : Py_AddPendingCall(return_ended_loans, nullptr);
}

template <class Managed>
struct Lent {
  Managed managed;
  Sizes shape, strides;
  Loan loan;

  static void end(Managed* managed) {
    const std::unique_ptr<Lent> lent(static_cast<Lent*>(managed->manager));
    end_loan(std::move(lent->loan));
  }

  static void end_if_unused(PyObject* capsule) {
    if (!PyCapsule_IsValid(capsule, Managed::kName)) return;
    end(static_cast<Managed*>(PyCapsule_GetPointer(capsule, Managed::kName)));
  }
};

template <class Managed>
py::capsule lend_as(Managed managed, Tensor& tensor, uint8_t type_code) {
  launch_queue::end();
  hidden_order::settle(tensor);
  LentResults::move_out(tensor);
  std::optional<int> device;
  if (!phi::is_cpu_place(tensor.place())) device = tensor.place().GetDeviceId();
  auto* const lent = new Lent<Managed>{managed,
                                       common::vectorize(tensor.dims()),
                                       common::vectorize(tensor.strides()),
                                       {device, tensor.Holder()}};
  lent->managed.manager = lent;
  lent->managed.deleter = Lent<Managed>::end;
  lent->managed.tensor = {tensor.numel() > 0 ? tensor.data() : nullptr,
                          device ? dlpack::kCudaDevice : dlpack::kHost,
                          device.value_or(0),
                          tensor.dims().size(),
                          type_code,
                          static_cast<uint8_t>(8 * phi::SizeOf(tensor.dtype())),
                          /*lanes=*/1,
                          lent->shape.data(),
                          lent->strides.data(),
                          /*byte_offset=*/0};
  return py::capsule(&lent->managed, Managed::kName, Lent<Managed>::end_if_unused);
}

py::capsule lend(py::handle dense, uint8_t type_code, bool versioned, bool is_copy) {
  Tensor& tensor = unwrap<Tensor>(dense, "DenseTensor");
  if (!versioned) return lend_as(dlpack::Legacy{}, tensor, type_code);
  dlpack::Versioned managed{};
  managed.major = dlpack::kMajorVersion;
  managed.minor = dlpack::kMinorVersion;
  managed.flags = is_copy ? dlpack::kIsCopy : 0;
  return lend_as(managed, tensor, type_code);
}

template <class Managed>
py::object take_as(py::capsule capsule, bool read_only) {
  auto* const managed = capsule.get_pointer<Managed>();
  const dlpack::Tensor& tensor = managed->tensor;
  if (tensor.device_type != dlpack::kCudaDevice && tensor.device_type != dlpack::kCudaManaged) {
    return py::none();
  }
  capsule.set_name(Managed::kUsedName);
  const py::capsule owner(managed, [](void* erased) {
    auto* const taken = static_cast<Managed*>(erased);
    if (taken->deleter) taken->deleter(taken);
  });
  std::optional<Sizes> strides;
  if (tensor.strides) strides.emplace(tensor.strides, tensor.strides + tensor.rank);
  return py::dict("owner"_a = owner, "device"_a = tensor.device, "read_only"_a = read_only,
                  "address"_a = reinterpret_cast<uintptr_t>(tensor.data) + tensor.byte_offset,
                  "type"_a = py::make_tuple(tensor.type_code, tensor.type_bits, tensor.lanes),
                  "shape"_a = Sizes(tensor.shape, tensor.shape + tensor.rank),
                  "strides"_a = strides);
}

py::object take(py::handle object) {
  const auto holds = [&](const char* name) { return PyCapsule_IsValid(object.ptr(), name); };
  if (holds(dlpack::Legacy::kName))
    return take_as<dlpack::Legacy>(object.cast<py::capsule>(), false);
  if (!holds(dlpack::Versioned::kName)) return py::none();
  const auto capsule = object.cast<py::capsule>();
  const auto& managed = *capsule.get_pointer<dlpack::Versioned>();
  require(managed.major == dlpack::kMajorVersion, "DLPack ", managed.major, " is not supported");
  return take_as<dlpack::Versioned>(capsule, managed.flags & dlpack::kReadOnly);
}

class Borrowed final : public phi::Allocation {
 public:
  Borrowed(void* data, size_t size, int device, py::object owner)
      : Allocation(data, size, phi::CustomPlace(kDeviceType, device)),
        loan_{device, std::make_shared<py::object>(std::move(owner))} {}
  ~Borrowed() override { end_loan(std::move(loan_)); }

 private:
  Loan loan_;
};

void borrow(py::handle dense, py::object owner, int device, uintptr_t address, size_t bytes,
            const std::string& dtype, const Sizes& shape, const Sizes& strides) {
  device_properties(device);  // throws if there is none
  launch_queue::end();
  require(shape.size() <= phi::DDim::kMaxRank, "Paddle's tensors have at most ",
          phi::DDim::kMaxRank, " dimensions, and this has ", shape.size());
  const phi::DenseTensorMeta meta(paddle_dtype(dtype_named(dtype.c_str())),
                                  common::make_ddim(shape), common::make_ddim(strides));
  unwrap<Tensor>(dense, "DenseTensor") = Tensor(
      std::make_shared<Borrowed>(reinterpret_cast<void*>(address), bytes, device, std::move(owner)),
      meta);
}

int device_holding(uintptr_t address) {
  cudaPointerAttributes found{};
  check_cuda(cudaPointerGetAttributes(&found, reinterpret_cast<void*>(address)),
             "look up an address");
  require(found.type != cudaMemoryTypeUnregistered, "the array's data is not in a GPU's memory");
  return found.device;
}

const Bindings bindings([](py::module_& module) {
  module.def("lend", lend, "dense"_a, "type_code"_a, "versioned"_a, "is_copy"_a,
             "A DLPack capsule that shares a DenseTensor's memory.");
  module.def("take", take,
             "Consumes a DLPack capsule of GPU memory and describes it. None for anything else.");
  module.def("borrow", borrow, "Points a DenseTensor at memory that `owner` keeps alive.");
  module.def("device_holding", device_holding, "address"_a);
});

}  // namespace
}  // namespace nvgpu
