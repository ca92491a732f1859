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

struct RowOrFirst {
  __device__ int64_t operator()(int64_t row) const { return row < 0 ? 0 : row; }
};

void clear_rows_of(Context& ctx, int64_t id, const View& column, const View& rows) {
  View bits = as_bits(rows), twin = bits;  // widen_elements takes a pair
  widen_elements(bits, twin);
  dispatch<Bits>(bits.dtype, [&](auto zero) {
    for_each(ctx, ClearPadding{id}, address<decltype(zero)>(bits),
             read<int64_t>(converted(ctx, column, DType::kInt64)));
  });
}

// Each id's row in a shard, as a column. An id that another shard has is kElsewhere in the first,
// and 0 in the second.
constexpr int64_t kElsewhere = -1;
std::pair<View, View> rows_in_shard(Context& ctx, const View& ids, int64_t first, int64_t size,
                                    int64_t id_count) {
  const View column = converted(ctx, reshaped(ctx, ids, {ids.numel(), 1}), DType::kInt64);
  const View marked = ctx.scratch(DType::kInt64, column.shape);
  const View valid = ctx.scratch(DType::kInt64, column.shape);
  const PositionInShard position{IndexRange::from_zero(ctx, id_count), first, size, kElsewhere};
  map<Indices>(ctx, position, marked, column);
  map<Indices>(ctx, RowOrFirst{}, valid, marked);
  return {marked, valid};
}

}  // namespace

void ops::embedding(Context& ctx, const View& ids, const View& weight, int64_t padding_id,
                    const View& out) {
  const View column = reshaped(ctx, ids, {ids.numel(), 1});
  const View rows = out.reshape({ids.numel(), weight.shape[1]});
  gather(ctx, weight, 0, column, rows, Negatives::kRefuse);
  if (padding_id >= 0) clear_rows_of(ctx, padding_id, column, rows);
}

void ops::embedding_grad(Context& ctx, const View& ids, const View& dout, int64_t padding_id,
                         SegmentPooling pooling, const View& dweight) {
  pool_by_id(ctx, reshaped(ctx, dout, {ids.numel(), dweight.shape[1]}), ids, pooling, dweight);
  if (padding_id >= 0 && padding_id < dweight.shape[0]) fill(ctx, 0, dweight.select(0, padding_id));
}

void ops::shard_embedding(Context& ctx, const View& ids, const View& weight, int64_t first_id,
                          int64_t id_count, const View& out) {
  if (weight.empty()) return fill(ctx, 0, out);
  const auto [marked, valid] = rows_in_shard(ctx, ids, first_id, weight.shape[0], id_count);
  embedding(ctx, valid, weight, -1, out);
  clear_rows_of(ctx, kElsewhere, marked, out.reshape({ids.numel(), weight.shape[1]}));
}

void ops::shard_embedding_grad(Context& ctx, const View& ids, const View& dout, int64_t first_id,
                               const View& dweight) {
  if (dweight.empty()) return;
  const auto [marked, valid] = rows_in_shard(ctx, ids, first_id, dweight.shape[0], INT64_MAX);
  const View own = ctx.scratch(dout.dtype, {ids.numel(), dweight.shape[1]});
  copy(ctx, reshaped(ctx, dout, own.shape), own);
  clear_rows_of(ctx, kElsewhere, marked, own);
  pool_by_id(ctx, own, valid, SegmentPooling::kSum, dweight);
}

void ops::shard_index(Context& ctx, const View& ids, int64_t id_count, int shard_count, int shard,
                      int elsewhere, const View& out) {
  const int64_t size = ceil_div(id_count, shard_count);
  map<Indices>(ctx,
               PositionInShard{IndexRange::from_zero(ctx, id_count), shard * size, size, elsewhere},
               out, ids);
}

}  // namespace nvgpu
