#pragma once

// The scan along the middle axis of dense [outer, length, inner] tensors. A thread walks down a
// column, or down one part of it if there are too few columns to fill the device.

#include "kernels/device/scan_job.cuh"
#include "kernels/device/sizes.h"

namespace nvgpu::scanning {

struct ColumnsPlan {
  int64_t inner, parts, part_length, threads;
};

// `totals` is [outer, parts, inner], or null for one part. Without job.out the kernel writes the
// parts' totals there, and with it the kernel starts from their scan.
template <class J>
__global__ void __launch_bounds__(kBlockSize)
    columns_kernel(const J job, const ColumnsPlan plan, typename J::State* totals) {
  using State = typename J::State;
  using In = typename J::In;
  // So many loads are under way before the first is used.
  constexpr int kBatch = ceil_div(4 * kPackBytes, sizeof(State));
  const int64_t thread = int64_t{blockIdx.x} * kBlockSize + threadIdx.x;
  if (thread >= plan.threads) return;
  const int64_t column = thread % plan.inner, part = thread / plan.inner % plan.parts;
  const int64_t outer = thread / plan.inner / plan.parts, first = part * plan.part_length;
  const int64_t step = job.reverse ? -plan.inner : plan.inner;
  const int64_t end = min(first + plan.part_length, job.length);
  int64_t offset =
      (outer * job.length + (job.reverse ? job.length - 1 - first : first)) * plan.inner + column;

  State running = job.out && part > 0 ? totals[thread - plan.inner] : job.op.identity();
  for (int64_t before = first; before < end; before += kBatch) {
    const int size = min(end - before, int64_t{kBatch});
    In values[kBatch][J::kInputs];
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
#pragma unroll
      for (int k = 0; k < J::kInputs; ++k) {
        values[i][k] = i < size ? job.inputs[k][offset + i * step] : In{};
      }
    }
    // Within a batch first, so that rounding errors build up once per batch and not per element.
    State in_batch = job.op.identity(), through = running;
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      if (i >= size) break;
      const State earlier = through;
      in_batch = job(in_batch, job.load([&](int k) { return values[i][k]; }, before + i));
      through = job(running, in_batch);
      if (!job.out) continue;
      const auto result = job.finish(job.exclusive ? earlier : through);
      job.out[offset + i * step] = result.value;
      if constexpr (J::kNumbered) job.numbers[offset + i * step] = result.number;
    }
    running = through;
    offset += kBatch * step;
  }
  if (!job.out) totals[thread] = running;
}

// Scans the states of another scan.
template <class Op>
struct OfStates {
  using State = typename Op::State;
  Op op;

  __device__ State identity() const { return op.identity(); }
  __device__ State load(State state, int64_t) const { return state; }
  __device__ State combine(State earlier, State later) const { return op.combine(earlier, later); }
  __device__ State finish(State state, int64_t) const { return state; }
};

}  // namespace nvgpu::scanning
