#include "kernels/libraries/cudnn_descriptor.h"

#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "kernels/libraries/shared_library.h"

namespace nvgpu::cudnn {
namespace {

// Handles are never destroyed, since at exit CUDA may have gone first. A thread that ends leaves
// its own for the next.
class ThreadHandles {
 public:
  ~ThreadHandles() {
    const std::lock_guard lock(spare().mutex);
    spare().by_device.insert(by_device_.begin(), by_device_.end());
  }

  cudnnHandle_t on(int device) {
    const auto own = by_device_.find(device);
    if (own != by_device_.end()) return own->second;
    const cudnnHandle_t handle = adopt_or_create(device);
    return by_device_[device] = handle;
  }

 private:
  struct Spare {
    std::mutex mutex;
    std::multimap<int, cudnnHandle_t> by_device;
  };
  static Spare& spare() {
    static Spare& shared = *new Spare;
    return shared;
  }

  static cudnnHandle_t adopt_or_create(int device) {
    const std::lock_guard lock(spare().mutex);
    if (const auto left = spare().by_device.extract(device)) return left.mapped();
    cudnnHandle_t handle;
    make_room_for_library();
    check(cudnnCreate(&handle), "start");
    await_library_setup();
    return handle;
  }

  std::map<int, cudnnHandle_t> by_device_;
};

}  // namespace

void check(cudnnStatus_t status, const char* action) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  char detail[512] = "";
  cudnnGetLastErrorString(detail, sizeof detail);
  fail(kind_of_library_failure(status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED),
       "cuDNN could not ", action, ": ", cudnnGetErrorString(status), " ",
       static_cast<const char*>(detail));
}

cudnnHandle_t handle_for(const Context& ctx) {
  thread_local ThreadHandles handles;
  thread_local std::pair<cudnnHandle_t, cudaStream_t> last_set;
  const cudnnHandle_t handle = handles.on(ctx.device);
  if (last_set != std::pair(handle, ctx.stream)) {  // any call of cuDNN waits for queued launches
    check(cudnnSetStream(handle, ctx.stream), "use the stream");
    last_set = {handle, ctx.stream};
  }
  return handle;
}

struct Descriptor::Node {
  ~Node() {
    if (raw) cudnnBackendDestroyDescriptor(raw);
  }
  cudnnBackendDescriptor_t raw = nullptr;
  std::vector<Descriptor> parts;
};

Descriptor::Descriptor(cudnnBackendDescriptorType_t type) : node_(std::make_shared<Node>()) {
  check(cudnnBackendCreateDescriptor(type, &node_->raw), "create a descriptor");
}

cudnnBackendDescriptor_t Descriptor::get() const { return node_->raw; }

Descriptor& Descriptor::set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                            int64_t count, const void* values) {
  const cudnnStatus_t status = cudnnBackendSetAttribute(get(), name, type, count, values);
  if (status != CUDNN_STATUS_SUCCESS) check(status, describe("set attribute ", int{name}).c_str());
  return *this;
}

Descriptor& Descriptor::set(cudnnBackendAttributeName_t name, const Descriptor& part) {
  keep_alive(part);
  return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &part.node_->raw);
}

void Descriptor::keep_alive(const Descriptor& other) { node_->parts.push_back(other); }

int64_t Descriptor::read(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                         int64_t capacity, void* values) const {
  int64_t count = 0;
  const cudnnStatus_t status =
      cudnnBackendGetAttribute(get(), name, type, capacity, &count, values);
  if (status != CUDNN_STATUS_SUCCESS) check(status, describe("read attribute ", int{name}).c_str());
  return count;
}

Descriptor& Descriptor::finalize() {
  check(cudnnBackendFinalize(get()), "finalize a descriptor");
  return *this;
}

bool Descriptor::try_finalize() { return cudnnBackendFinalize(get()) == CUDNN_STATUS_SUCCESS; }

cudnnStatus_t execute(cudnnHandle_t handle, const Descriptor& plan, int count, const int64_t* ids,
                      void* const* pointers, void* workspace) {
  Descriptor arguments(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
  arguments.set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, count, pointers)
      .set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, count, ids)
      .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, 1, &workspace)
      .finalize();
  return cudnnBackendExecute(handle, plan.get(), arguments.get());
}

cudnnDataType_t data_type(DType dtype) {
  switch (dtype) {
    case DType::kFloat16: return CUDNN_DATA_HALF;
    case DType::kBFloat16: return CUDNN_DATA_BFLOAT16;
    case DType::kFloat32: return CUDNN_DATA_FLOAT;
    case DType::kFloat64: return CUDNN_DATA_DOUBLE;
    default: fail(ErrorKind::kUnsupported, "cuDNN does not compute in ", dtype);
  }
}

}  // namespace nvgpu::cudnn
