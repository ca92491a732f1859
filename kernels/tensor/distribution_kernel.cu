#include <algorithm>

#include "headers/nn/softmax_kernel.h"
#include "headers/tensor/distribution_kernel.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/faults.cuh"
#include "kernels/primitives/for_each.cuh"
#include "kernels/primitives/random.cuh"

namespace nvgpu {
namespace {

// A sampler is called with an element's own random sequence and with its parameters.
template <class Sampler>
struct Sample {
  static constexpr int kLanes = 1;
  RandomStream random;
  Sampler sampler;

  template <class A, class... Parameters>
  __device__ void operator()(A& out, int64_t position, Parameters... parameters) const {
    RandomSequence sequence(random, position);
    out = sampler(sequence, parameters...);
  }
};

template <class T, class Sampler, class... Views>
void sample_as(Context& ctx, RandomStream random, const Sampler& sampler, const View& out,
               const Views&... parameters) {
  for_each(ctx, Sample<Sampler>{random, sampler}, write<T>(out), flat_position(out.shape),
           read<T>(parameters)...);
}

// For samplers whose tests compare large terms that nearly cancel.
template <class Sampler, class... Views>
View sampled_in_double(Context& ctx, RandomStream random, const Sampler& sampler, const Dims& shape,
                       const Views&... parameters) {
  const View samples = ctx.scratch(DType::kFloat64, shape);
  sample_as<double>(ctx, random, sampler, samples, converted(ctx, parameters, DType::kFloat64)...);
  return samples;
}

struct Bernoulli {
  ValueCheck check;

  template <class A>
  __device__ A operator()(RandomSequence& random, A probability) const {
    if (!check(probability >= 0 && probability <= 1, probability)) return 0;
    return random.uniform<A>() < probability;
  }
};

// Both counting distributions use Hörmann's transformed rejection (PTRS and BTRS, 1993), whose
// constants were fitted for means from here on. Smaller ones are drawn by counting events.
constexpr double kSmallestMeanForRejection = 10;

struct TransformedRejection {
  double a, b, centre;  // of the curve that turns a uniform number into a proposal
  double height;        // of the hat
  double squeeze;       // the share of it that always lies under the distribution

  template <class LogProbability>
  __device__ double draw(RandomSequence& random, double most,
                         LogProbability log_probability) const {
    constexpr double kSqueezeMargin = 0.07;
    for (;;) {
      const RandomWords<double> words = random.words<double>();
      const double u = open_unit_interval(words[0]) - 0.5, v = open_unit_interval(words[1]);
      const double margin = 0.5 - fabs(u), k = floor((2 * a / margin + b) * u + centre);
      if (margin >= kSqueezeMargin && v <= squeeze) return k;
      if (k < 0 || k > most) continue;
      if (log(v * height / (a / (margin * margin) + b)) <= log_probability(k)) return k;
    }
  }
};

// Out of line, since each copy is some hundred instructions.
__device__ __attribute__((noinline)) double log_factorial(double k) { return lgamma(k + 1); }

struct Poisson {
  ValueCheck check;

  __device__ double operator()(RandomSequence& random, double rate) const {
    if (!check(rate >= 0, rate)) return 0;
    if (rate == infinity<double>()) return rate;
    if (rate < kSmallestMeanForRejection) {
      const double limit = exp(-rate);
      double events = 0, product = 1;
      while ((product *= random.uniform<double>()) > limit) ++events;
      return events;
    }
    const double b = 0.931 + 2.53 * sqrt(rate);
    const TransformedRejection method{-0.059 + 0.02483 * b, b, rate + 0.43,
                                      1.1239 + 1.1328 / (b - 3.4), 0.9277 - 3.6224 / (b - 2)};
    return method.draw(random, infinity<double>(),
                       [&](double k) { return k * log(rate) - rate - log_factorial(k); });
  }
};

// As on the CPU, a probability outside [0, 1] counts as the nearer end.
struct Binomial {
  ValueCheck check;

  __device__ double operator()(RandomSequence& random, double count, double probability) const {
    count = floor(count);
    if (!check(count < infinity<double>(), count)) return 0;
    if (!check(probability == probability, probability)) return 0;
    if (count <= 0 || probability <= 0) return 0;
    if (probability >= 1) return count;
    const double rarer = rare_outcomes(random, count, min(probability, 1 - probability));
    return probability <= 0.5 ? rarer : count - rarer;
  }

  __device__ static double rare_outcomes(RandomSequence& random, double n, double p) {
    if (n * p < kSmallestMeanForRejection) {
      // The number of trials up to each success is geometric.
      double successes = 0, trials = 0;
      while ((trials += ceil(log(random.uniform<double>()) / log1p(-p))) <= n) ++successes;
      return successes;
    }
    const double deviation = sqrt(n * p * (1 - p)), b = 1.15 + 2.53 * deviation;
    const double mode = floor((n + 1) * p), at_mode = log_factorial(mode) + log_factorial(n - mode);
    const TransformedRejection method{-0.0873 + 0.0248 * b + 0.01 * p, b, n * p + 0.5,
                                      (2.83 + 5.1 / b) * deviation, 0.92 - 4.2 / b};
    return method.draw(random, n, [&](double k) {
      return at_mode - log_factorial(k) - log_factorial(n - k) + (k - mode) * log(p / (1 - p));
    });
  }
};

// The logarithm of a gamma variate, which for a small shape would itself underflow. The method is
// Marsaglia and Tsang's (2000), which reaches a shape below 1 from the one above it.
struct LogGamma {
  ValueCheck check;

  __device__ double operator()(RandomSequence& random, double shape) const {
    if (!check(shape >= 0, shape)) return 0;
    if (shape == infinity<double>()) return shape;
    const double shrinkage = shape < 1 ? log(random.uniform<double>()) / shape : 0;
    const double d = (shape < 1 ? shape + 1 : shape) - 1.0 / 3, c = rsqrt(d) / 3;
    for (;;) {
      const double z = random.normal<double>(), root = 1 + c * z, v = root * root * root;
      if (v > 0 && log(random.uniform<double>()) < z * z / 2 + d * (1 - v + log(v))) {
        return log(d * v) + shrinkage;
      }
    }
  }
};

struct Gamma {
  LogGamma log_gamma;
  double smallest;

  __device__ double operator()(RandomSequence& random, double shape) const {
    return maximum(exp(log_gamma(random, shape)), smallest);
  }
};

// Rejection from whichever proposal suits the interval (Robert, 1995), so that about half or more
// are accepted however narrow it is or far out it lies.
template <class A>
struct TruncatedGaussian {
  A mean, deviation, low, high;

  __device__ A operator()(RandomSequence& random) const {
    const A a = (low - mean) / deviation, b = (high - mean) / deviation;
    const bool mirrored = b < 0;
    const A z = standard(random, mirrored ? -b : a, mirrored ? -a : b);
    return minimum(maximum(mean + deviation * (mirrored ? -z : z), low), high);
  }

  // A standard normal value in [a, b], where b is not negative.
  __device__ static A standard(RandomSequence& random, A a, A b) {
    constexpr A kWidestForUniform = 2.5066;  // sqrt(2 pi), where both proposals do equally well
    if (a == infinity<A>()) return a;
    for (;;) {
      const RandomWords<A> words = random.words<A>();
      const A u = unit_interval(words[0]), log_v = log(open_unit_interval(words[1]));
      if (a > 0) {  // a tail, so an exponential that is cut off at b
        const A lead = 2 / (a + sqrt(a * a + 4)), rate = a + lead;
        const A excess = -log1p(u * expm1(-rate * (b - a))) / rate;
        if (-2 * log_v >= (excess - lead) * (excess - lead)) return a + excess;
      } else if (b - a < kWidestForUniform) {
        const A z = a + u * (b - a);
        if (-2 * log_v >= z * z) return z;
      } else {
        const A z = normal_pair(words[1], words[0])[0];
        if (z >= a && z <= b) return z;
      }
    }
  }
};

double smallest_normal(DType dtype) {
  if (dtype == DType::kFloat16) return 0x1p-14;
  return dtype == DType::kFloat64 ? std::numeric_limits<double>::min()
                                  : std::numeric_limits<float>::min();
}

}  // namespace

void ops::bernoulli(Context& ctx, RandomStream random, const View& probability, const View& out) {
  // The kind of error is that of Paddle's CPU kernel.
  const ValueCheck check(ctx, "a probability must be within [0, 1], but is",
                         ErrorKind::kOutOfRange);
  dispatch<Floats>(out.dtype, [&](auto zero) {
    sample_as<decltype(zero)>(ctx, random, Bernoulli{check}, out, probability);
  });
}

void ops::poisson(Context& ctx, RandomStream random, const View& rate, const View& out) {
  const ValueCheck check(ctx, "a rate must be 0 or more, but is");
  copy(ctx, sampled_in_double(ctx, random, Poisson{check}, out.shape, rate), out);
}

void ops::binomial(Context& ctx, RandomStream random, const View& count, const View& probability,
                   const View& out) {
  const ValueCheck check(ctx, "a count must be finite and a probability a number, but one is");
  copy(ctx, sampled_in_double(ctx, random, Binomial{check}, out.shape, count, probability), out);
}

void ops::standard_gamma(Context& ctx, RandomStream random, const View& shape, const View& out) {
  const ValueCheck check(ctx, "a shape parameter must be 0 or more, but is");
  const Gamma gamma{{check}, smallest_normal(out.dtype)};
  copy(ctx, sampled_in_double(ctx, random, gamma, out.shape, shape), out);
}

void ops::dirichlet(Context& ctx, RandomStream random, const View& concentration, const View& out) {
  const ValueCheck check(ctx, "a concentration must be 0 or more, but is");
  const View shares = sampled_in_double(ctx, random, LogGamma{check}, out.shape, concentration);
  softmax(ctx, shares, out.rank() - 1, shares);
  copy(ctx, shares, out);
}

void ops::truncated_gaussian(Context& ctx, RandomStream random, double mean, double deviation,
                             double low, double high, const View& out) {
  require(std::isfinite(mean) && std::isfinite(deviation) && deviation >= 0 && low <= high,
          "no normal distribution has mean ", mean, ", deviation ", deviation, " and bounds ", low,
          " and ", high);
  if (deviation == 0 || low == high) return fill(ctx, std::clamp(mean, low, high), out);
  dispatch<Floats>(out.dtype, [&](auto zero) {
    using T = decltype(zero);
    using A = Compute<T>;
    sample_as<T>(ctx, random, TruncatedGaussian<A>{A(mean), A(deviation), A(low), A(high)}, out);
  });
}

}  // namespace nvgpu
