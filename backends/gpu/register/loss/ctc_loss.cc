#include "backends/gpu/register/kernel.h"
#include "backends/gpu/register/packed_sequences.h"
#include "headers/loss/ctc_loss_kernel.h"
#include "kernels/primitives/copy.h"
#include "paddle/phi/kernels/warpctc_grad_kernel.h"
#include "paddle/phi/kernels/warpctc_kernel.h"

namespace nvgpu {
namespace {

void Warpctc(Call& call, const Tensor& logits, const Tensor& labels,
             const OptionalTensor& frame_counts, const OptionalTensor& label_counts, int blank,
             bool /*norm_by_times*/, Tensor* loss, Tensor* slopes) {
  View x = view(logits);
  ops::Transcripts transcripts{view(labels), {}, {}, blank};
  if (frame_counts && label_counts) {
    transcripts.frame_counts = view(*frame_counts), transcripts.label_counts = view(*label_counts);
  } else {
    require(!logits.lod().empty() && !labels.lod().empty() && x.rank() == 2,
            "input_lengths and label_lengths must both be given");
    const PackedSequences frames(logits), letters(labels);
    x = densified(call, frames.padded(call, x).transpose(0, 1));
    transcripts = {letters.padded(call, view(labels).flatten()), frames.lengths(call),
                   letters.lengths(call), blank};
  }
  require(x.rank() == 3, "the input must be [frames, sequences, classes], not ", x.shape);
  ops::ctc_loss(call, x, transcripts, call.allocate(loss, {x.shape[1], 1}, x.dtype),
                call.allocate(slopes, x.shape, x.dtype));
}

void WarpctcGrad(Call& call, const Tensor& logits, const OptionalTensor& frame_counts,
                 const Tensor& slopes, const Tensor& dloss, int /*blank*/, bool norm_by_times,
                 Tensor* dlogits) {
  if (frame_counts) {
    return ops::ctc_loss_grad(call, view(slopes), view(dloss),
                              norm_by_times ? view(frame_counts) : std::nullopt,
                              call.allocate(dlogits, shape_of(slopes)));
  }
  const PackedSequences frames(logits);
  const View padded = call.scratch(dtype_of(slopes.dtype()), shape_of(slopes));
  ops::ctc_loss_grad(call, view(slopes), view(dloss),
                     norm_by_times ? OptionalView(frames.lengths(call)) : std::nullopt, padded);
  frames.pack(call, padded.transpose(0, 1), call.allocate(dlogits, shape_of(logits)));
}

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(warpctc, Warpctc, kFloats) {}
NVGPU_KERNEL(warpctc_grad, WarpctcGrad, kFloats) {}
