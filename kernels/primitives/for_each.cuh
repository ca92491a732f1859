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

#include "kernels/device/for_each.cuh"
#include "kernels/device/numbers/math.cuh"
#include "kernels/primitives/launch.cuh"
#include "kernels/primitives/plans/loop_plan.h"

namespace nvgpu {

template <class T, Use kUseOf>
struct Operand {
  using Role = loop::Role<T, kUseOf>;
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

template <class E, int N, class Op>
void launch_piece(Context& ctx, const LoopPiece& piece, const void* op) {
  launch(ctx, for_each_kernel<E>, {ceil_div(piece.count, kBlockSize * N)},
         E::bind(piece.count, piece.interleaved, piece.walks, *static_cast<const Op*>(op)));
}

template <class Op, class... Operands>
constexpr int lane_count() {
  LaneChoice choice(kLanesAllowed<Op>);
  (choice.consider(Operands::kUse, sizeof(typename Operands::Element)), ...);
  return choice.lanes();
}

}  // namespace loop

template <class Op, class... Operands>
void for_each(Context& ctx, const Op& op, const Operands&... operands) {
  static_assert(sizeof...(Operands) <= kMaxOperands);
  constexpr int kLanes = loop::lane_count<Op, typename Operands::Role...>();
  using Engine =
      loop::Engine<kLanes, Op, std::index_sequence_for<Operands...>, typename Operands::Role...>;
  const LoopOperand list[] = {
      {&operands.view, Operands::Role::kUse, kDType<typename Operands::Role::Element>}...};
  run_loop(ctx, list, sizeof...(Operands), kLanes, loop::launch_piece<Engine, kLanes, Op>, &op);
}

}  // namespace nvgpu
