#include "backends/gpu/register/random_stream.h"
#include "backends/gpu/register/undeclared.h"
#include "headers/tensor/top_p_kernel.h"
#include "paddle/phi/kernels/top_p_sampling_kernel.h"

namespace nvgpu {
namespace {

void TopPSampling(Call& call, const Tensor& x, const Tensor& ps, const OptionalTensor& threshold,
                  const OptionalTensor& seeds, int64_t seed, int k, const std::string& mode,
                  Tensor* probability, Tensor* id, Tensor* best_probabilities, Tensor* best_ids) {
  const View rows = view(x);
  require(rows.rank() == 2 && rows.shape[1] > 0, "x must be [batch, vocabulary], but has shape ",
          rows.shape);
  require(mode == "truncated" || mode == "non-truncated",
          "mode must be truncated or non-truncated, not '", mode, "'");
  require(k >= 0 && k <= rows.shape[1], "k must lie in [0, ", rows.shape[1], "], but is ", k);
  const auto tokens = [&](Tensor* probabilities, Tensor* ids, int64_t count) {
    const Dims shape{rows.shape[0], count};
    return Tokens{call.allocate(probabilities, shape, rows.dtype),
                  call.allocate(ids, shape, DType::kInt64)};
  };
  std::optional<Tokens> best;
  if (best_probabilities && best_ids) best = tokens(best_probabilities, best_ids, k);
  const RandomStream random =
      seed < 0 && !seeds ? next_random_stream(call) : RandomStream{static_cast<uint64_t>(seed)};
  ops::top_p_sampling(call, random, rows,
                      {view(ps), mode != "truncated", view(threshold), view(seeds)},
                      tokens(probability, id, 1), best);
}

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(top_p_sampling, TopPSampling, kFloats) {
  outputs_are(kernel, phi::DataType::INT64, {1, 3});
}
