// Attention on views of its operands, which are [batch, position, head, width].
//
// The gradient's last four settings say which of dq, dk, dv and the scores' gradient are wanted.
// Without them its one result has the first three, as [batch, position, 3, head, width].
//
//   name            operands                                    results
//   attention       q, k, v, [mask]                             out, [stats, [kept]]
//   attention_grad  q, k, v, out, stats, dout, [kept], [mask]   as its settings say

#include "backends/gpu/register/fusion/tiled/work.h"
#include "backends/gpu/register/nn/attention/calls.h"
#include "backends/gpu/register/random_stream.h"
#include "headers/nn/dropout_kernel.h"

namespace nvgpu::tasks {
namespace {

enum Setting { kScale, kRate, kCausal, kAvoidsCudnn, kBroadcasts, kFirstWanted };

// As products and a sum would, along sizes that the compiler does not know.
void broadcast_together(View& q, View& k, View& v, const OptionalView& mask) {
  Dims scores{q.shape[0], q.shape[2], q.shape[1], k.shape[1]};
  for (const View* each : {&k, &v})
    scores = broadcast_shapes(scores, {each->shape[0], each->shape[2], 1, 1});
  if (mask) scores = broadcast_shapes(scores, mask->shape);
  const auto spread = [&](View& x, int64_t length) {
    x = x.broadcast_to({scores[0], length, scores[1], x.shape[3]});
  };
  spread(q, scores[2]), spread(k, scores[3]), spread(v, v.shape[1]);
}

Attention problem_of(const Work& work, size_t mask_index) {
  View q = work.operands.at(0), k = work.operands.at(1), v = work.operands.at(2);
  OptionalView mask;
  if (mask_index < work.operands.size()) mask = work.operands[mask_index];
  if (work.settings.at(kBroadcasts)) broadcast_together(q, k, v, mask);
  Attention problem = attention_calls::problem_of(q, k, v, mask);
  problem.causal = work.settings.at(kCausal);
  problem.given_scale = work.settings.at(kScale);
  problem.dropout = work.settings.at(kRate);
  problem.avoids_cudnn = work.settings.at(kAvoidsCudnn);
  return problem;
}

// A program with no backward pass does not keep the later results.
View result_or_scratch(const Work& work, size_t index, DType dtype, const Dims& shape) {
  return index < work.results.size() ? work.result(index, shape) : work.call.scratch(dtype, shape);
}

struct Stats final : LateOutput {
  explicit Stats(const Work& work) : work(work) { allocate({0}); }  // some paths keep none
  View allocate(const Dims& shape) const override {
    return result_or_scratch(work, 1, DType::kFloat32, shape);
  }
  const Work& work;
};

AttentionGradients allocate_apart(const Work& work, const Attention& problem) {
  int setting = kFirstWanted, index = 0;
  const auto next = [&](const View& like) {
    return work.settings.at(setting++) ? work.result(index++, like.shape)
                                       : work.call.scratch(like.dtype, like.shape);
  };
  AttentionGradients gradients{next(problem.q), next(problem.k), next(problem.v)};
  if (work.settings.at(setting)) gradients.dmask = work.result(index, problem.scores_shape());
  return gradients;
}

AttentionGradients allocate_together(const Work& work, const Attention& problem) {
  const Dims& shape = problem.q.shape;
  require(problem.k.shape == shape && problem.v.shape == shape, "the gradients of shapes ", shape,
          ", ", problem.k.shape, " and ", problem.v.shape, " cannot be joined");
  const View all = work.result(0, {shape[0], shape[1], 3, shape[2], shape[3]});
  return {all.select(2, 0), all.select(2, 1), all.select(2, 2)};
}

}  // namespace

void attention(const Work& work) {
  Attention problem = problem_of(work, 3);
  if (problem.dropout > 0) {
    problem.kept = result_or_scratch(work, 2, DType::kUInt8, problem.scores_shape());
    ops::dropout_mask(work.call, next_random_stream(work.call), problem.dropout, *problem.kept);
  }
  const View out = work.result(0, problem.q.shape.with(3, problem.v.shape[3]));
  ops::attention(work.call, problem, out, Stats(work));
}

void attention_grad(const Work& work) {
  const bool drops = work.settings.at(kRate) > 0;
  Attention problem = problem_of(work, 6 + drops);
  if (drops) problem.kept = work.operands.at(6);
  const AttentionGradients gradients = work.settings.size() > kFirstWanted
                                           ? allocate_apart(work, problem)
                                           : allocate_together(work, problem);
  ops::attention_grad(work.call, problem, work.operands.at(3), work.operands.at(4),
                      work.operands.at(5), gradients);
}

}  // namespace nvgpu::tasks
