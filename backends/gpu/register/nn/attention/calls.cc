#include "backends/gpu/register/nn/attention/calls.h"

#include "backends/gpu/register/random_stream.h"
#include "headers/flags.h"
#include "kernels/primitives/copy.h"

namespace nvgpu::attention_calls {
namespace {

RandomStream stream_of(Call& call, const Randomness& source) {
  if (const OptionalTensor& fixed = source.fixed_seed_offset) {
    require(fixed->dtype() == phi::DataType::INT64 && fixed->numel() == 2 &&
                fixed->meta().is_contiguous(),
            "fixed_seed_offset must be two adjacent int64 values");
    const auto* const pair = static_cast<const uint64_t*>(fixed->data());
    const bool on_host = fixed->place().GetType() == phi::AllocationType::CPU;
    return on_host ? RandomStream{pair[0], pair[1]} : RandomStream{0, 0, pair};
  }
  if (source.generator.empty()) return next_random_stream(call);
  return next_random_stream(call, *phi::GetRandomSeedGenerator(source.generator));
}

Dims result_shape(const Attention& problem) { return problem.q.shape.with(3, problem.v.shape[3]); }

}  // namespace

Attention problem_of(const View& q, const View& k, const View& v, const OptionalView& mask) {
  require(q.dtype == k.dtype && k.dtype == v.dtype, "q, k and v must have one dtype, and have ",
          q.dtype, ", ", k.dtype, " and ", v.dtype);
  require(q.rank() == 4 && k.rank() == 4 && v.rank() == 4 && q.shape[0] == k.shape[0] &&
              q.shape[3] == k.shape[3] && k.shape.range(0, 3) == v.shape.range(0, 3),
          "q, k and v must be [batch, length, heads, width] and fit each other, and are ", q.shape,
          ", ", k.shape, " and ", v.shape);
  require(q.shape[2] == 0 || (k.shape[2] > 0 && q.shape[2] % k.shape[2] == 0), "the ", q.shape[2],
          " query heads cannot be shared out among ", k.shape[2], " key heads");
  Attention problem;
  problem.q = q, problem.k = k, problem.v = v;
  if (mask) problem.mask = mask->broadcast_to(problem.scores_shape());
  problem.deterministic = environment_flag("FLAGS_cudnn_deterministic", false);
  return problem;
}

View as_batch(const View& packed) {
  require(packed.rank() == 3, "packed inputs must be [tokens, heads, width], but one is ",
          packed.shape);
  return packed.unsqueeze(0);
}

void draw_dropout(Call& call, Attention& problem, double rate, bool is_test,
                  const Randomness& source, Tensor* seed) {
  require(rate >= 0 && rate <= 1, "dropout must lie in [0, 1], and is ", rate);
  problem.dropout = is_test ? 0 : rate;
  const Dims shape{problem.dropout > 0 ? 2 : 0};
  problem.dropout_seed = call.allocate_or_scratch(seed, shape, DType::kInt64);
  if (problem.dropout > 0)
    ops::draw_dropout_seed(call, stream_of(call, source), *problem.dropout_seed);
}

void repeat_dropout(Attention& problem, double rate, const Tensor& seed) {
  if (seed.initialized() && seed.numel() > 0)
    problem.dropout_seed = view(seed), problem.dropout = rate;
}

void run(Call& call, const Attention& problem, const Dims& shape, Tensor* out, Tensor* stats) {
  Tensor unwanted;
  if (!stats) stats = &unwanted;
  call.allocate(stats, {0}, DType::kFloat32);  // for the dtype, which Paddle infers wrongly
  const View result = call.allocate(out, shape, problem.q.dtype);
  ops::attention(call, problem, result.reshape(result_shape(problem)), call.allocate_later(stats));
}

void run_grad(Call& call, const Attention& problem, const Tensor& out, const View& stats,
              const Tensor& dout, const Wanted& q, const Wanted& k, const Wanted& v,
              const OptionalView& dmask) {
  const auto gradient = [&](const Wanted& wanted, const View& seen) {
    const Dims shape = shape_of(wanted.input);
    const View all = wanted.gradient ? call.allocate(wanted.gradient, shape, seen.dtype)
                                     : call.scratch(seen.dtype, shape);
    if (all.numel() == seen.numel()) return all.reshape(seen.shape);
    return fill(call, 0, all), call.scratch(seen.dtype, seen.shape);  // there was no sequence
  };
  const Dims shape = result_shape(problem);
  require(dout.dims() == out.dims() && out.numel() == shape.product(),
          "out and its gradient have shapes ", shape_of(out), " and ", shape_of(dout),
          ", which do not fit ", shape);
  ops::attention_grad(
      call, problem, reshaped(call, view(out), shape), stats, reshaped(call, view(dout), shape),
      {gradient(q, problem.q), gradient(k, problem.k), gradient(v, problem.v), dmask});
}

void refuse_softmax(Call& call, bool is_wanted, Tensor* softmax, DType dtype) {
  if (is_wanted) fail(ErrorKind::kUnsupported, "return_softmax needs sdpa_kernel(SDPBackend.MATH)");
  if (softmax) call.allocate(softmax, {0}, dtype);
}

}  // namespace nvgpu::attention_calls
