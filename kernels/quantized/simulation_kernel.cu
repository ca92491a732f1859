#include "headers/math/min_max_kernel.h"
#include "headers/math/sign_kernel.h"
#include "headers/quantized/simulation_kernel.h"
#include "kernels/device/numbers/math.cuh"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/for_range.cuh"
#include "kernels/primitives/map.cuh"

namespace nvgpu {
namespace {

constexpr int kLargestE4M3 = 448, kLargestE5M2 = 57344;

struct Snap {
  Grid grid;

  template <class A>
  __device__ static A clipped(A x, A low, A high) {
    return x < low ? low : x > high ? high : x;
  }
  template <class A>
  __device__ static A to_float8(A x, int fraction_bits, int least_exponent) {
    int exponent;
    frexp(x, &exponent);
    const A spacing = ldexp(A(1), max(exponent - 1, least_exponent) - fraction_bits);
    return rint(x / spacing) * spacing;
  }
  template <class A>
  __device__ A step_of(A x, A scale) const {
    const A steps = grid.steps,
            factor = steps * (1 / (scale <= A(1e-30) ? scale + A(1e-6) : scale));
    if (grid.clips_first) return round(factor * clipped(x, -scale, scale));
    if (grid.steps == kLargestE4M3) return to_float8(clipped(factor * x, -steps, steps), 3, -6);
    if (grid.steps == kLargestE5M2) return to_float8(clipped(factor * x, -steps, steps), 2, -14);
    return clipped(rint(factor * x), -steps - 1, steps);
  }
  template <class A>
  __device__ A operator()(A x, A scale) const {
    return grid.scales_back ? step_of(x, scale) * scale / grid.steps : step_of(x, scale);
  }
};

struct ScaleBack {
  double steps;
  template <class A>
  __device__ A operator()(A x, A scale) const {
    return x * scale / A(steps);
  }
};

template <class Op>
void map_widely(Context& ctx, const Op& op, const View& out, const View& x, const View& scales) {
  const DType dtype = compute_dtype(out.dtype);
  const View result = dtype == out.dtype ? out : ctx.scratch(dtype, out.shape);
  map<WideFloats>(ctx, op, result, converted(ctx, x, dtype), converted(ctx, scales, dtype));
  if (result.data != out.data) copy(ctx, result, out);
}

struct Average {
  double rate;
  double* numbers;  // the peak, the total and the count
  __device__ void operator()(int64_t) const {
    numbers[1] = rate * numbers[1] + numbers[0], numbers[2] = rate * numbers[2] + 1;
    numbers[0] = numbers[1] / numbers[2];
  }
};

struct Slide {
  const int64_t* step;
  int64_t length;
  double *window, *numbers;  // the peak and the last scale

  __device__ void operator()(int64_t) const {
    constexpr double kSame = 1e-6;
    double& slot = window[max(*step, int64_t{0}) % length];
    const bool loses_its_largest = fabs(slot - numbers[1]) < kSame && numbers[0] <= numbers[1];
    slot = numbers[0];
    if (!loses_its_largest) return void(numbers[0] = maximum(numbers[0], numbers[1]));
    for (int64_t i = 0; i < min(*step, length); ++i) numbers[0] = maximum(numbers[0], window[i]);
  }
};

// The peak of `x`, and then the others, as doubles.
View peak_beside(Context& ctx, const View& x, std::vector<View> others) {
  const View peak = ctx.scratch(x.dtype, {1}),
             numbers = ctx.scratch(DType::kFloat64, {static_cast<int64_t>(others.size()) + 1});
  ops::peaks(ctx, x.flatten(), peak);
  others.insert(others.begin(), peak);
  for (size_t i = 0; i < others.size(); ++i)
    copy(ctx, others[i].reshape({1}), numbers.slice(0, i, 1));
  return numbers;
}

}  // namespace

void ops::peaks(Context& ctx, const View& x, const View& out) {
  if (x.empty()) return fill(ctx, 0, out);
  const View sizes = ctx.scratch(x.dtype, x.shape);
  abs(ctx, x, sizes);
  max(ctx, sizes, out);
}

void ops::snap_to_grid(Context& ctx, const View& x, const View& scales, const Grid& grid,
                       const View& out) {
  map_widely(ctx, Snap{grid}, out, x, scales);
}

void ops::scale_back(Context& ctx, const View& x, const View& scales, double steps,
                     const View& out) {
  map_widely(ctx, ScaleBack{steps}, out, x, scales);
}

void ops::average_peaks(Context& ctx, const View& x, double rate, const MovingAverage& before,
                        const MovingAverage& after, const View& scale) {
  const View numbers = peak_beside(ctx, x, {before.total, before.count});
  for_range(ctx, 1, Average{rate, numbers.as<double>()});
  copy(ctx, numbers.select(0, 0), scale), copy(ctx, numbers.select(0, 1), after.total),
      copy(ctx, numbers.select(0, 2), after.count);
}

void ops::largest_recent_peak(Context& ctx, const View& x, const View& last_scale, const View& step,
                              const View& window, const View& scale) {
  const View numbers = peak_beside(ctx, x, {last_scale}),
             recent = converted(ctx, window, DType::kFloat64);
  for_range(ctx, 1,
            Slide{converted(ctx, step, DType::kInt64).as<int64_t>(), window.numel(),
                  recent.as<double>(), numbers.as<double>()});
  copy(ctx, recent, window), copy(ctx, numbers.select(0, 0), scale);
}

}  // namespace nvgpu
