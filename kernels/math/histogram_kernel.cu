#include <algorithm>
#include <cmath>

#include "headers/math/histogram_kernel.h"
#include "headers/math/min_max_kernel.h"
#include "kernels/device/atomics.cuh"
#include "kernels/math/working_dtype.h"
#include "kernels/primitives/map.cuh"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace {

struct Range {
  double low, high;
};

// Waits for the device. `x` is 1-d and not empty.
Range range_of(Context& ctx, const View& x) {
  const View ends = ctx.scratch(x.dtype, {2});
  ops::min(ctx, x, ends.slice(0, 0, 1));
  ops::max(ctx, x, ends.slice(0, 1, 1));
  return ctx.download(converted(ctx, ends, DType::kFloat64).as<Range>());
}

// The steps are those of Paddle's CPU kernel, so that a value on an edge gets the same bin.
template <class A>
struct EqualBins {
  A low, high;
  int64_t bins;

  __device__ int64_t operator()(A x) const {
    if (!(x >= low && x <= high)) return -1;
    if (low == high) return bins / 2;  // too large for a margin of 1 to show
    const A above = x - low, width = high - low, scaled = above * bins;
    return min(static_cast<int64_t>(isinf(scaled) ? above / width * bins : scaled / width),
               bins - 1);
  }
};

struct Density {
  static constexpr int kLanes = 1;
  double bin_width;
  __device__ double operator()(double amount, double total) const {
    return amount / (total * bin_width);
  }
};

// Up to so many bins, a block counts in shared memory, where contention costs far less.
constexpr int kMaxSharedBins = 4096;

// Enough to fill a multiprocessor; more would only add their own bins to the totals.
constexpr int kBlocksPerMultiprocessor = 8;

// Skips negative bins. Without weights, a block counts in 32 bits.
template <class Total, class Partial, class T, class BinOf>
__global__ void __launch_bounds__(kBlockSize)
    tally_kernel(const T* values, BinOf bin_of, const double* weights, int64_t size, Total* totals,
                 int64_t bin_count) {
  __shared__ Partial partials[kMaxSharedBins];
  const int shared_bins = bin_count <= kMaxSharedBins ? bin_count : 0;
  for (int bin = threadIdx.x; bin < shared_bins; bin += kBlockSize) partials[bin] = 0;
  __syncthreads();
  const int64_t threads = int64_t{gridDim.x} * kBlockSize;
  for (int64_t i = int64_t{blockIdx.x} * kBlockSize + threadIdx.x; i < size; i += threads) {
    const int64_t bin = bin_of(values[i]);
    if (bin < 0) continue;
    const Partial amount = std::is_integral_v<Partial> ? 1 : weights[i];
    shared_bins ? atomic_add(partials + bin, amount) : atomic_add(totals + bin, amount);
  }
  __syncthreads();
  for (int bin = threadIdx.x; bin < shared_bins; bin += kBlockSize) {
    if (partials[bin] != 0) atomic_add(totals + bin, partials[bin]);
  }
}

// Gives int64 counts, or the weights' sums in double. bin_of(T) must be below `bin_count`.
template <class T, class BinOf>
View tally(Context& ctx, const View& x, BinOf bin_of, const OptionalView& weights,
           int64_t bin_count) {
  const int64_t size = x.numel();
  require(!weights || weights->numel() == size, "there are ", size, " values but ",
          weights ? weights->numel() : 0, " weights");
  const View totals = ctx.scratch(weights ? DType::kFloat64 : DType::kInt64, {bin_count});
  fill(ctx, 0, totals);
  const View values = densified(ctx, converted(ctx, x, kDType<T>));
  // The second term keeps a block's counts within 32 bits.
  const int64_t most_blocks = ctx.sm_count * kBlocksPerMultiprocessor + size / INT32_MAX;
  const LaunchShape shape{std::min(ceil_div(size, kBlockSize), most_blocks)};
  if (weights) {
    const View amounts = densified(ctx, converted(ctx, *weights, DType::kFloat64));
    launch(ctx, tally_kernel<double, double, T, BinOf>, shape, values.as<T>(), bin_of,
           amounts.as<double>(), size, totals.as<double>(), bin_count);
  } else {
    launch(ctx, tally_kernel<int64_t, int32_t, T, BinOf>, shape, values.as<T>(), bin_of, nullptr,
           size, totals.as<int64_t>(), bin_count);
  }
  return totals;
}

}  // namespace

void ops::bincount(Context& ctx, const View& x, const OptionalView& weights, int64_t min_length,
                   const LateOutput& out) {
  require(min_length >= 0, "minlength must not be negative, but is ", min_length);
  const View values = converted(ctx, x, DType::kInt64);
  const auto [least, greatest] = integer_range(ctx, values);
  require(least >= 0 && greatest < INT64_MAX, "cannot count values from ", least, " to ", greatest);
  // Before any scratch memory, since this refuses a length whose bytes would overflow.
  const View counts = out.allocate({std::max(min_length, x.empty() ? 0 : greatest + 1)});
  copy(ctx, tally<int64_t>(ctx, values, Identity{}, weights, counts.numel()), counts);
}

void ops::histogram(Context& ctx, const View& x, const OptionalView& weights, double low,
                    double high, bool density, const View& out) {
  if (x.empty()) return fill(ctx, 0, out);
  const View values = reshaped(ctx, widened(ctx, x), {x.numel()});
  Range range = low == high ? range_of(ctx, values) : Range{low, high};
  if (range.low == range.high) range = {range.low - 1, range.high + 1};
  const double width = range.high - range.low;

  View amounts;
  dispatch<WideFloats>(values.dtype, [&](auto zero) {
    using A = decltype(zero);
    require(width >= 0 && std::isfinite(A(width)), "cannot divide the range from ", range.low,
            " to ", range.high, " into bins");
    const EqualBins<A> bins{A(range.low), A(range.high), out.numel()};
    amounts = tally<A>(ctx, values, bins, weights, out.numel());
  });
  if (density) {
    amounts = converted(ctx, amounts, DType::kFloat64);
    const View total = ctx.scratch(DType::kFloat64, {1});
    sum_to(ctx, amounts, total);
    map_as<double, double, double>(ctx, Density{width / out.numel()}, amounts, amounts, total);
  }
  copy(ctx, amounts, out);
}

}  // namespace nvgpu
