// One-sided Jacobi: each rotation makes two columns orthogonal, and sweeps over all pairs make them
// all so. A block takes a matrix, and its groups of lanes rotate disjoint pairs side by side.

#include "kernels/device/group.cuh"
#include "kernels/linalg/small_matrices/stack.cuh"
#include "kernels/primitives/launch.cuh"

namespace nvgpu::small_matrices {
namespace {

// Jacobi converges quadratically, in about ten.
constexpr int kMostSweeps = 60;
// With fewer, a lane spends more on shuffles and the angle than on its elements.
constexpr int kRowsPerLane = 8;
// A cosine of up to this many epsilons is rounding error, which another sweep would not remove.
constexpr int kNoiseInEpsilons = 8;

struct JacobiPlan {
  int measured_rows;  // the matrix's own; those below start as the identity, and are only rotated
  int rows, columns;
  int width;           // lanes that share a pair of columns
  int shared_leading;  // the distance between columns in shared memory, or 0 if they do not fit
};

// The inner products of two columns.
template <class T>
struct Gram {
  Real<T> xx, yy;
  T xy;
  __device__ Gram operator+(const Gram& b) const { return {xx + b.xx, yy + b.yy, xy + b.xy}; }
};

// Returns whether the rotation calls for another sweep. All lanes of a warp call this together, and
// those without a pair pass `active` as false.
template <class T>
__device__ bool rotate_if_oblique(const JacobiPlan& plan, bool active, T* x, T* y) {
  using R = Real<T>;
  constexpr R kEpsilon = std::numeric_limits<R>::epsilon();
  constexpr R kNegligible = std::numeric_limits<R>::min() / kEpsilon;
  const int lane = threadIdx.x & (plan.width - 1);
  Gram<T> gram{0, 0, T(0)};
  for (int i = lane; active && i < plan.measured_rows; i += plan.width) {
    gram = gram + Gram<T>{squared_size(x[i]), squared_size(y[i]), conjugate(x[i]) * y[i]};
  }
  gram = warp_reduce(gram, plan.width, Plus{});
  const R overlap = abs(gram.xy);
  if (min(gram.xx, gram.yy) < kNegligible) return false;
  if (!(overlap > kEpsilon * sqrt(gram.xx) * sqrt(gram.yy))) return false;

  const R cotangent = (gram.yy - gram.xx) / (2 * overlap);  // of twice the angle
  const R tangent = copysign(1 / (fabs(cotangent) + hypot(R(1), cotangent)), cotangent);
  const R secant = sqrt(1 + tangent * tangent);
  const T sine = gram.xy * (tangent / (secant * overlap));
  // Working with 1 - cosine keeps the many small rotations from changing the lengths.
  const R versine = tangent * tangent / (secant * (1 + secant));
  for (int i = lane; i < plan.rows; i += plan.width) {
    const T old_x = x[i], old_y = y[i];
    x[i] = old_x - (conjugate(sine) * old_y + old_x * versine);
    y[i] = old_y + (sine * old_x - old_y * versine);
  }
  return overlap > kNoiseInEpsilons * kEpsilon * sqrt(gram.xx) * sqrt(gram.yy);
}

template <class T>
__global__ void __launch_bounds__(kMostThreads)
    jacobi_kernel(JacobiPlan plan, T* stack, Real<T>* lengths) {
  __shared__ int last_busy_sweep;
  const int size = plan.rows * plan.columns;
  T* const home = stack + int64_t{blockIdx.x} * size;
  T* const a = plan.shared_leading ? dynamic_shared<T>() : home;
  const int leading = plan.shared_leading ? plan.shared_leading : plan.rows;
  const auto staged = [&](int i) -> T& { return a[i / plan.rows * leading + i % plan.rows]; };
  for (int i = threadIdx.x; i < size; i += blockDim.x) {
    const int extra_row = i % plan.rows - plan.measured_rows;
    staged(i) = extra_row < 0 ? home[i] : T(extra_row == i / plan.rows);
  }
  if (threadIdx.x == 0) last_busy_sweep = -1;
  __syncthreads();

  // A round-robin tournament: one seat is fixed, and the others move round it. With an odd number
  // of columns the fixed seat is empty.
  const int moving = (plan.columns - 1) | 1, pairs = (moving + 1) / 2;
  const int group = threadIdx.x / plan.width, groups = blockDim.x / plan.width;
  for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
    bool busy = false;
    for (int round = 0; round < moving; ++round) {
      for (int pair = group; pair - group < pairs; pair += groups) {
        const int p = round + pair < moving ? round + pair : round + pair - moving;
        const int q = pair == 0 ? moving : round - pair + (round < pair ? moving : 0);
        busy |= rotate_if_oblique(plan, pair < pairs && q < plan.columns, a + p * leading,
                                  a + q * leading);
      }
      __syncthreads();
    }
    if (busy) atomicMax(&last_busy_sweep, sweep);
    __syncthreads();
    if (last_busy_sweep < sweep) break;
  }

  for (int j = group; j - group < plan.columns; j += groups) {
    Real<T> squares = 0;
    for (int i = threadIdx.x % plan.width; j < plan.columns && i < plan.measured_rows;
         i += plan.width) {
      squares += squared_size(a[j * leading + i]);
    }
    squares = warp_reduce(squares, plan.width, Plus{});
    if (j < plan.columns && threadIdx.x % plan.width == 0) {
      lengths[int64_t{blockIdx.x} * plan.columns + j] = sqrt(squares);
    }
  }
  for (int i = threadIdx.x; a != home && i < size; i += blockDim.x) home[i] = staged(i);
}

}  // namespace

void orthogonalize_columns(Context& ctx, const View& a, int64_t rows, const View& lengths) {
  require(a.shape[1] * a.shape[2] <= INT32_MAX / 2, "shape ", a.shape, " is too large for a block");
  JacobiPlan plan{static_cast<int>(rows), static_cast<int>(a.shape[1]),
                  static_cast<int>(a.shape[2]),
                  power_of_two_covering(ceil_div(rows, kRowsPerLane), kWarpSize), 0};
  // An odd multiple of the width puts neighbouring groups on different banks.
  const int64_t leading = (ceil_div(plan.rows, plan.width) | 1) * plan.width;
  const size_t bytes = leading * plan.columns * size_of(a.dtype);
  const bool fits = bytes + kPackBytes <= kMaxSharedBytes;  // beside last_busy_sweep, padded
  if (fits) plan.shared_leading = leading;
  const int threads = block_size_for(ceil_div(plan.columns, 2) * plan.width);
  dispatch<Factorable>(a.dtype, [&](auto zero) {
    using T = decltype(zero);
    launch(ctx, jacobi_kernel<T>, {a.shape[0], threads, fits ? bytes : 0}, plan, a.as<T>(),
           lengths.as<Real<T>>());
  });
}

}  // namespace nvgpu::small_matrices
