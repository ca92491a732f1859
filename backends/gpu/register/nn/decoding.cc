#include "backends/gpu/register/kernel.h"
#include "headers/nn/decoding_kernel.h"
#include "headers/tensor/copy_kernel.h"
#include "paddle/phi/kernels/edit_distance_kernel.h"
#include "paddle/phi/kernels/gather_tree_kernel.h"
#include "paddle/phi/kernels/viterbi_decode_kernel.h"

namespace nvgpu {
namespace {

void GatherTree(Call& call, const Tensor& ids, const Tensor& parents, Tensor* out) {
  const Dims shape = shape_of(ids);
  require(shape.size() == 3 && shape == shape_of(parents), "ids of shape ", shape,
          " and parents of shape ", shape_of(parents), " must both be [steps, batch, beams]");
  ops::gather_tree(call, view(ids), view(parents), call.allocate(out, shape));
}

void ViterbiDecode(Call& call, const Tensor& emissions, const Tensor& transitions,
                   const Tensor& lengths, bool has_end_tags, Tensor* scores, Tensor* paths) {
  const Dims shape = shape_of(emissions);
  require(shape.size() == 3 && shape_of(transitions) == Dims{shape[2], shape[2]} &&
              lengths.numel() == shape[0],
          "potentials of shape ", shape, " do not fit transitions of shape ", shape_of(transitions),
          " and lengths of shape ", shape_of(lengths));
  require(!has_end_tags || shape[2] >= 2, shape[2], " tags cannot include a start and a stop tag");
  call.allocate(paths, {0}, DType::kInt64);  // Paddle leaves the dtype unset
  ops::viterbi_decode(call, view(emissions), view(transitions), view(lengths), has_end_tags,
                      call.allocate(scores, {shape[0]}, dtype_of(emissions.dtype())),
                      call.allocate_later(paths));
}

ops::Sequences sequences(const Tensor& tokens, const OptionalTensor& lengths, int64_t count) {
  if (!lengths) fail(ErrorKind::kUnsupported, "input_length and label_length are both needed");
  const Dims shape = shape_of(tokens);
  require(shape.size() == 2 && shape[0] == count && lengths->numel() == count, "tokens of shape ",
          shape, " and lengths of shape ", shape_of(*lengths), " are not ", count, " sequences");
  return {view(tokens), view(*lengths)};
}

void EditDistance(Call& call, const Tensor& hypotheses, const Tensor& references,
                  const OptionalTensor& hypothesis_lengths, const OptionalTensor& reference_lengths,
                  bool normalized, Tensor* count, Tensor* out) {
  const int64_t pairs = shape_of(hypotheses)[0];
  ops::edit_distance(call, sequences(hypotheses, hypothesis_lengths, pairs),
                     sequences(references, reference_lengths, pairs), normalized,
                     call.allocate(out, {pairs, 1}, DType::kFloat32));
  ops::full(call, pairs, call.allocate(count, {1}, DType::kInt64));
}

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(gather_tree, GatherTree, kIndices) {}
NVGPU_KERNEL(viterbi_decode, ViterbiDecode, kFloats) {
  kernel->OutputAt(1).SetDataType(phi::DataType::INT64);
}
NVGPU_KERNEL(edit_distance, EditDistance, DType::kFloat32) {
  kernel->OutputAt(0).SetDataType(phi::DataType::INT64);
}
