#pragma once

// The scan along the middle axis of a dense [outer, length, inner] view. A thread walks down a
// column, or down one part of it if there are too few columns to fill the device.

#include <algorithm>

#include "kernels/primitives/launch.cuh"
#include "kernels/primitives/numbers/math.cuh"
#include "kernels/primitives/scan.h"

namespace nvgpu::scanning {

// With fewer threads than this on a multiprocessor, reading the data twice is the smaller loss.
constexpr int kFewestBusyThreads = 512;
constexpr int kFullMultiprocessor = 2048;

// Splitting takes two more launches, which cost as much as walking a column of this length.
constexpr int kLongestUnsplitColumn = 128;
constexpr int kShortestPart = 32;

template <class T>
struct ColumnsJob {
  const T* x;
  T* out;  // null to find the totals
  // [outer, parts, inner]: the parts' totals, or their scan when `out` is set. Null for one part.
  Compute<T>* totals;
  int64_t length, inner, parts, part_length, count;
  bool reverse;
};

template <class Op, class T>
__global__ void __launch_bounds__(kBlockSize) columns_kernel(const ColumnsJob<T> job) {
  using A = Compute<T>;
  // So many loads are under way before the first is used.
  constexpr int kBatch = 4 * kPackBytes / sizeof(A);
  const int64_t thread = int64_t{blockIdx.x} * kBlockSize + threadIdx.x;
  if (thread >= job.count) return;
  const int64_t column = thread % job.inner, part = thread / job.inner % job.parts;
  const int64_t outer = thread / job.inner / job.parts, first = part * job.part_length;
  const int64_t step = job.reverse ? -job.inner : job.inner;
  int64_t offset =
      (outer * job.length + (job.reverse ? job.length - 1 - first : first)) * job.inner + column;

  A running = job.out && part > 0 ? job.totals[thread - job.inner] : Op::template identity<A>();
  for (int64_t left = min(job.part_length, job.length - first); left > 0; left -= kBatch) {
    const int size = min(left, int64_t{kBatch});
    T values[kBatch];
#pragma unroll
    for (int i = 0; i < kBatch; ++i) values[i] = i < size ? job.x[offset + i * step] : T{};
    // Within a batch first, so that rounding errors build up once per batch and not per element.
    A in_batch = Op::template identity<A>();
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      if (i >= size) break;
      in_batch = Op{}(in_batch, widen(values[i]));
      if (job.out) job.out[offset + i * step] = convert<T>(Op{}(running, in_batch));
    }
    running = Op{}(running, in_batch);
    offset += kBatch * step;
  }
  if (!job.out) job.totals[thread] = running;
}

inline int64_t length_of_parts(const Context& ctx, int64_t length, int64_t columns) {
  if (length <= kLongestUnsplitColumn || columns >= ctx.sm_count * kFewestBusyThreads) {
    return length;
  }
  const int64_t parts = ctx.sm_count * kFullMultiprocessor / columns;
  return round_up(ceil_div(length, parts), kShortestPart);
}

// `x` and `out` are either the same or apart. `op` names Op.
template <class Op, class T>
void scan_columns(Context& ctx, ScanOp op, const View& x, bool reverse, const View& out) {
  const int64_t outer = x.shape[0], length = x.shape[1], inner = x.shape[2];
  const int64_t part_length = length_of_parts(ctx, length, outer * inner);
  const int64_t parts = ceil_div(length, part_length), count = outer * parts * inner;
  ColumnsJob<T> job{x.as<T>(), nullptr, nullptr, length, inner, parts, part_length, count, reverse};
  const LaunchShape shape{ceil_div(count, kBlockSize)};
  if (parts > 1) {
    const View totals = ctx.scratch(compute_dtype(x.dtype), {outer, parts, inner});
    job.totals = totals.as<Compute<T>>();
    launch(ctx, columns_kernel<Op, T>, shape, job);
    scan(ctx, op, totals, 1, totals);
  }
  job.out = out.as<T>();
  launch(ctx, columns_kernel<Op, T>, shape, job);
}

}  // namespace nvgpu::scanning
