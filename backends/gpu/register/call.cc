#include "backends/gpu/register/call.h"

#include <algorithm>

#include "backends/gpu/register/moved_axis.h"
#include "backends/gpu/register/nn/channels.h"
#include "backends/gpu/runtime/index_faults.h"
#include "backends/gpu/runtime/recorded_memory.h"
#include "backends/gpu/runtime/thread_streams.h"
#include "headers/flags.h"
#include "headers/tensor/reach.h"
#include "kernels/primitives/base/capture.h"
#include "kernels/primitives/base/cuda_status.h"
#include "kernels/primitives/base/launch_queue.h"
#include "kernels/primitives/base/recording.h"
#include "kernels/primitives/copy.h"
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

const phi::CustomContext& shared_context(int device) {
  return static_cast<const phi::CustomContext&>(
      *phi::DeviceContextPool::Instance().Get(phi::CustomPlace(kDeviceType, device)));
}

const phi::CustomContext& context_for(const phi::CustomContext& current, int device) {
  if (device < 0) device = current.GetPlace().GetDeviceId();
  if (const phi::CustomContext* const own = own_context(device)) return *own;
  return device == current.GetPlace().GetDeviceId() ? current : shared_context(device);
}

void require_inside_block(const Tensor& tensor, const View& declared) {
  const Reach reach(declared.shape, declared.strides);
  const int64_t element = size_of(declared.dtype), offset = tensor.meta().offset;
  const int64_t first = offset + reach.low * element, end = offset + (reach.high + 1) * element;
  const int64_t held = tensor.Holder()->size();
  require(first >= 0 && end <= held, "a ", declared.dtype, " tensor of shape ", declared.shape,
          " with strides ", declared.strides, " reaches from byte ", first, " to ", end,
          " of a block of ", held);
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

View declared_view(const Tensor& tensor) {
  View result{nullptr, dtype_of(tensor.dtype()), shape_of(tensor), dims_of(tensor.strides())};
  if (result.strides.size() != result.rank()) result.strides = dense_strides(result.shape);
  if (!result.empty() && tensor.initialized()) {
    result.data = static_cast<char*>(tensor.Holder()->ptr()) + tensor.meta().offset;
  }
  return result;
}

View view(const Tensor& tensor) {
  View result = declared_view(tensor);
  if (result.empty()) return result;
  if (!result.data) {  // a RuntimeError, as Paddle has for a parameter from LazyGuard
    PADDLE_THROW(common::errors::PreconditionNotMet(
        "%s", describe("a tensor of shape ", result.shape, " holds no data")));
  }
  require(tensor.place().GetType() == phi::AllocationType::CUSTOM, "a tensor of shape ",
          result.shape, " is not on the device");
  require_inside_block(tensor, result);
  if (RecordedMemory* const recorded = RecordedMemory::current()) recorded->keep(tensor);
  if (hidden_order::is_hidden(tensor)) result = hidden_order::as_stored(tensor, result);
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

Call::~Call() = default;

Call call_on(int device, const char* op) { return Call(shared_context(device), op); }

void Call::take(const Operands& operands, bool any_strides) {
  operands_ = &operands;
  if (const RecordedMemory* const recorded = RecordedMemory::current()) {
    for (const Tensor* output : operands.outputs) recorded->note_write(*output);
  }
  if (any_strides) lease_.begin(operands, stream);
}

View Call::allocate(Tensor* out) { return allocate(out, shape_of(*out)); }

View Call::allocate(Tensor* out, const Dims& shape) {
  return allocate(out, shape, dtype_of(out->dtype()));
}

View Call::allocate(Tensor* out, const Dims& shape, DType dtype) {
  reserve(out, shape, dtype);
  return dense_target(out);
}

View Call::allocate_like(Tensor* out, const Tensor& model) {
  return allocate_like(out, model, shape_of(*out), dtype_of(out->dtype()));
}

View Call::allocate_like(Tensor* out, const Tensor& model, const Dims& shape, DType dtype) {
  int axis = -1;
  if (hidden_order::is_hidden(model)) {
    axis = MovedAxis::of(view(model));
  } else if (model.strides().size() >= 4 && model.strides()[1] == 1) {  // as transposed images are
    axis = is_channels_last_activation(declared_view(model)) ? 1 : -1;
  }
  return allocate_moving(out, axis >= 0 && shape_of(model) == shape ? axis : -1, shape, dtype);
}

View Call::allocate_moving(Tensor* out, int axis) {
  return allocate_moving(out, axis, shape_of(*out), dtype_of(out->dtype()));
}

View Call::allocate_moving(Tensor* out, int axis, const Dims& shape, DType dtype) {
  if (reserve(out, shape, dtype) && axis >= 0) lease_.hide(out, axis);
  const OptionalView whole = hidden_order::whole_block(*out);
  return whole ? *whole : dense_target(out);
}

bool Call::reserve(Tensor* out, const Dims& shape, DType dtype) {
  require(std::all_of(shape.begin(), shape.end(), [](int64_t size) { return size >= 0; }),
          "the output's shape ", shape, " has a negative size");
  const size_t bytes = dense_bytes(dtype, shape);
  const std::shared_ptr<phi::Allocation> previous = out->Holder();
  if (previous && retypes_an_input(*out, dtype)) out->clear();
  phi::DenseTensorMeta meta = out->meta();
  meta.dims = paddle_dims(shape);
  // Paddle calls an empty tensor contiguous only with strides of its own choosing.
  meta.strides = bytes == 0 ? meta.calc_strides(meta.dims) : paddle_dims(dense_strides(shape));
  meta.dtype = paddle_dtype(dtype);
  if (meta.layout == phi::DataLayout::STRIDED) meta.layout = phi::DataLayout::NCHW;
  out->set_meta(meta);
  if (RecordedMemory* const recorded = bytes > 0 ? RecordedMemory::current() : nullptr) {
    const bool has_room = out->Holder() && out->place() == context_.GetPlace() &&
                          out->Holder()->size() >= meta.offset + bytes;
    if (has_room) {
      recorded->keep(*out), recorded->note_write(*out);
    } else if (const auto block = recorded->allocate(context_.GetAllocator(), bytes)) {
      meta.offset = 0;
      out->ShareDataWith(Tensor(block, meta));
    }
  }
  void* const data = context_.Alloc(out, meta.dtype);  // keeps a block only if it is large enough

  if (out->Holder() == previous) return false;
  if (previous) held_.push_back(previous);  // an input may still be a view of it
  poison_if_emulated(bytes == 0 ? nullptr : data, bytes);
  return true;
}

bool Call::retypes_an_input(const Tensor& out, DType dtype) const {
  const auto is_retyped = [&](const Tensor* input) {
    return input->Holder() == out.Holder() && input->meta().offset == out.meta().offset &&
           input->dtype() != paddle_dtype(dtype);
  };
  return operands_ && std::any_of(operands_->inputs.begin(), operands_->inputs.end(), is_retyped);
}

// A block cannot be settled here, since the kernel may have views of it already.
View Call::dense_target(Tensor* out) {
  const View declared = declared_view(*out);
  if (declared.empty() || !hidden_order::is_hidden(*out)) return declared;
  staged_.push_back({out, scratch(declared.dtype, declared.shape)});
  return staged_.back().values;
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
  if (RecordedMemory* const recorded = RecordedMemory::current()) {
    if (auto block = recorded->allocate(context_.GetAllocator(), size)) {
      return held_.emplace_back(std::move(block))->ptr();
    }
  }
  auto& allocator = const_cast<phi::Allocator&>(
      Capture::of(stream) ? context_.GetCUDAGraphAllocator() : context_.GetAllocator());
  void* const memory = scratch_.emplace_back(allocator.Allocate(size))->ptr();
  poison_if_emulated(memory, size);
  return memory;
}

// All ones is a NaN in every float type, so an element that a kernel forgot to write shows.
void Call::poison_if_emulated(void* memory, size_t size) const {
  if (!kEmulated) return;
  launch_queue::run_or_push(*this, [=] {
    check_cuda(cudaMemsetAsync(memory, 0xff, size, cudaStreamPerThread), "set memory");
  });
}

void Call::finish() {
  lease_.end();
  if (!staged_.empty() && Recording::current()) Recording::current()->branches().join_all();
  for (const auto& [out, values] : staged_) copy(*this, values, view(*out));
  staged_.clear();

  static const bool synchronous = environment_flag("NVGPU_SYNC_OPS", false);
  if (!synchronous) return;
  context_.Wait();
  raise_index_fault(device);
}

}  // namespace nvgpu
