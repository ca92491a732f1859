#include "headers/indexing/embedding_kernel.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/index_range.cuh"
#include "kernels/primitives/indexing.h"
#include "kernels/primitives/map.cuh"

namespace nvgpu {
namespace {

struct ClearPadding {
  int64_t padding_id;

  template <class T>
  __device__ void operator()(T* element, int64_t id) const {
    if (id == padding_id) *element = T{};
  }
};

struct PositionInShard {
  static constexpr int kLanes = 1;
  IndexRange range;
  int64_t first, size, elsewhere;

  __device__ int64_t operator()(int64_t id) const {
    return range.resolve(id) && id >= first && id < first + size ? id - first : elsewhere;
  }
};

}  // namespace

void ops::embedding(Context& ctx, const View& ids, const View& weight, int64_t padding_id,
                    const View& out) {
  const View column = reshaped(ctx, ids, {ids.numel(), 1});
  const View rows = out.reshape({ids.numel(), weight.shape[1]});
  gather(ctx, weight, 0, column, rows, Negatives::kRefuse);
  if (padding_id < 0) return;
  View bits = as_bits(rows), twin = bits;  // widen_elements takes a pair
  widen_elements(bits, twin);
  dispatch<Bits>(bits.dtype, [&](auto zero) {
    for_each(ctx, ClearPadding{padding_id}, address<decltype(zero)>(bits),
             read<int64_t>(converted(ctx, column, DType::kInt64)));
  });
}

void ops::embedding_grad(Context& ctx, const View& ids, const View& dout, int64_t padding_id,
                         SegmentPooling pooling, const View& dweight) {
  pool_by_id(ctx, reshaped(ctx, dout, {ids.numel(), dweight.shape[1]}), ids, pooling, dweight);
  if (padding_id >= 0 && padding_id < dweight.shape[0]) fill(ctx, 0, dweight.select(0, padding_id));
}

void ops::shard_index(Context& ctx, const View& ids, int64_t id_count, int shard_count, int shard,
                      int elsewhere, const View& out) {
  const int64_t size = ceil_div(id_count, shard_count);
  map<Indices>(ctx,
               PositionInShard{IndexRange::from_zero(ctx, id_count), shard * size, size, elsewhere},
               out, ids);
}

}  // namespace nvgpu
