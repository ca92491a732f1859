#include "headers/tensor/top_p_kernel.h"
#include "kernels/device/binary_search.cuh"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/for_range.cuh"
#include "kernels/primitives/random.cuh"
#include "kernels/primitives/running_sum.h"
#include "kernels/primitives/sort.h"

namespace nvgpu {
namespace {

template <class T>
struct Draw {
  RandomStream random;
  const T *falling, *thresholds;
  const float *running, *ps;
  const int64_t *ids, *seeds;
  int64_t width;
  bool keeps_whole_tokens;
  T* probability;
  int64_t* id;

  __device__ void operator()(int64_t row) const {
    const int64_t first = row * width;
    const auto rank_of = [&](float total) {
      return count_leading(width - 1, [&](int64_t i) { return running[first + i] < total; });
    };
    float reach = fminf(ps[row], running[first + width - 1]);
    if (keeps_whole_tokens) reach = running[first + rank_of(reach)];
    const RandomBlock words =
        seeds ? random_block({static_cast<uint64_t>(seeds[row])}, 0) : random_block(random, row);
    int64_t rank = rank_of(reach * unit_interval(words[0]));
    if (thresholds) {
      const auto is_allowed = [&](int64_t i) {
        return widen(falling[first + i]) >= widen(thresholds[row]);
      };
      rank = min(rank, max(count_leading(width, is_allowed) - 1, int64_t{0}));
    }
    probability[row] = falling[first + rank], id[row] = ids[first + rank];
  }
};

}  // namespace

void ops::top_p_sampling(Context& ctx, RandomStream random, const View& x, const Nucleus& nucleus,
                         const Tokens& drawn, const std::optional<Tokens>& best) {
  const auto for_rows = [&](const OptionalView& values, DType dtype) -> void* {
    if (!values) return nullptr;
    require(values->numel() == x.shape[0] || values->numel() == 1, "expected a value for each of ",
            x.shape[0], " rows, but got shape ", values->shape);
    return densified(ctx, converted(ctx, values->flatten(), dtype).broadcast_to({x.shape[0]})).data;
  };
  const auto [falling, ids] = sorted(ctx, x, 1, Order::kDescending);
  const View running = ctx.scratch(DType::kFloat32, x.shape);
  running_sum(ctx, falling, 1, running);
  dispatch<Floats>(x.dtype, [&, falling = falling, ids = ids](auto zero) {
    using T = decltype(zero);
    for_range(
        ctx, x.shape[0],
        Draw<T>{random, falling.template as<T>(),
                static_cast<T*>(for_rows(nucleus.threshold, x.dtype)), running.as<float>(),
                static_cast<float*>(for_rows(nucleus.p, DType::kFloat32)),
                ids.template as<int64_t>(),
                static_cast<int64_t*>(for_rows(nucleus.seeds, DType::kInt64)), x.shape[1],
                nucleus.keeps_whole_tokens, drawn.probabilities.as<T>(), drawn.ids.as<int64_t>()});
  });
  if (!best) return;
  copy(ctx, falling.slice(1, 0, best->ids.shape[1]), best->probabilities);
  copy(ctx, ids.slice(1, 0, best->ids.shape[1]), best->ids);
}

}  // namespace nvgpu
