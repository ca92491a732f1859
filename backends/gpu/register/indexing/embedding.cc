#include "backends/gpu/register/kernel.h"
#include "headers/indexing/embedding_kernel.h"
#include "paddle/phi/kernels/c_embedding_grad_kernel.h"
#include "paddle/phi/kernels/c_embedding_kernel.h"
#include "paddle/phi/kernels/embedding_grad_kernel.h"
#include "paddle/phi/kernels/embedding_kernel.h"
#include "paddle/phi/kernels/embedding_with_scaled_gradient_grad_kernel.h"
#include "paddle/phi/kernels/shard_index_kernel.h"

namespace nvgpu {
namespace {

void Embedding(Call& call, const Tensor& ids, const Tensor& weight, int64_t padding_id,
               Tensor* out) {
  const View table = view(weight);
  require(table.rank() == 2, "weight must be a matrix, but has shape ", table.shape);
  ops::embedding(call, view(ids), table, padding_id,
                 call.allocate(out, join(shape_of(ids), {table.shape[1]})));
}

template <SegmentPooling pooling>
void embedding_grad(Call& call, const Tensor& ids, const Tensor& weight, const Tensor& dout,
                    int64_t padding_id, Tensor* dweight) {
  const View incoming = view(dout);
  ops::embedding_grad(call, view(ids), incoming, padding_id, pooling,
                      call.allocate(dweight, shape_of(weight)));
}

constexpr auto EmbeddingGrad = embedding_grad<SegmentPooling::kSum>;
constexpr auto EmbeddingWithScaledGradientGrad = embedding_grad<SegmentPooling::kMean>;

// Paddle's own kernels of these two for a plugin run eager ops, and so crash in a static graph.
void CEmbedding(Call& call, const Tensor& weight, const Tensor& ids, int64_t first_id,
                int64_t id_count, Tensor* out) {
  const View table = view(weight);
  require(table.rank() == 2, "weight must be a matrix, but has shape ", table.shape);
  ops::shard_embedding(call, view(ids), table, first_id, id_count < 0 ? INT64_MAX : id_count,
                       call.allocate(out, join(shape_of(ids), {table.shape[1]})));
}

void CEmbeddingGrad(Call& call, const Tensor& weight, const Tensor& ids, const Tensor& dout,
                    int64_t first_id, Tensor* dweight) {
  const View incoming = view(dout);
  ops::shard_embedding_grad(call, view(ids), incoming, first_id,
                            call.allocate(dweight, shape_of(weight), incoming.dtype));
}

void ShardIndex(Call& call, const Tensor& ids, int id_count, int shard_count, int shard,
                int elsewhere, Tensor* out) {
  require(id_count > 0, "index_num must be positive, but is ", id_count);
  require(shard >= 0 && shard < shard_count, "shard_id ", shard, " is not among ", shard_count,
          " shards");
  ops::shard_index(call, view(ids), id_count, shard_count, shard, elsewhere, call.allocate(out));
}

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(embedding, Embedding, kInexact, DType::kInt8) {}
NVGPU_VIEW_KERNEL(embedding_grad, EmbeddingGrad, kInexact) {}
NVGPU_VIEW_KERNEL(embedding_with_scaled_gradient_grad, EmbeddingWithScaledGradientGrad, kInexact) {}
NVGPU_VIEW_KERNEL(c_embedding, CEmbedding, kInexact) {}
NVGPU_VIEW_KERNEL(c_embedding_grad, CEmbeddingGrad, kInexact) {}
NVGPU_KERNEL(shard_index, ShardIndex, kIndices) {}
