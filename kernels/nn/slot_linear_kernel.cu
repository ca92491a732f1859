#include "headers/math/arithmetic_kernel.h"
#include "headers/math/matmul_kernel.h"
#include "headers/math/sum_kernel.h"
#include "headers/nn/slot_linear_kernel.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/for_range.cuh"
#include "kernels/primitives/index_range.cuh"
#include "kernels/primitives/map.cuh"

namespace nvgpu {
namespace {

template <class T>
struct GatherByRank {
  const T* x;
  const int32_t* links;
  int64_t rank_count, features;
  IndexRange valid_ranks, valid_rows;
  T* neighbours;

  __device__ void operator()(int64_t i) const {
    const int64_t feature = i % features, wanted = i / features % rank_count;
    const int32_t* const own = links + i / features / rank_count * (2 * rank_count + 1);
    Compute<T> total = 0;
    for (int64_t k = 0; k < rank_count && is_ranked(own[0]); ++k) {
      int64_t row = own[2 * k + 2];
      const int64_t rank = own[2 * k + 1];
      if (is_ranked(rank) && rank == wanted + 1 && valid_rows.resolve(row)) {
        total += static_cast<Compute<T>>(x[row * features + feature]);
      }
    }
    neighbours[i] = static_cast<T>(total);
  }

  __device__ bool is_ranked(int64_t rank) const { return rank > 0 && valid_ranks.resolve(rank); }
};

struct IfRankIs {
  int rank;

  template <class A>
  __device__ A operator()(A own, A neighbour) const {
    return own == rank ? neighbour : 0;
  }
};

// [items, own rank x neighbour's rank x features], so that one product picks each item's weights.
View spread_by_own_rank(Context& ctx, const View& ranks, const View& neighbours) {
  const int64_t items = neighbours.shape[0], rank_count = neighbours.shape[1];
  const int64_t width = rank_count * neighbours.shape[2];
  const View spread = ctx.scratch(neighbours.dtype, {items, rank_count, width});
  for (int rank = 1; rank <= rank_count; ++rank) {
    map<Floats>(ctx, IfRankIs{rank}, spread.select(1, rank - 1), ranks.reshape({items, 1}),
                neighbours.reshape({items, width}));
  }
  return spread.reshape({items, rank_count * width});
}

}  // namespace

void ops::batch_fc(Context& ctx, const View& x, const View& weight, const View& bias,
                   const View& out) {
  matmul(ctx, x, weight, false, false, out);
  add(ctx, out, bias.unsqueeze(1), out);
}

void ops::batch_fc_grad(Context& ctx, const View& x, const View& weight, const View& dout,
                        const OptionalView& dx, const OptionalView& dweight,
                        const OptionalView& dbias) {
  if (dbias) sum(ctx, dout, dbias->unsqueeze(1));
  matmul_grad(ctx, x, weight, dout, false, false, dx, dweight);
}

void ops::gather_by_rank(Context& ctx, const View& x, const View& links, const View& ranks,
                         const View& neighbours) {
  copy(ctx, links.slice(1, 0, 1), ranks);
  const int64_t rank_count = neighbours.shape[1];
  dispatch<Floats>(x.dtype, [&](auto zero) {
    using T = decltype(zero);
    for_range(ctx, neighbours.numel(),
              GatherByRank<T>{x.as<T>(), links.as<int32_t>(), rank_count, x.shape[1],
                              IndexRange::from_zero(ctx, rank_count + 1),
                              IndexRange::from_zero(ctx, x.shape[0]), neighbours.as<T>()});
  });
}

void ops::rank_attention(Context& ctx, const View& ranks, const View& neighbours,
                         const View& weight, const View& out) {
  matmul(ctx, spread_by_own_rank(ctx, ranks, neighbours), weight, false, false, out);
}

void ops::rank_attention_grad(Context& ctx, const View& ranks, const View& neighbours,
                              const View& dout, const View& dweight) {
  matmul(ctx, spread_by_own_rank(ctx, ranks, neighbours), dout, true, false, dweight);
}

}  // namespace nvgpu
