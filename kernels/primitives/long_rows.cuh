#pragma once

// for_each_row for one dense input whose rows are as long as a vocabulary. A block takes a row and
// fills its registers with it, so only the part that does not fit is read again, from the cache.

#include "kernels/primitives/rows.cuh"

namespace nvgpu {
namespace rowwise {

// Half of the 64 registers that each thread of a full block has: 128 KiB of a row.
constexpr int kKeptPacks = 8;

// The interface of Row.
template <class T>
class LongRow {
  static constexpr int N = kLanesOf<T>;
  static constexpr int kStep = kMaxBlockSize * N;

 public:
  using Value = Compute<T>;

  __device__ LongRow(const T* in, T* out, int length)
      : source_(in + index() * length),
        target_(out + index() * length),
        length_(length),
        first_(threadIdx.x * N - misalignment<N>(source_)) {
#pragma unroll
    for (int k = 0; k < kKeptPacks; ++k) {
      if (first_ + k * kStep < length_) kept_[k] = load(first_ + k * kStep);
    }
  }

  __device__ int64_t index() const { return blockIdx.x; }
  __device__ int64_t length() const { return length_; }
  __device__ bool is_leader() const { return threadIdx.x == 0; }

  template <class Combiner, class Term>
  __device__ auto reduce(Combiner combine, Term term) {
    using State = decltype(term(0, Value{}));
    State state = Combiner::template identity<State>();
    for_each_pack(
        [&](int first, const Pack<T, N>& pack) {
#pragma unroll
          for (int lane = 0; lane < N; ++lane) {
            state = combine(state, term(first + lane, widen(pack[lane])));
          }
        },
        [&](int position) { state = combine(state, term(position, widen(source_[position]))); });
    return group_reduce(state, kMaxBlockSize, combine);
  }

  template <class Result>
  __device__ void write(Result result) {
    for_each_pack(
        [&](int first, Pack<T, N> pack) {
#pragma unroll
          for (int lane = 0; lane < N; ++lane) {
            pack[lane] = convert<T>(result(first + lane, widen(pack[lane])));
          }
          store_pack(target_ + first, pack);
        },
        [&](int position) {
          target_[position] = convert<T>(result(position, widen(source_[position])));
        });
  }

 private:
  __device__ bool is_whole_pack(int first) const { return first >= 0 && first + N <= length_; }
  __device__ uint4 load(int first) const {
    return is_whole_pack(first) ? bit_cast<uint4>(load_pack<N>(source_ + first)) : uint4{};
  }

  // Visits this thread's whole packs, and its share of the elements at the row's two ragged ends.
  template <class VisitPack, class VisitElement>
  __device__ void for_each_pack(VisitPack visit_pack, VisitElement visit_element) {
#pragma unroll
    for (int k = 0; k < kKeptPacks; ++k) {
      if (!is_whole_pack(first_ + k * kStep)) continue;
      // Stops the compiler from keeping the widened values for the next pass, which would spill.
      uint4& words = kept_[k];
      asm volatile("" : "+r"(words.x), "+r"(words.y), "+r"(words.z), "+r"(words.w));
      visit_pack(first_ + k * kStep, bit_cast<Pack<T, N>>(words));
    }
#pragma unroll 2
    for (int first = first_ + kKeptPacks * kStep; first + N <= length_; first += kStep) {
      visit_pack(first, load_pack<N>(source_ + first));
    }
    const int head = (N - misalignment<N>(source_)) % N, tail = (length_ - head) % N;
    const int thread = threadIdx.x;
    if (thread < head + tail) visit_element(thread < head ? thread : length_ - 1 - (thread - head));
  }

  const T* source_;
  T* target_;
  int length_, first_;
  uint4 kept_[kKeptPacks];
};

template <class T, class Op>
__global__ void __launch_bounds__(kMaxBlockSize)
    long_rows_kernel(const T* in, T* out, int length, Op op) {
  LongRow<T> row(in, out, length);
  op(row);
}

}  // namespace rowwise

// Leaves to for_each_row the rows that it reads only once, and the layouts that this cannot walk.
template <class T, class Op>
void for_each_long_row(Context& ctx, const Op& op, int axis, const View& out, const View& in) {
  constexpr int N = kLanesOf<T>;
  const int64_t length = out.shape[axis];
  if constexpr (sizeof(T) <= sizeof(float)) {
    if (length > kMaxBlockSize * kPacksPerThread * N && length <= narrow_offset_limit() / 2 &&
        axis == out.rank() - 1 && in.shape == out.shape && in.dtype == out.dtype && in.is_dense() &&
        out.is_dense() && misalignment<N>(in.as<T>()) == misalignment<N>(out.as<T>()) &&
        (in.data == out.data || !may_overlap(in, out))) {
      return launch(ctx, rowwise::long_rows_kernel<T, Op>, {out.numel() / length, kMaxBlockSize},
                    in.as<T>(), out.as<T>(), length, op);
    }
  }
  for_each_row<T>(ctx, op, axis, out, in);
}

}  // namespace nvgpu
