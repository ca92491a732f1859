#pragma once

// The strided engine. It calls an op once per element of a shape, with one argument per operand:
//
//   struct Momentum {
//     __device__ void operator()(float& velocity, float gradient) const { ... }
//   };
//   for_each(ctx, Momentum{}, update<float16>(velocity), read<float16>(gradient));
//
// The first operand gives the shape, and the others broadcast to it. Any strides work, and an
// input may overlap an output. Most ops want the shorter form in map.cuh.

#include <utility>

#include "kernels/primitives/launch.cuh"
#include "kernels/primitives/numbers/math.cuh"
#include "kernels/primitives/numbers/pack.cuh"
#include "kernels/primitives/plans/loop_plan.h"

namespace nvgpu {

template <class T, Use kUseOf>
struct Operand {
  using Element = T;
  static constexpr Use kUse = kUseOf;
  View view;
};

// The op receives a Compute<T>.
template <class T>
Operand<T, Use::kRead> read(const View& view) {
  return {view};
}

// The op receives a Compute<T>& to set.
template <class T>
Operand<T, Use::kWrite> write(const View& view) {
  return {view};
}

// The op receives a Compute<T>& that holds the old value.
template <class T>
Operand<T, Use::kUpdate> update(const View& view) {
  return {view};
}

// The op receives the element's T*, from which it may reach others. Overlap is its own affair.
template <class T>
Operand<T, Use::kAddress> address(const View& view) {
  return {view};
}

// The op receives an int64_t: the sum of its coordinates, each times its weight.
inline Operand<uint8_t, Use::kOffset> weighted_position(const Dims& shape, const Dims& weights) {
  // Bytes counted from a non-null origin, so that cutting the loop moves it like any pointer.
  return {View{reinterpret_cast<void*>(alignof(uint4)), DType::kUInt8, shape, weights}};
}

// The op receives its coordinate along `axis`.
inline auto coordinate(const Dims& shape, int axis) {
  return weighted_position(shape, Dims::filled(shape.size(), 0).with(axis, 1));
}

// The op receives its position in row-major order.
inline auto flat_position(const Dims& shape) {
  return weighted_position(shape, dense_strides(shape));
}

namespace loop {

// The positions that one thread covers: first, first + step, and so on, while below count.
template <int N>
struct Span {
  uint32_t first, step, count;
  __device__ bool has(int lane) const { return first + lane * step < count; }
  __device__ bool is_full() const { return has(N - 1); }
};

template <int N>
__device__ Pack<int32_t, N> offsets_at(const Walk& walk, Pack<uint32_t, N> positions) {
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
    if constexpr (kUse != Use::kRead) {
#pragma unroll
      for (int lane = 0; lane < N; ++lane) stored_[lane] = convert<T>(values_[lane]);
      if (N == 1 || in_one_piece()) return store_pack(data() + first_offset(walk_, span_), stored_);
      const Pack<int32_t, N> offsets = lane_offsets(walk_, span_);
#pragma unroll
      for (int lane = 0; lane < N; ++lane) {
        if (span_.has(lane)) data()[offsets[lane]] = stored_[lane];
      }
    }
  }

 private:
  __device__ T* data() const { return reinterpret_cast<T*>(walk_.data); }
  __device__ bool in_one_piece() const {
    return walk_.access != Access::kScattered && span_.is_full();
  }

  __device__ WordsOf<Pack<T, N>> load() const {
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

  static Parameter bind(const LoopPiece& piece, const void* op) {
    return {piece.count, piece.interleaved, {piece.walks[I]...}, *static_cast<const Op*>(op)};
  }
};

template <class E>
__global__ void __launch_bounds__(kBlockSize)
    for_each_kernel(const __grid_constant__ typename E::Parameter arguments) {
  E::run(arguments);
}

template <class E, int N>
void launch_piece(Context& ctx, const LoopPiece& piece, const void* op) {
  launch(ctx, for_each_kernel<E>, {ceil_div(piece.count, kBlockSize * N)}, E::bind(piece, op));
}

// A long op declares `static constexpr int kLanes = 1`: copies of it would only cost compile time.
template <class Op, class = void>
constexpr int kLanesAllowed = kMaxLanes;
template <class Op>
constexpr int kLanesAllowed<Op, std::void_t<decltype(Op::kLanes)>> = Op::kLanes;

// Enough lanes to fill a pack of the narrowest operand, while a store stays within one pack and a
// load within two.
template <class Op, class... Operands>
constexpr int lane_count() {
  int wanted = 1, allowed = kLanesAllowed<Op>;
  const auto consider = [&](Use use, int size) {
    if (use == Use::kOffset) return;
    const int per_pack = kPackBytes / size;
    if (per_pack > wanted) wanted = per_pack;
    const int limit = use == Use::kRead ? 2 * per_pack : per_pack;
    if (use != Use::kAddress && limit < allowed) allowed = limit;
  };
  (consider(Operands::kUse, sizeof(typename Operands::Element)), ...);
  return wanted < allowed ? wanted : allowed;
}

}  // namespace loop

template <class Op, class... Operands>
void for_each(Context& ctx, const Op& op, const Operands&... operands) {
  static_assert(sizeof...(Operands) <= kMaxOperands);
  constexpr int kLanes = loop::lane_count<Op, Operands...>();
  using Engine = loop::Engine<kLanes, Op, std::index_sequence_for<Operands...>, Operands...>;
  run_loop(ctx, {{&operands.view, Operands::kUse, kDType<typename Operands::Element>}...}, kLanes,
           loop::launch_piece<Engine, kLanes>, &op);
}

}  // namespace nvgpu
