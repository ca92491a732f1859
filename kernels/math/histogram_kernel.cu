#include <algorithm>
#include <cmath>

#include "headers/math/histogram_kernel.h"
#include "kernels/primitives/atomics.cuh"
#include "kernels/primitives/binary_search.cuh"
#include "kernels/primitives/map.cuh"
#include "kernels/primitives/reduce.cuh"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace {

struct Search {
  static constexpr int kLanes = 1;
  int64_t length;
  bool right;

  template <class A>
  __device__ void operator()(int64_t& out, A value, const A* row) const {
    const auto precedes = [](A a, A b) { return a < b || (is_nan(b) && !is_nan(a)); };
    out = count_leading(length, [&](int64_t i) {
      return right ? !precedes(value, row[i]) : precedes(row[i], value);
    });
  }
};

// float, double or int64: the cheapest in which the two compare as they should.
DType compared_as(DType a, DType b) {
  if (!is_floating(a) && !is_floating(b)) return DType::kInt64;
  return compute_dtype(a) == compute_dtype(b) ? compute_dtype(a) : DType::kFloat64;
}

struct Range {
  double low, high;
};

// A Range is stored as one complex number.
struct FindRange {
  using State = Range;
  __device__ State identity() const { return {highest<double>(), lowest<double>()}; }
  __device__ State load(double x, int64_t) const { return {x, x}; }
  __device__ State combine(State a, State b) const {
    return {minimum(a.low, b.low), maximum(a.high, b.high)};
  }
  __device__ complex128 finish(State range, int64_t) const { return {range.low, range.high}; }
};

// Waits for the device. `x` is 1-d and not empty.
Range range_of(Context& ctx, const View& x) {
  const View range = ctx.scratch(DType::kComplex128, {1});
  reduce_as<complex128, double>(ctx, FindRange{}, range, converted(ctx, x, DType::kFloat64));
  return ctx.download(range.as<Range>());
}

// The steps are those of Paddle's CPU kernel, so that a value on an edge gets the same bin.
struct BinOf {
  static constexpr int kLanes = 1;
  double low, high;
  int64_t bins;

  template <class A>
  __device__ int64_t operator()(A x) const {
    if (!(x >= A(low) && x <= A(high))) return -1;
    if (A(low) == A(high)) return bins / 2;  // too large for a margin of 1 to show
    const A above = x - A(low), width = A(high) - A(low), scaled = above * bins;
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
constexpr int kBlocksPerMultiprocessor = 4;

// Skips negative bins. Without weights, a block counts in 32 bits.
template <class Total, class Partial>
__global__ void __launch_bounds__(kBlockSize)
    tally_kernel(const int64_t* bins, const double* weights, int64_t size, Total* totals,
                 int64_t bin_count) {
  __shared__ Partial partials[kMaxSharedBins];
  const int shared_bins = bin_count <= kMaxSharedBins ? bin_count : 0;
  for (int bin = threadIdx.x; bin < shared_bins; bin += kBlockSize) partials[bin] = 0;
  __syncthreads();
  const int64_t threads = int64_t{gridDim.x} * kBlockSize;
  for (int64_t i = int64_t{blockIdx.x} * kBlockSize + threadIdx.x; i < size; i += threads) {
    const int64_t bin = bins[i];
    if (bin < 0) continue;
    const Partial amount = std::is_integral_v<Partial> ? 1 : weights[i];
    shared_bins ? atomic_add(partials + bin, amount) : atomic_add(totals + bin, amount);
  }
  __syncthreads();
  for (int bin = threadIdx.x; bin < shared_bins; bin += kBlockSize) {
    if (partials[bin] != 0) atomic_add(totals + bin, partials[bin]);
  }
}

// `bins` are int64 and below `bin_count`. Gives int64 counts, or the weights' sums in double.
View tally(Context& ctx, const View& bins, const OptionalView& weights, int64_t bin_count) {
  require(!weights || weights->numel() == bins.numel(), "there are ", bins.numel(), " values but ",
          weights ? weights->numel() : 0, " weights");
  const View totals = ctx.scratch(weights ? DType::kFloat64 : DType::kInt64, {bin_count});
  fill(ctx, 0, totals);
  const int64_t size = bins.numel();
  const int64_t* const data = densified(ctx, bins).as<int64_t>();
  const int64_t most_blocks = ctx.sm_count * kBlocksPerMultiprocessor + size / INT32_MAX;
  const LaunchShape shape{std::min(ceil_div(size, kBlockSize), most_blocks)};
  if (weights) {
    const View amounts = densified(ctx, converted(ctx, *weights, DType::kFloat64));
    launch(ctx, tally_kernel<double, double>, shape, data, amounts.as<double>(), size,
           totals.as<double>(), bin_count);
  } else {
    launch(ctx, tally_kernel<int64_t, int32_t>, shape, data, nullptr, size, totals.as<int64_t>(),
           bin_count);
  }
  return totals;
}

}  // namespace

void ops::searchsorted(Context& ctx, const View& sequence, const View& values, bool right,
                       const View& out) {
  const int axis = sequence.rank() - 1;
  require(axis == 0 || (axis > 0 && values.rank() == axis + 1 &&
                        values.shape.range(0, axis) == sequence.shape.range(0, axis)),
          "a sequence of shape ", sequence.shape, " does not fit values of shape ", values.shape);
  if (sequence.empty()) return fill(ctx, 0, out);
  const DType dtype = compared_as(sequence.dtype, values.dtype);
  const View rows = densified(ctx, converted(ctx, sequence, dtype));
  const View row_starts = axis == 0 ? rows.select(0, 0) : rows.slice(axis, 0, 1);
  const View counts = out.dtype == DType::kInt64 ? out : ctx.scratch(DType::kInt64, out.shape);
  dispatch<Types<float, double, int64_t>>(dtype, [&](auto zero) {
    using T = decltype(zero);
    for_each(ctx, Search{sequence.shape[axis], right}, write<int64_t>(counts),
             read<T>(converted(ctx, values, dtype)), address<T>(row_starts));
  });
  copy(ctx, counts, out);
}

void ops::bincount(Context& ctx, const View& x, const OptionalView& weights, int64_t min_length,
                   const LateOutput& out) {
  require(min_length >= 0, "minlength must not be negative, but is ", min_length);
  int64_t length = min_length;
  if (!x.empty()) {
    const auto [low, high] = range_of(ctx, x);
    constexpr double kFirstInexact = 0x1p53;
    require(low >= 0 && high < kFirstInexact, "cannot count values from ", low, " to ", high);
    length = std::max(length, static_cast<int64_t>(high) + 1);
  }
  copy(ctx, tally(ctx, converted(ctx, x, DType::kInt64), weights, length), out.allocate({length}));
}

void ops::histogram(Context& ctx, const View& x, const OptionalView& weights, double low,
                    double high, bool density, const View& out) {
  if (x.empty()) return fill(ctx, 0, out);
  const DType dtype = is_floating(x.dtype) ? compute_dtype(x.dtype) : DType::kFloat64;
  const View values = reshaped(ctx, converted(ctx, x, dtype), {x.numel()});
  Range range = low == high ? range_of(ctx, values) : Range{low, high};
  if (range.low == range.high) range = {range.low - 1, range.high + 1};
  const double width = range.high - range.low;
  require(width >= 0 && std::isfinite(dtype == DType::kFloat32 ? static_cast<float>(width) : width),
          "cannot divide the range from ", range.low, " to ", range.high, " into bins");

  const View bins = ctx.scratch(DType::kInt64, values.shape);
  map_to<int64_t, Types<float, double>>(ctx, BinOf{range.low, range.high, out.numel()}, bins,
                                        values);
  View amounts = tally(ctx, bins, weights, out.numel());
  if (density) {
    amounts = converted(ctx, amounts, DType::kFloat64);
    const View total = ctx.scratch(DType::kFloat64, {1});
    sum_to(ctx, amounts, total);
    map_as<double, double, double>(ctx, Density{width / out.numel()}, amounts, amounts, total);
  }
  copy(ctx, amounts, out);
}

}  // namespace nvgpu
