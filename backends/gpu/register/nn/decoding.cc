#include "backends/gpu/register/kernel.h"
#include "backends/gpu/register/packed_sequences.h"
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

ops::Sequences sequences(Call& call, const Tensor& tokens, const OptionalTensor& lengths) {
  const Dims shape = shape_of(tokens);
  if (lengths) {
    require(shape.size() == 2 && lengths->numel() == shape[0], "tokens of shape ", shape,
            " do not fit lengths of shape ", shape_of(*lengths));
    return {view(tokens), view(*lengths)};
  }
  require(!tokens.lod().empty() && shape.size() == 2 && shape[1] == 1,
          "input_length and label_length are both needed");
  const PackedSequences packed(tokens);
  return {packed.padded(call, view(tokens).flatten()), packed.lengths(call)};
}

void EditDistance(Call& call, const Tensor& hypotheses, const Tensor& references,
                  const OptionalTensor& hypothesis_lengths, const OptionalTensor& reference_lengths,
                  bool normalized, Tensor* count, Tensor* out) {
  const ops::Sequences guessed = sequences(call, hypotheses, hypothesis_lengths);
  const ops::Sequences wanted = sequences(call, references, reference_lengths);
  const int64_t pairs = guessed.tokens.shape[0];
  require(wanted.tokens.shape[0] == pairs, "there are ", pairs, " inputs, but ",
          wanted.tokens.shape[0], " labels");
  ops::edit_distance(call, guessed, wanted, normalized,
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
