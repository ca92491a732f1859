#include "backends/gpu/runtime/collective_callbacks.h"

#include "backends/gpu/paddle_internals/hidden_order.h"
#include "backends/gpu/runtime/callbacks.h"
#include "backends/gpu/runtime/transfer_batch.h"
#include "kernels/libraries/nccl.h"
#include "kernels/primitives/base/recording.h"

struct C_CCLComm_st : nvgpu::nccl::Communicator {
  using Communicator::Communicator;
};

namespace nvgpu {
namespace {

// In the order of C_DataType, which starts with UNDEFINED.
constexpr DType kDTypes[] = {
    DType::kBool,    DType::kUInt8,   DType::kUInt16,   DType::kUInt32,    DType::kUInt64,
    DType::kInt8,    DType::kInt16,   DType::kInt32,    DType::kInt64,     DType::kFloat16,
    DType::kFloat32, DType::kFloat64, DType::kBFloat16, DType::kComplex64, DType::kComplex128};

nccl::Elements elements(size_t count, C_DataType dtype) {
  require(dtype != UNDEFINED, "Paddle cannot pass this dtype between ranks");
  return {count, kDTypes[dtype - 1]};
}

// The stream, once Paddle's allocator knows that it uses these buffers.
cudaStream_t using_buffers(C_Stream stream, std::initializer_list<const void*> buffers) {
  Recording::spoil("it talks to other ranks");
  for (const void* buffer : buffers) hidden_order::note_use(buffer, cuda_stream(stream));
  return cuda_stream(stream);
}

thread_local bool sums_are_means = false;

nccl::Reduction reduction(C_CCLReduceOp op) {
  switch (op) {
    case SUM: return sums_are_means ? nccl::Reduction::kMean : nccl::Reduction::kSum;
    case AVG: return nccl::Reduction::kMean;
    case MAX: return nccl::Reduction::kMax;
    case MIN: return nccl::Reduction::kMin;
    default: return nccl::Reduction::kProduct;
  }
}

void get_id_size(size_t* size) { *size = nccl::kIdBytes; }
void get_id(C_CCLRootId* id) { nccl::make_id(id->data); }

void join_group(size_t ranks, C_CCLRootId* id, size_t rank, C_CCLComm* group) {
  const DeviceScope scope(current_device());  // which may be so in name only
  *group = new C_CCLComm_st(id->data, rank, ranks);
}

// Destructors call this, so a device that has already failed must not throw again.
void leave_group(C_CCLComm group) {
  const auto no_captures = Recording::hold_off_captures();
  cudaDeviceSynchronize();
  delete group;
}

void all_reduce(void* in, void* out, size_t count, C_DataType dtype, C_CCLReduceOp op,
                C_CCLComm group, C_Stream stream) {
  group->all_reduce(in, out, elements(count, dtype), reduction(op),
                    using_buffers(stream, {in, out}));
}

void reduce(void* in, void* out, size_t count, C_DataType dtype, C_CCLReduceOp op, size_t root,
            C_CCLComm group, C_Stream stream) {
  group->reduce(in, out, elements(count, dtype), reduction(op), root,
                using_buffers(stream, {in, out}));
}

void reduce_scatter(void* in, void* out, size_t count, C_DataType dtype, C_CCLReduceOp op,
                    C_CCLComm group, C_Stream stream) {
  group->reduce_scatter(in, out, elements(count, dtype), reduction(op),
                        using_buffers(stream, {in, out}));
}

void broadcast(void* data, size_t count, C_DataType dtype, size_t root, C_CCLComm group,
               C_Stream stream) {
  group->broadcast(data, elements(count, dtype), root, using_buffers(stream, {data}));
}

void all_gather(void* in, void* out, size_t count, C_DataType dtype, C_CCLComm group,
                C_Stream stream) {
  group->all_gather(in, out, elements(count, dtype), using_buffers(stream, {in, out}));
}

void send(void* in, size_t count, C_DataType dtype, size_t peer, C_CCLComm group, C_Stream stream) {
  run_or_batch(using_buffers(stream, {in}),
               [=] { group->send(in, elements(count, dtype), peer, cuda_stream(stream)); });
}

void receive(void* out, size_t count, C_DataType dtype, size_t peer, C_CCLComm group,
             C_Stream stream) {
  run_or_batch(using_buffers(stream, {out}),
               [=] { group->receive(out, elements(count, dtype), peer, cuda_stream(stream)); });
}

void all_to_all(const void** ins, const size_t* in_counts, const C_DataType* in_dtypes, void** outs,
                const size_t* out_counts, const C_DataType* out_dtypes, size_t /*rank*/,
                size_t ranks, C_CCLComm group, C_Stream stream) {
  nccl::in_group([&] {
    for (size_t peer = 0; peer < ranks; ++peer) {
      if (in_counts[peer] > 0) {
        send(const_cast<void*>(ins[peer]), in_counts[peer], in_dtypes[peer], peer, group, stream);
      }
      if (out_counts[peer] > 0) {
        receive(outs[peer], out_counts[peer], out_dtypes[peer], peer, group, stream);
      }
    }
  });
}

}  // namespace

void take_sums_as_means(bool wanted) { sums_are_means = wanted; }

void add_collective_callbacks(C_DeviceInterface& interface) {
  interface.xccl_get_unique_id_size = callback<get_id_size>;
  interface.xccl_get_unique_id = callback<get_id>;
  interface.xccl_comm_init_rank = callback<join_group>;
  interface.xccl_destroy_comm = callback<leave_group>;
  interface.xccl_group_start = callback<nccl::begin_group>;
  interface.xccl_group_end = callback<nccl::end_group>;
  interface.xccl_all_reduce = callback<all_reduce>;
  interface.xccl_reduce = callback<reduce>;
  interface.xccl_reduce_scatter = callback<reduce_scatter>;
  interface.xccl_broadcast = callback<broadcast>;
  interface.xccl_all_gather = callback<all_gather>;
  interface.xccl_send = callback<send>;
  interface.xccl_recv = callback<receive>;
  interface.xccl_all_to_all = callback<all_to_all>;
}

}  // namespace nvgpu
