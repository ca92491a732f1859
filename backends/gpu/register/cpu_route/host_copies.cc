#include "backends/gpu/register/cpu_route/host_copies.h"

#include <algorithm>
#include <cstring>

#include "kernels/primitives/base/cuda_status.h"
#include "kernels/primitives/copy.h"
#include "paddle/phi/core/tensor_utils.h"

namespace nvgpu::cpu_route {
namespace {

using phi::DataType;

phi::DenseTensorMeta& meta_of(Tensor& tensor) {
  return *phi::DenseTensorUtils::GetMutableMeta(&tensor);
}

size_t bytes_of(const Tensor& tensor) { return tensor.numel() * phi::SizeOf(tensor.dtype()); }

char* address_of(const Tensor& tensor) {
  return static_cast<char*>(tensor.Holder()->ptr()) + tensor.meta().offset;
}

bool has_elements(const Tensor& tensor) { return tensor.initialized() && tensor.numel() > 0; }

// An output may still have the memory of an earlier run, which was of another shape.
bool fits_its_memory(const Tensor& tensor) {
  return has_elements(tensor) && tensor.dtype() != DataType::UNDEFINED &&
         tensor.meta().offset + bytes_of(tensor) <= tensor.Holder()->size();
}

bool is_on_device(const Tensor& tensor) {
  return tensor.place().GetType() == phi::AllocationType::CUSTOM;
}

bool are_aliases(const Tensor& a, const Tensor& b) {
  return has_elements(a) && has_elements(b) && address_of(a) == address_of(b) &&
         a.dtype() == b.dtype() && a.dims() == b.dims();
}

// Like `model`, but dense and without memory.
phi::DenseTensorMeta dense_meta(const Tensor& model, DataType dtype) {
  phi::DenseTensorMeta meta = model.meta();
  meta.dtype = dtype;
  meta.strides = phi::DenseTensorMeta::calc_strides(meta.dims);
  meta.offset = 0;
  return meta;
}

template <class Half>
void convert_half(const Tensor& from, Tensor& to) {
  const auto cast = [&](auto* source, auto* target) {
    using Target = std::remove_pointer_t<decltype(target)>;
    std::transform(source, source + from.numel(), target, [](auto x) { return Target(x); });
  };
  if (is_half(from.dtype())) return cast(from.data<Half>(), to.data<float>());
  cast(from.data<float>(), to.data<Half>());
}

}  // namespace

const Tensor* HostCopies::input(const Tensor* original) {
  if (!original) return nullptr;
  input_types_.insert(original->dtype());
  return &copy_of(*original, true).on_host;
}

Tensor* HostCopies::output(Tensor* original) {
  if (!original) return nullptr;
  Copy& copy = copy_of(*original, false);
  copy.output = original;
  return &copy.on_host;
}

// Outputs are copied in too, since some kernels keep state in them or write only a part.
HostCopies::Copy& HostCopies::copy_of(const Tensor& original, bool is_input) {
  const Copy* twin = nullptr;
  for (Copy& copy : copies_) {
    if (copy.original == &original) {
      copy.in_place = true;
      return copy;
    }
    const bool same_order = !is_input || copy.original->strides() == original.strides();
    if (same_order && are_aliases(*copy.original, original)) twin = &copy;
  }

  const DataType dtype =
      widens_ && is_half(original.dtype()) ? DataType::FLOAT32 : original.dtype();
  std::shared_ptr<phi::Allocation> memory;
  if (twin) {
    memory = twin->on_host.Holder();
  } else if (is_input ? has_elements(original) : fits_its_memory(original)) {
    memory = converted(download(original, is_input), dtype).Holder();
  } else if (is_input && original.has_allocation()) {  // empty, or only its shape is needed
    memory = std::make_shared<phi::Allocation>(nullptr, 0, phi::CPUPlace());
  }
  return copies_.emplace_back(
      Copy{&original, Tensor(memory, dense_meta(original, dtype)), nullptr, twin != nullptr});
}

Tensor HostCopies::download(const Tensor& original, bool is_input) {
  Tensor copy;
  meta_of(copy) = dense_meta(original, original.dtype());
  void* const target = host_.Alloc(&copy, copy.dtype());
  if (is_on_device(original)) {
    // An output is dense, whatever its strides say: they may be left over too.
    const void* source = is_input ? densified(call_, view(original)).data : address_of(original);
    call_.download(target, source, bytes_of(copy));
  } else {
    std::memcpy(target, address_of(original), bytes_of(copy));
  }
  return copy;
}

// Between float32 and a half type.
Tensor HostCopies::converted(const Tensor& tensor, DataType dtype) const {
  if (tensor.dtype() == dtype) return tensor;
  Tensor result;
  meta_of(result) = dense_meta(tensor, dtype);
  if (!has_elements(tensor)) return result;
  host_.Alloc(&result, dtype);
  const bool is_float16 = dtype == DataType::FLOAT16 || tensor.dtype() == DataType::FLOAT16;
  (is_float16 ? convert_half<phi::dtype::float16> : convert_half<phi::dtype::bfloat16>)(tensor,
                                                                                        result);
  return result;
}

void HostCopies::presume_type_of_inputs() {
  const auto half = std::find_if(input_types_.begin(), input_types_.end(), is_half);
  if (half != input_types_.end() && !input_types_.count(DataType::FLOAT32)) presumed_type_ = *half;
}

void HostCopies::write_back() {
  for (const Copy& copy : copies_) {
    if (copy.output) write_back(copy);
  }
}

void HostCopies::upload(const Tensor& result, Tensor& out) {
  const Copy copy{&out, result, &out};
  out.clear();
  write_back(copy);
}

void HostCopies::write_back(const Copy& copy) {
  Tensor& out = *copy.output;
  const DataType dtype = out.dtype() == DataType::FLOAT32 ? presumed_type_ : out.dtype();
  const bool narrows = widens_ && is_half(dtype) && copy.on_host.dtype() == DataType::FLOAT32;
  const Tensor result = narrows ? converted(copy.on_host, dtype) : copy.on_host;

  const size_t offset = out.meta().offset;
  meta_of(out) = dense_meta(result, result.dtype());
  meta_of(out).offset = offset;
  // Some outputs only carry a shape, and some are unused with the attributes given.
  if (!copy.on_host.has_allocation() || (result.numel() != 0 && !fits_its_memory(result))) return;

  // Optimizers keep a few numbers of their state on the host.
  if (copy.in_place && fits_its_memory(out) && !is_on_device(out)) {
    std::memcpy(address_of(out), address_of(result), bytes_of(result));
    return;
  }
  void* const target = call_.paddle().Alloc(&out, out.dtype());
  if (result.numel() == 0) return;
  // The source is pageable, so CUDA has read it by the time that this returns.
  check_cuda(cudaMemcpyAsync(target, address_of(result), bytes_of(result), cudaMemcpyHostToDevice,
                             call_.stream),
             "copy to the device");
}

}  // namespace nvgpu::cpu_route
