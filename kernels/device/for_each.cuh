#pragma once

// The kernel of the strided engine. kernels/primitives/for_each.cuh describes and launches it.

#include <utility>

#include "kernels/device/numbers/pack.cuh"
#include "kernels/device/out_of_line.h"
#include "kernels/device/walk.h"

namespace nvgpu::loop {

template <class T, Use kUseOf>
struct Role {
  using Element = T;
  static constexpr Use kUse = kUseOf;
};

// The positions that one thread covers: first, first + step, and so on, while below count.
template <int N>
struct Span {
  uint32_t first, step, count;
  __device__ bool has(int lane) const { return first + lane * step < count; }
  __device__ bool is_full() const { return has(N - 1); }
};

template <int N>
NVGPU_EMULATED_OUT_OF_LINE Pack<int32_t, N> offsets_at(const Walk& walk,
                                                       Pack<uint32_t, N> positions) {
  Pack<int32_t, N> offsets{};
#pragma unroll 1
  for (int d = 0; d < walk.inner_rank; ++d) {
#pragma unroll
    for (int lane = 0; lane < N; ++lane) {
      const uint32_t outer = walk.sizes[d].quotient(positions[lane]);
      offsets[lane] += (positions[lane] - outer * walk.sizes[d].divisor()) * walk.strides[d];
      positions[lane] = outer;
    }
  }
#pragma unroll
  for (int lane = 0; lane < N; ++lane) offsets[lane] += positions[lane] * walk.outer_stride;
  return offsets;
}

template <int N>
__device__ int32_t first_offset(const Walk& walk, const Span<N>& span) {
  return walk.access == Access::kDensePack ? span.first : offsets_at<1>(walk, {{span.first}})[0];
}

// Lanes past the end repeat the last element, so that loads need no guard.
template <int N>
__device__ Pack<int32_t, N> lane_offsets(const Walk& walk, const Span<N>& span) {
  Pack<uint32_t, N> positions;
#pragma unroll
  for (int lane = 0; lane < N; ++lane) {
    positions[lane] = min(span.first + lane * span.step, span.count - 1);
  }
  return offsets_at(walk, positions);
}

// One thread's share of one operand.
template <class T, Use kUse, int N>
class Lanes {
 public:
  __device__ Lanes(const Walk& walk, const Span<N>& span) : walk_(walk), span_(span) {
    if constexpr (kUse != Use::kWrite) loaded_ = load();
  }

  __device__ void wait() {
    if constexpr (kUse != Use::kWrite) stored_ = unpack<T, N>(loaded_);
  }

  __device__ Compute<T>& argument(int lane) {
    if constexpr (kUse != Use::kWrite) values_[lane] = widen(stored_[lane]);
    return values_[lane];
  }

  __device__ void store() {
    if constexpr (kUse != Use::kRead) store_values();
  }

 private:
  NVGPU_EMULATED_OUT_OF_LINE void store_values() {
#pragma unroll
    for (int lane = 0; lane < N; ++lane) stored_[lane] = convert<T>(values_[lane]);
    if (N == 1 || in_one_piece()) return store_pack(data() + first_offset(walk_, span_), stored_);
    const Pack<int32_t, N> offsets = lane_offsets(walk_, span_);
#pragma unroll
    for (int lane = 0; lane < N; ++lane) {
      if (span_.has(lane)) data()[offsets[lane]] = stored_[lane];
    }
  }

  __device__ T* data() const { return reinterpret_cast<T*>(walk_.data); }
  __device__ bool in_one_piece() const {
    return walk_.access != Access::kScattered && span_.is_full();
  }

  NVGPU_EMULATED_OUT_OF_LINE WordsOf<Pack<T, N>> load() const {
    Pack<T, N> pack;
    if (N == 1 || in_one_piece()) {
      const T* source = data() + first_offset(walk_, span_);
      // One thread of those that share a cache line asks for it.
      if (walk_.lookahead && threadIdx.x % 8 == 0 && span_.first + walk_.lookahead < span_.count) {
        prefetch(source + walk_.lookahead);
      }
      if (N == 1 || walk_.access != Access::kConstant) return load_words<N>(source);
      const T value = *source;
#pragma unroll
      for (int lane = 0; lane < N; ++lane) pack[lane] = value;
    } else {
      const Pack<int32_t, N> offsets = lane_offsets(walk_, span_);
#pragma unroll
      for (int lane = 0; lane < N; ++lane) pack[lane] = data()[offsets[lane]];
    }
    return as_words(pack);
  }

  const Walk& walk_;
  const Span<N>& span_;
  WordsOf<Pack<T, N>> loaded_;
  Pack<T, N> stored_;
  Compute<T> values_[N];
};

// The same for operands that are only pointed at.
template <class T, Use kUse, int N>
class Places {
 public:
  __device__ Places(const Walk& walk, const Span<N>& span) : data_(walk.data) {
    if (walk.access == Access::kScattered) {
      offsets_ = lane_offsets(walk, span);
      return;
    }
    const int32_t first = first_offset(walk, span), step = walk.access != Access::kConstant;
#pragma unroll
    for (int lane = 0; lane < N; ++lane) offsets_[lane] = first + lane * step;
  }

  __device__ auto argument(int lane) const {
    if constexpr (kUse == Use::kAddress) {
      return reinterpret_cast<T*>(data_) + offsets_[lane];
    } else {
      return reinterpret_cast<int64_t>(data_) - static_cast<int64_t>(alignof(uint4)) +
             offsets_[lane];
    }
  }
  __device__ void wait() {}
  __device__ void store() {}

 private:
  char* data_;
  Pack<int32_t, N> offsets_;
};

template <class O>
constexpr bool kOnlyPointedAt = O::kUse == Use::kAddress || O::kUse == Use::kOffset;

template <class O, int N>
using Share = std::conditional_t<kOnlyPointedAt<O>, Places<typename O::Element, O::kUse, N>,
                                 Lanes<typename O::Element, O::kUse, N>>;

template <bool kGuarded, int N, class Op, class... Shares>
__device__ void apply(const Op& op, const Span<N>& span, Shares&&... shares) {
  (shares.wait(), ...);
#pragma unroll
  for (int lane = 0; lane < N; ++lane) {
    if (!kGuarded || span.has(lane)) op(shares.argument(lane)...);
  }
  (shares.store(), ...);
}

template <class Op, int kOperands>
struct Arguments {
  uint32_t count;
  bool interleaved;
  Walk walks[kOperands];
  Op op;
};

template <int N, class Op, class Sequence, class... Operands>
struct Engine;

template <int N, class Op, size_t... I, class... Operands>
struct Engine<N, Op, std::index_sequence<I...>, Operands...> {
  using Parameter = Arguments<Op, sizeof...(I)>;

  __device__ static void run(const Parameter& arguments) {
    const uint32_t base = blockIdx.x * (kBlockSize * N);
    const Span<N> span{base + threadIdx.x * (arguments.interleaved ? 1 : N),
                       arguments.interleaved ? kBlockSize : 1u, arguments.count};
    if (!span.has(0)) return;
    // An op without addresses has no side effects, so idle lanes may run it and save the branch.
    constexpr bool kGuarded = (kOnlyPointedAt<Operands> || ...);
    apply<kGuarded>(arguments.op, span, Share<Operands, N>(arguments.walks[I], span)...);
  }

  static Parameter bind(uint32_t count, bool interleaved, const Walk* walks, const Op& op) {
    return {count, interleaved, {walks[I]...}, op};
  }
};

template <class E>
__global__ void __launch_bounds__(kBlockSize)
    for_each_kernel(const __grid_constant__ typename E::Parameter arguments) {
  E::run(arguments);
}

}  // namespace nvgpu::loop
