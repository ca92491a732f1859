// A group of threads sums one part of one row. If rows are cut, a second launch adds the parts.

#include "kernels/libraries/dot_products.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/group.cuh"
#include "kernels/primitives/launch.cuh"
#include "kernels/primitives/numbers/math.cuh"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace {

// Few enough that a thread's running sum stays accurate, and that long rows fill the GPU.
constexpr int64_t kMostPacksPerThread = 32;
constexpr int kLoadsInFlight = 4;

template <class T>
struct Job {
  const T *a, *b;
  int64_t a_row, a_step, b_row, b_step;
  int64_t rows, length, parts;
  int width;
  T* out;
  int64_t out_step;
  Compute<T>* part_sums;  // in place of `out`, if there are several parts
};

template <class T, int N>
__global__ void dot_kernel(const __grid_constant__ Job<T> job) {
  const auto [group, lane] = group_place(job.width);
  const int64_t row = group / job.parts, part = group % job.parts;
  Compute<T> sum = 0;
  if (row < job.rows) {
    const T *const a = job.a + row * job.a_row, *const b = job.b + row * job.b_row;
    const int64_t packs = job.length / N, per_part = job.width * kMostPacksPerThread;
    const int64_t end = min(packs, (part + 1) * per_part);
#pragma unroll kLoadsInFlight
    for (int64_t i = part * per_part + lane; i < end; i += job.width) {
      const Pack<T, N> x = load_pack<N>(a + i * N * job.a_step);
      const Pack<T, N> y = load_pack<N>(b + i * N * job.b_step);
#pragma unroll
      for (int j = 0; j < N; ++j) sum += widen(x[j]) * widen(y[j]);
    }
    if (N > 1 && part == 0 && lane == 0) {
      for (int64_t i = packs * N; i < job.length; ++i) sum += widen(a[i]) * widen(b[i]);
    }
  }
  sum = group_reduce(sum, job.width, Plus{});
  if (lane != 0 || row >= job.rows) return;
  if (job.part_sums) {
    job.part_sums[group] = sum;
  } else {
    job.out[row * job.out_step] = convert<T>(sum);
  }
}

template <class T>
bool rows_are_packs(const View& view) {
  return view.strides[1] == 1 && misalignment<kLanesOf<T>>(view.as<T>()) == 0 &&
         (view.shape[0] == 1 || view.strides[0] % kLanesOf<T> == 0);
}

}  // namespace

void dot_products(Context& ctx, const View& a, const View& b, const View& out) {
  dispatch<Floats>(out.dtype, [&](auto zero) {
    using T = decltype(zero);
    const int64_t rows = a.shape[0], length = a.shape[1];
    const bool packed = rows_are_packs<T>(a) && rows_are_packs<T>(b);
    const int64_t packs = ceil_div(length, packed ? kLanesOf<T> : 1);
    const int width = power_of_two_covering(ceil_div(packs, kLoadsInFlight), kBlockSize);
    const int64_t parts = ceil_div(packs, width * kMostPacksPerThread);
    const View part_sums = ctx.scratch(kDType<Compute<T>>, {parts > 1 ? rows : 0, parts});
    launch(ctx, packed ? dot_kernel<T, kLanesOf<T>> : dot_kernel<T, 1>,
           {ceil_div(rows * parts, kBlockSize / width)},
           {a.as<T>(), b.as<T>(), a.strides[0], a.strides[1], b.strides[0], b.strides[1], rows,
            length, parts, width, out.as<T>(), out.strides[0], part_sums.as<Compute<T>>()});
    if (parts == 1) return;
    const View sums = ctx.scratch(part_sums.dtype, {rows, 1});
    sum_to(ctx, part_sums, sums);
    copy(ctx, sums.select(1, 0), out);
  });
}

}  // namespace nvgpu
