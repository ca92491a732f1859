#include <algorithm>

#include "headers/nn/dropout_kernel.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/for_range.cuh"
#include "kernels/primitives/map.cuh"
#include "kernels/primitives/random.cuh"

namespace nvgpu {
namespace {

// Element i is decided by word i of the stream, whatever its dtype.
struct Decider {
  RandomStream random;
  uint64_t threshold;  // up to 2^32, which keeps nothing

  template <int N>
  __device__ Pack<uint8_t, N> keep_flags(int64_t group) const {
    constexpr int kBlocks = N / kWordsPerRandomBlock;
    Pack<uint8_t, N> flags;
#pragma unroll
    for (int block = 0; block < kBlocks; ++block) {
      const RandomBlock words = random_block(random, group * kBlocks + block);
#pragma unroll
      for (int i = 0; i < kWordsPerRandomBlock; ++i) {
        flags[block * kWordsPerRandomBlock + i] = words[i] >= threshold;
      }
    }
    return flags;
  }
};

template <class A>
struct ScaleIfKept {
  A scale;
  __device__ A operator()(A x, uint8_t kept) const { return kept ? x * scale : 0; }
};

// Draws, applies and stores the mask in one pass. A thread takes whole random blocks and packs.
template <class T>
struct DropGroup {
  static constexpr int kLanes = std::max(kLanesOf<T>, kWordsPerRandomBlock);
  Decider decider;
  ScaleIfKept<Compute<T>> apply;
  const T* x;
  T* out;
  uint8_t* mask;
  int64_t numel;

  __device__ void operator()(int64_t group) const {
    const int64_t first = group * kLanes;
    const bool aligned =
        !(misalignment<kLanes>(x) | misalignment<kLanes>(out) | misalignment<kLanes>(mask));
    if (aligned && first + kLanes <= numel) {
      Pack<T, kLanes> values = load_pack<kLanes>(x + first);
      const auto flags = decider.keep_flags<kLanes>(group);
#pragma unroll
      for (int i = 0; i < kLanes; ++i) values[i] = convert<T>(apply(widen(values[i]), flags[i]));
      store_pack(out + first, values);
      return store_pack(mask + first, flags);
    }
    const auto flags = decider.keep_flags<kLanes>(group);
#pragma unroll
    for (int i = 0; i < kLanes; ++i) {
      if (first + i >= numel) return;
      out[first + i] = convert<T>(apply(widen(x[first + i]), flags[i]));
      mask[first + i] = flags[i];
    }
  }
};

struct DrawMask {
  Decider decider;
  uint8_t* mask;
  int64_t numel;

  __device__ void operator()(int64_t group) const {
    const int64_t first = group * kMaxLanes;
    const auto flags = decider.keep_flags<kMaxLanes>(group);
    if (first + kMaxLanes <= numel && !misalignment<kMaxLanes>(mask))
      return store_pack(mask + first, flags);
#pragma unroll
    for (int i = 0; i < kMaxLanes; ++i) {
      if (first + i < numel) mask[first + i] = flags[i];
    }
  }
};

Decider decider_for(RandomStream random, double rate) {
  return {random, static_cast<uint64_t>(std::llround(rate * 0x1p32))};
}

}  // namespace

void ops::dropout_mask(Context& ctx, RandomStream random, double rate, const View& mask) {
  for_range(ctx, ceil_div(mask.numel(), kMaxLanes),
            DrawMask{decider_for(random, rate), mask.as<uint8_t>(), mask.numel()});
}

void ops::dropout(Context& ctx, RandomStream random, const View& x, double rate, double scale,
                  const View& out, const View& mask) {
  const Decider decider = decider_for(random, rate);
  const View input = densified(ctx, x);
  dispatch<Floats>(x.dtype, [&](auto zero) {
    using T = decltype(zero);
    const DropGroup<T> body{
        decider,  {static_cast<Compute<T>>(scale)}, input.as<T>(), out.as<T>(), mask.as<uint8_t>(),
        x.numel()};
    for_range(ctx, ceil_div(x.numel(), body.kLanes), body);
  });
}

void ops::scale_kept(Context& ctx, const View& x, const OptionalView& mask, double scale,
                     const View& out) {
  if (!mask && scale == 1) return copy(ctx, x, out);
  const View kept = mask ? *mask : constant(ctx, 1, DType::kUInt8);
  dispatch<Floats>(x.dtype, [&](auto zero) {
    using T = decltype(zero);
    using A = Compute<T>;
    map_as<T, T, uint8_t>(ctx, ScaleIfKept<A>{static_cast<A>(scale)}, out, x, kept);
  });
}

}  // namespace nvgpu
