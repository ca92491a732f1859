#include <algorithm>

#include "headers/tensor/random_kernel.h"
#include "kernels/device/numbers/math.cuh"
#include "kernels/primitives/for_range.cuh"
#include "kernels/primitives/random.cuh"

namespace nvgpu {
namespace {

// A distribution turns a block of random words into as many values of its type.
template <class A>
using Values = Pack<A, kRandomsPerBlock<A>>;

template <class T, class Distribution>
struct FillFromBlock {
  using A = typename Distribution::Value;
  static constexpr int kCount = kRandomsPerBlock<A>;
  RandomStream random;
  Distribution distribution;
  T* out;
  int64_t numel;

  __device__ void operator()(int64_t block) const {
    const Values<A> values = distribution(random_words<A>(random, block));
    Pack<T, kCount> rounded;
    for (int i = 0; i < kCount; ++i) rounded[i] = convert<T>(values[i]);
    const int64_t first = block * kCount;
    if (first + kCount <= numel && misalignment<kCount>(out) == 0) {
      return store_pack(out + first, rounded);
    }
    for (int i = 0; i < kCount; ++i) {
      if (first + i < numel) out[first + i] = rounded[i];
    }
  }
};

// describe(T{}) gives the distribution for elements of type T.
template <class Set, class Describe>
void fill_randomly(Context& ctx, RandomStream random, const View& out, Describe describe) {
  const int64_t numel = out.numel() * (is_complex(out.dtype) ? 2 : 1);
  dispatch<Set>(real_dtype(out.dtype), [&](auto zero) {
    using T = decltype(zero);
    using Fill = FillFromBlock<T, decltype(describe(zero))>;
    for_range(ctx, ceil_div(numel, Fill::kCount), Fill{random, describe(zero), out.as<T>(), numel});
  });
}

template <class T>
struct Uniform {
  using Value = Compute<T>;
  Value low, high;
  Value floor, ceiling;  // just far enough inside that rounding to T leaves them in [low, high)

  Uniform(Value from, Value to) : low(std::min(from, to)), high(std::max(from, to)) {
    const auto rounded = [](Value value) { return widen(convert<T>(value)); };
    Value gap = high - std::nextafter(high, low);
    while (gap < high - low && rounded(high - gap) >= high) gap *= 2;
    ceiling = std::max(high - gap, low);

    floor = low;
    for (gap = std::nextafter(low, high) - low; floor < ceiling && rounded(floor) < low; gap *= 2) {
      floor = low + gap;
    }
  }

  __device__ Values<Value> operator()(RandomWords<Value> words) const {
    Values<Value> values;
    for (int i = 0; i < kRandomsPerBlock<Value>; ++i) {
      const Value share = unit_interval(words[i]);
      // Not low + share * (high - low), since that difference can overflow.
      values[i] = minimum(maximum((1 - share) * low + share * high, floor), ceiling);
    }
    return values;
  }
};

template <class A>
struct Gaussian {
  using Value = A;
  A mean, deviation;

  __device__ Values<A> operator()(RandomWords<A> words) const {
    Values<A> values;
    for (int i = 0; i < kRandomsPerBlock<A>; i += 2) {
      const Pack<A, 2> pair = normal_pair(words[i], words[i + 1]);
      values[i] = mean + deviation * pair[0];
      values[i + 1] = mean + deviation * pair[1];
    }
    return values;
  }
};

template <class A>
struct Exponential {
  using Value = A;
  A rate;

  __device__ Values<A> operator()(RandomWords<A> words) const {
    Values<A> values;
    for (int i = 0; i < kRandomsPerBlock<A>; ++i) {
      values[i] = -log(open_unit_interval(words[i])) / rate;
    }
    return values;
  }
};

struct WholeNumbers {
  using Value = int64_t;
  uint64_t low, count;

  // Each value's probability is within 2^-64 of 1 / count.
  __device__ Values<Value> operator()(RandomWords<Value> words) const {
    return {{static_cast<Value>(low + __umul64hi(words[0], count)),
             static_cast<Value>(low + __umul64hi(words[1], count))}};
  }
};

}  // namespace

void ops::uniform(Context& ctx, RandomStream random, double low, double high, const View& out) {
  fill_randomly<Floats>(ctx, random, out,
                        [&](auto zero) { return Uniform<decltype(zero)>(low, high); });
}

void ops::gaussian(Context& ctx, RandomStream random, double mean, double deviation,
                   const View& out) {
  if (is_complex(out.dtype)) deviation *= M_SQRT1_2;
  fill_randomly<Floats>(ctx, random, out, [&](auto zero) {
    using A = Compute<decltype(zero)>;
    return Gaussian<A>{static_cast<A>(mean), static_cast<A>(deviation)};
  });
}

void ops::exponential(Context& ctx, RandomStream random, double rate, const View& out) {
  require(rate > 0, "the rate must be positive, and is ", rate);
  fill_randomly<Floats>(ctx, random, out, [&](auto zero) {
    using A = Compute<decltype(zero)>;
    return Exponential<A>{static_cast<A>(rate)};
  });
}

void ops::randint(Context& ctx, RandomStream random, int64_t low, int64_t high, const View& out) {
  require(low < high, "the range from ", low, " to ", high, " is empty");
  const uint64_t first = low, count = high - first;
  fill_randomly<Join<Floats, Indices>>(ctx, random, out,
                                       [&](auto) { return WholeNumbers{first, count}; });
}

}  // namespace nvgpu
