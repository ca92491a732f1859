#include "backends/gpu/register/call.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "backends/gpu/runtime/index_faults.h"
#include "backends/gpu/runtime/thread_streams.h"
#include "kernels/primitives/base/capture.h"
#include "kernels/primitives/base/cuda_status.h"
#include "paddle/phi/backends/context_pool.h"

namespace nvgpu {
namespace {

// In the order of DType.
constexpr phi::DataType kPaddleDTypes[] = {
    phi::DataType::BOOL,          phi::DataType::UINT8,      phi::DataType::INT8,
    phi::DataType::INT16,         phi::DataType::INT32,      phi::DataType::INT64,
    phi::DataType::FLOAT16,       phi::DataType::BFLOAT16,   phi::DataType::FLOAT32,
    phi::DataType::FLOAT64,       phi::DataType::COMPLEX64,  phi::DataType::COMPLEX128,
    phi::DataType::UINT16,        phi::DataType::UINT32,     phi::DataType::UINT64,
    phi::DataType::FLOAT8_E4M3FN, phi::DataType::FLOAT8_E5M2};

Dims dims_of(const phi::DDim& values) {
  return Dims(values.Get(), values.Get() + std::max(values.size(), 0));
}

phi::DDim paddle_dims(const Dims& values) {
  require(values.size() <= phi::DDim::kMaxRank, "shape ", values, " has more than ",
          phi::DDim::kMaxRank, " dimensions");
  return phi::DDim(values.begin(), values.size());
}

const phi::CustomContext& context_for(const phi::CustomContext& current, int device) {
  if (device < 0) device = current.GetPlace().GetDeviceId();
  if (const phi::CustomContext* const own = own_context(device)) return *own;
  if (device == current.GetPlace().GetDeviceId()) return current;
  return static_cast<const phi::CustomContext&>(
      *phi::DeviceContextPool::Instance().Get(phi::CustomPlace(kDeviceType, device)));
}

}  // namespace

DType dtype_of(phi::DataType dtype) {
  const auto found = std::find(std::begin(kPaddleDTypes), std::end(kPaddleDTypes), dtype);
  if (found == std::end(kPaddleDTypes)) {
    fail(ErrorKind::kUnsupported, "there is no kernel for ", phi::DataTypeToString(dtype));
  }
  return static_cast<DType>(found - kPaddleDTypes);
}

phi::DataType paddle_dtype(DType dtype) { return kPaddleDTypes[static_cast<int>(dtype)]; }

Scalar scalar(const phi::Scalar& value) {
  const DType dtype = dtype_of(value.dtype());
  if (is_floating(dtype)) return value.to<double>();
  if (dtype == DType::kUInt64) return value.to<uint64_t>();
  if (!is_complex(dtype)) return value.to<int64_t>();
  const auto number = value.to<phi::dtype::complex<double>>();
  return {number.real, number.imag};
}

Dims shape_of(const Tensor& tensor) { return dims_of(tensor.dims()); }

View view(const Tensor& tensor) {
  View result{nullptr, dtype_of(tensor.dtype()), shape_of(tensor), dims_of(tensor.strides())};
  if (result.strides.size() != result.rank()) result.strides = dense_strides(result.shape);
  if (result.empty()) return result;
  require(tensor.initialized(), "a tensor of shape ", result.shape, " holds no data");
  require(tensor.place().GetType() == phi::AllocationType::CUSTOM, "a tensor of shape ",
          result.shape, " is not on the device");
  result.data = static_cast<char*>(tensor.Holder()->ptr()) + tensor.meta().offset;
  return result;
}

OptionalView view(const OptionalTensor& tensor) {
  return tensor ? OptionalView(view(*tensor)) : std::nullopt;
}

std::vector<View> views(const Tensors& tensors) {
  std::vector<View> result;
  result.reserve(tensors.size());
  for (const Tensor* tensor : tensors) result.push_back(view(*tensor));
  return result;
}

Call::Call(const phi::CustomContext& context, const char* op_name, int input_device)
    : context_(context_for(context, input_device)), scope_(context_.GetPlace().GetDeviceId()) {
  op = op_name;
  stream = static_cast<CUstream_st*>(context_.stream());
  device = context_.GetPlace().GetDeviceId();
  sm_count = device_properties(device).multiProcessorCount;
  faults = index_fault_of(device);
  // Paddle gives a graph one pool of memory, and only for the thread that began it.
  if ((Capture::of(stream) != nullptr) != Capture::is_under_way_in_this_thread()) {
    fail(ErrorKind::kUnsupported,
         "a CUDA graph is being captured, and takes ops from one stream and one thread. A static "
         "program keeps to one if FLAGS_enable_pir_in_executor_trace_run=1 at its first run");
  }
}

View Call::allocate(Tensor* out) { return allocate(out, shape_of(*out)); }

View Call::allocate(Tensor* out, const Dims& shape) {
  return allocate(out, shape, dtype_of(out->dtype()));
}

View Call::allocate(Tensor* out, const Dims& shape, DType dtype) {
  require(std::all_of(shape.begin(), shape.end(), [](int64_t size) { return size >= 0; }),
          "the output's shape ", shape, " has a negative size");
  const size_t bytes = dense_bytes(dtype, shape);
  const std::shared_ptr<phi::Allocation> previous = out->Holder();
  View result = View::dense(nullptr, dtype, shape);
  phi::DenseTensorMeta meta = out->meta();
  meta.dims = paddle_dims(shape);
  // Paddle calls an empty tensor contiguous only with strides of its own choosing.
  meta.strides = result.empty() ? meta.calc_strides(meta.dims) : paddle_dims(result.strides);
  meta.dtype = paddle_dtype(dtype);
  if (meta.layout == phi::DataLayout::STRIDED) meta.layout = phi::DataLayout::NCHW;
  out->set_meta(meta);
  void* const data = context_.Alloc(out, meta.dtype);
  if (!result.empty()) result.data = data;

  if (out->Holder() != previous) {
    if (previous) replaced_.push_back(previous);  // an input may still be a view of it
    poison_if_emulated(result.data, bytes);
  }
  return result;
}

View Call::allocate_like(Tensor* out, const Tensor& model) {
  // Unlike an op in place, a gradient that takes over the model's memory has no strides yet.
  const bool takes_over = out->strides().size() != out->dims().size() && out->IsSharedWith(model);
  const bool follows_model = (!out->has_allocation() || takes_over) &&
                             model.dims() == out->dims() &&
                             model.strides().size() == model.dims().size();
  View result = allocate(out);
  if (follows_model && model.strides() != out->strides() && !result.empty()) {
    result.strides = dense_strides_ordered_like(result.shape, dims_of(model.strides()));
    out->set_strides(paddle_dims(result.strides));
  }
  return result;
}

OptionalView Call::allocate_if_wanted(Tensor* out) {
  return out ? OptionalView(allocate(out)) : std::nullopt;
}

OptionalView Call::allocate_like_if_wanted(Tensor* out, const Tensor& model) {
  return out ? OptionalView(allocate_like(out, model)) : std::nullopt;
}

// Paddle's allocator hands freed memory only to later work on the same stream, so it is safe to
// let go of this as soon as the kernels are queued.
void* Call::scratch_bytes(size_t size) {
  if (size == 0) return nullptr;
  auto& allocator = const_cast<phi::Allocator&>(
      Capture::of(stream) ? context_.GetCUDAGraphAllocator() : context_.GetAllocator());
  void* const memory = scratch_.emplace_back(allocator.Allocate(size))->ptr();
  poison_if_emulated(memory, size);
  return memory;
}

// All ones is a NaN in every float type, so an element that a kernel forgot to write shows.
void Call::poison_if_emulated(void* memory, size_t size) const {
  if (kEmulated) check_cuda(cudaMemsetAsync(memory, 0xff, size, cudaStreamPerThread), "set memory");
}

void Call::finish() {
  static const bool synchronous = [] {
    const char* const setting = std::getenv("NVGPU_SYNC_OPS");
    return setting && std::strcmp(setting, "1") == 0;
  }();
  if (!synchronous) return;
  context_.Wait();
  raise_index_fault(device);
}

}  // namespace nvgpu
