// sources: ignore, since this only arranges calls of the copy and fill kernels.
//
// Moves tensors into one block of memory, as recurrent layers and fused all-reduces ask.

#include "backends/gpu/register/kernel.h"
#include "headers/tensor/copy_kernel.h"
#include "paddle/phi/kernels/coalesce_tensor_kernel.h"

namespace nvgpu {
namespace {

using Sizes = const std::vector<int64_t>&;

// In bytes, as on Paddle's own GPU device. Its Python counts on this when it slices the block.
constexpr int kUsualAlignment = 256;

// Tensors that hold no data yet have their shapes in `sizes`, one after another.
std::vector<Dims> shapes_of(const Tensors& inputs, Sizes sizes, Sizes ranks) {
  std::vector<Dims> shapes;
  size_t first = 0;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const size_t end = i < ranks.size() ? first + ranks[i] : first;
    require(first <= end && end <= sizes.size(), "concated_ranks asks for more than the ",
            sizes.size(), " sizes in concated_shapes");
    const bool listed = i < ranks.size() && !inputs[i]->initialized();
    shapes.push_back(listed ? Dims(sizes.data() + first, sizes.data() + end)
                            : shape_of(*inputs[i]));
    first = end;
  }
  return shapes;
}

void CoalesceTensor(Call& call, const Tensors& inputs, phi::DataType dtype, bool copies_inputs,
                    bool sets_constant, bool keeps_outputs, float constant, bool aligns,
                    int alignment, int element_size, Sizes sizes, Sizes ranks,
                    std::vector<Tensor*> outputs, Tensor* fused) {
  require(inputs.size() == outputs.size(), inputs.size(), " inputs cannot become ", outputs.size(),
          " outputs");
  if (element_size <= 0) element_size = size_of(dtype_of(dtype));
  if (alignment <= 0) alignment = kUsualAlignment;
  const std::vector<Dims> shapes = shapes_of(inputs, sizes, ranks);
  std::vector<int64_t> starts{0};
  for (const Dims& shape : shapes) {
    const int64_t bytes = shape.product() * element_size;
    const int64_t room = aligns ? (bytes + alignment - 1) / alignment * alignment : bytes;
    starts.push_back(starts.back() + room / element_size);
  }

  const View block = call.allocate(fused, {starts.back()}, dtype_of(dtype));
  const bool is_constant = sets_constant && !copies_inputs;
  if (is_constant) ops::full(call, constant, block);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const int64_t end = starts[i] + shapes[i].product();
    const Tensor* source = copies_inputs ? inputs[i] : keeps_outputs ? outputs[i] : nullptr;
    if (!is_constant) {
      const View part = block.slice(0, starts[i], end - starts[i]).reshape(shapes[i]);
      if (source && source->initialized()) ops::assign(call, view(*source), part);
      ops::full(call, 0, block.slice(0, end, starts[i + 1] - end));  // checks for NaN read the gaps
    }
    if (!outputs[i]) continue;
    phi::DenseTensorMeta meta(dtype, phi::DDim(shapes[i].begin(), shapes[i].size()));
    meta.offset = fused->meta().offset + starts[i] * size_of(block.dtype);
    *outputs[i] = Tensor(fused->Holder(), meta);
  }
}

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(coalesce_tensor, CoalesceTensor, kFloats, kIndices) {
  nvgpu::output_dtype_varies(kernel, 1);
}
