#pragma once

// Elementwise work on many dense tensors in one launch. Each has an op of its own:
//
//   struct Scale {
//     using Value = float;
//     static constexpr Use kUses[] = {Use::kWrite, Use::kRead};
//     __device__ bool prepare();  // once in each thread; false leaves the tensor alone
//     __device__ void operator()(float& out, float x) const;
//   };
//   TensorBatch<Scale> batch(ctx);
//   for (...) batch.add(Scale{...}, {&out, &x});
//   batch.flush();
//
// An op may also reduce. Each thread has its own copy, which may keep a running value, and a
// block's threads then call `finish(int block)` together, with the block's number within its
// tensor.
//
// An operand has type Value or, where that is float, either half type. The choice is made at run
// time, so one kernel serves every mixture. A null operand reads as 0 and is not stored.

#include <array>
#include <iterator>
#include <utility>

#include "kernels/device/numbers/pack.cuh"
#include "kernels/primitives/launch.cuh"
#include "kernels/primitives/plans/loop_plan.h"

namespace nvgpu {
namespace batched {

// Enough for a thread to pay for finding its tensor and preparing the op.
constexpr int kPacksPerThread = 4;

// The table travels as the kernel's argument, which needs no copy and no allocation.
constexpr int kMaxArgumentBytes = 4096;

template <class Op>
constexpr int kOperands = std::size(Op::kUses);
template <class Op>
constexpr int kPerBlock = kBlockSize * kPacksPerThread * kLanesOf<typename Op::Value>;

template <class Op, class = void>
constexpr bool kReduces = false;
template <class Op>
constexpr bool kReduces<Op, std::void_t<decltype(&Op::finish)>> = true;

template <class Op>
struct Entry {
  Op op;
  int64_t size;
  void* data[kOperands<Op>];
  DType dtypes[kOperands<Op>];
  bool aligned;
};

template <class Op>
struct Table {
  static constexpr int kCapacity = kMaxArgumentBytes / (sizeof(Entry<Op>) + sizeof(uint32_t)) - 1;
  int count;
  uint32_t first_blocks[kCapacity];
  Entry<Op> entries[kCapacity];
};

// Calls visit(T*) with the type that `data` has.
template <class A, class Visit>
__device__ void as_stored(void* data, DType dtype, Visit visit) {
  if constexpr (std::is_same_v<A, float>) {
    if (dtype == DType::kBFloat16) return visit(static_cast<bfloat16*>(data));
    if (dtype == DType::kFloat16) return visit(static_cast<float16*>(data));
  }
  visit(static_cast<A*>(data));
}

template <Use kUse, class A, int N>
__device__ void load(void* data, DType dtype, int64_t first, Pack<A, N>& values) {
  if (kUse == Use::kWrite || !data) return;
  as_stored<A>(data, dtype, [&](auto* source) {
    const auto stored = load_pack<N>(source + first);
#pragma unroll
    for (int lane = 0; lane < N; ++lane) values[lane] = widen(stored[lane]);
  });
}

template <Use kUse, class A, int N>
__device__ void store(void* data, DType dtype, int64_t first, const Pack<A, N>& values) {
  if (kUse == Use::kRead || !data) return;
  as_stored<A>(data, dtype, [&](auto* target) {
    using T = std::remove_pointer_t<decltype(target)>;
    Pack<T, N> stored;
#pragma unroll
    for (int lane = 0; lane < N; ++lane) stored[lane] = convert<T>(values[lane]);
    store_pack(target + first, stored);
  });
}

// Widening waits for its load, so operands that are often halves come first and are loaded last.
template <int N, class Op, size_t... I>
__device__ void apply(Op& op, const Entry<Op>& entry, int64_t first, std::index_sequence<I...>) {
  constexpr int kLast = sizeof...(I) - 1;
  Pack<typename Op::Value, N> values[sizeof...(I)] = {};
  (load<Op::kUses[kLast - I]>(entry.data[kLast - I], entry.dtypes[kLast - I], first,
                              values[kLast - I]),
   ...);
#pragma unroll
  for (int lane = 0; lane < N; ++lane) op(values[I][lane]...);
  (store<Op::kUses[I]>(entry.data[I], entry.dtypes[I], first, values[I]), ...);
}

template <class Op>
__global__ void __launch_bounds__(kBlockSize)
    tensor_batch_kernel(const __grid_constant__ Table<Op> table) {
  constexpr int N = kLanesOf<typename Op::Value>;
  constexpr std::make_index_sequence<kOperands<Op>> kEach;
  int tensor = 0;
  for (int end = table.count; end - tensor > 1;) {
    const int middle = (tensor + end) / 2;
    (table.first_blocks[middle] <= blockIdx.x ? tensor : end) = middle;
  }
  const Entry<Op>& entry = table.entries[tensor];
  Op op = entry.op;
  if (!op.prepare()) return;

  const int block = blockIdx.x - table.first_blocks[tensor];
  const int64_t start = int64_t{block} * kPerBlock<Op>;
  const int count = min(entry.size - start, int64_t{kPerBlock<Op>});
  const int in_packs = entry.aligned ? count / N * N : 0;
  // A reduction has one operand, so only unrolling gives it several loads in flight.
#pragma unroll(kReduces<Op> ? kPacksPerThread : 1)
  for (int i = threadIdx.x * N; i < in_packs; i += kBlockSize * N) {
    apply<N>(op, entry, start + i, kEach);
  }
#pragma unroll 1
  for (int i = in_packs + threadIdx.x; i < count; i += kBlockSize) {
    apply<1>(op, entry, start + i, kEach);
  }
  if constexpr (kReduces<Op>) op.finish(block);
}

}  // namespace batched

// Tensors of one batch are worked on at the same time, so what one writes no other may touch.
template <class Op>
class TensorBatch {
  using A = typename Op::Value;
  static constexpr int kOperands = batched::kOperands<Op>;

 public:
  explicit TensorBatch(Context& ctx) : ctx_(ctx) {}

  static int64_t blocks_for(int64_t size) { return ceil_div(size, batched::kPerBlock<Op>); }

  void add(const Op& op, const std::array<const View*, kOperands>& operands) {
    batched::Entry<Op> entry{op, -1, {}, {}, true};
    for (int i = 0; i < kOperands; ++i) {
      if (!operands[i]) continue;
      const View& view = *operands[i];
      if (entry.size < 0) entry.size = view.numel();
      require(view.numel() == entry.size && view.is_dense(), "expected a dense tensor of ",
              entry.size, " elements, but got shape ", view.shape, " and strides ", view.strides);
      require(compute_dtype(view.dtype) == kDType<A>, "a tensor of dtype ", view.dtype,
              " cannot take part in an update in ", kDType<A>);
      entry.data[i] = view.data;
      entry.dtypes[i] = view.dtype;
      entry.aligned &= view.is_aligned_to(kLanesOf<A> * size_of(view.dtype));
    }
    if (entry.size <= 0) return;
    if (table_.count == table_.kCapacity) flush();
    table_.first_blocks[table_.count] = blocks_;
    table_.entries[table_.count++] = entry;
    blocks_ += blocks_for(entry.size);
  }

  void flush() {
    launch(ctx_, batched::tensor_batch_kernel<Op>, {blocks_}, table_);
    table_.count = 0;
    blocks_ = 0;
  }

 private:
  Context& ctx_;
  batched::Table<Op> table_{};
  int64_t blocks_ = 0;
};

}  // namespace nvgpu
