// Scatter with each row held in shared memory. Atomics there are far cheaper than in global
// memory, narrow types get a word each, and the copy of the initial values comes free.

#include "kernels/device/atomics.cuh"
#include "kernels/device/group.cuh"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/indexing/indexing.cuh"
#include "kernels/primitives/launch.cuh"
#include "kernels/primitives/plans/rows_plan.h"

namespace nvgpu {
namespace {

// Loads that each thread has in flight, to cover the latency of device memory.
constexpr int kUnroll = 4;
// With fewer updates per cell, a plain copy and a few global atomics win.
constexpr int kMostCellsPerUpdate = 8;
// One block takes a whole row, so a few rows must be short or the device stands idle.
constexpr int64_t kLongestLoneRow = 8192;

template <class T>
using Cell = std::conditional_t<std::is_integral_v<T> && sizeof(T) < 4, int32_t, Compute<T>>;

struct Job {
  int64_t rows;
  int length, count, width;
  bool wide_indices;
  RowOperand initial, index, values, out;
  IndexRange range;
};

template <class T>
__device__ T* row_of(const RowOperand& operand, int64_t row) {
  return static_cast<T*>(operand.data) + operand.rows(row);
}

template <class Combiner, class I, class T>
__device__ void apply_updates(const Job& job, const GroupPlace& place, Cell<T>* cells) {
  const I* const index = row_of<I>(job.index, place.group);
  const T* const values = row_of<T>(job.values, place.group);
  for (int first = place.lane; first < job.count; first += kUnroll * job.width) {
    int64_t targets[kUnroll];
    T updates[kUnroll];
#pragma unroll
    for (int k = 0; k < kUnroll; ++k) {
      const int i = min(first + k * job.width, job.count - 1);
      targets[k] = index[i * job.index.stride];
      updates[k] = values[i * job.values.stride];
    }
#pragma unroll
    for (int k = 0; k < kUnroll; ++k) {
      if (first + k * job.width < job.count && job.range.resolve(targets[k])) {
        atomic_combine<Combiner>(cells + targets[k], convert<Cell<T>>(updates[k]));
      }
    }
  }
}

template <class Combiner, class T>
__global__ void __launch_bounds__(kBlockSize) scatter_rows_kernel(const __grid_constant__ Job job) {
  const GroupPlace place = group_place(job.width);
  const int length = place.group < job.rows ? job.length : 0;
  Cell<T>* const cells = dynamic_shared<Cell<T>>() + threadIdx.x / job.width * job.length;

  const T* const initial = row_of<T>(job.initial, min(place.group, job.rows - 1));
#pragma unroll 8
  for (int i = place.lane; i < length; i += job.width) {
    cells[i] = convert<Cell<T>>(initial[i * job.initial.stride]);
  }
  __syncthreads();
  if (length > 0 && job.wide_indices) apply_updates<Combiner, int64_t, T>(job, place, cells);
  if (length > 0 && !job.wide_indices) apply_updates<Combiner, int32_t, T>(job, place, cells);
  __syncthreads();
  T* const out = row_of<T>(job.out, min(place.group, job.rows - 1));
#pragma unroll 4
  for (int i = place.lane; i < length; i += job.width) out[i] = convert<T>(cells[i]);
}

}  // namespace

bool try_scatter_by_rows(Context& ctx, const View& initial, int axis, const View& index,
                         const View& values, ScatterMode mode, const View& out,
                         const IndexRange& range) {
  const int64_t length = out.shape[axis], count = index.shape[axis];
  const int64_t rows = out.shape.with(axis, 1).product();
  const size_t row_bytes = length * std::max(size_of(out.dtype), 4);
  const bool fits = !is_complex(out.dtype) && out.dtype != DType::kBool && length > 0 &&
                    initial.dtype == out.dtype && row_bytes <= kMaxSharedBytes &&
                    count <= narrow_offset_limit() / 2 && out.strides[axis] == 1 &&
                    index.shape.with(axis, length) == out.shape && out.rank() <= Offsets::kMaxRank;
  const bool pays =
      count * kMostCellsPerUpdate >= length && (rows >= ctx.sm_count || count <= kLongestLoneRow);
  if (!fits || !pays) return false;

  const View start = same_elements(initial, out) ? out : unaliased(ctx, initial, out);
  const int width = power_of_two_covering(std::max(length, count) / kUnroll, kBlockSize);
  const Job job{rows,
                static_cast<int>(length),
                static_cast<int>(count),
                width,
                index.dtype == DType::kInt64,
                row_operand(start.broadcast_to(out.shape), axis),
                row_operand(index, axis),
                row_operand(values, axis),
                row_operand(out, axis),
                range};
  const int rows_per_block = kBlockSize / width;
  dispatch_combiner<Reals>(mode, out.dtype, [&](auto combiner, auto zero) {
    launch(ctx, scatter_rows_kernel<decltype(combiner), decltype(zero)>,
           {ceil_div(rows, rows_per_block), kBlockSize, rows_per_block * row_bytes}, job);
  });
  return true;
}

}  // namespace nvgpu
