#pragma once

// A group with reductions. Its threads pass along a row once for each, and once more to write it.
// Later passes find the row in the cache, so a row may have any length.

#include "kernels/device/early_start.cuh"
#include "kernels/device/fusion/epilogue.cuh"
#include "kernels/device/group.cuh"
#include "kernels/device/numbers/math.cuh"

namespace nvgpu::fusion {

class Row {
 public:
  __device__ explicit Row(const RowArguments& job) : job_(job) {
    const GroupPlace place = group_place(job.threads_per_row);
    lane_ = place.lane;
    // Threads past the last row repeat it, since they take part in the block's barriers.
    is_real_ = place.group < job.rows;
    uint32_t row = is_real_ ? place.group : job.rows - 1;
    at_[2] = job.inner.take_from(row), at_[1] = job.middle.take_from(row), at_[0] = row;
  }

  template <class T>
  __device__ float load(int operand, int column) const {
    return convert<float>(
        *address<T>(job_.steps.operands[operand], {at_[0], at_[1], at_[2], column}));
  }

  // Otherwise each pass would wait for what it is the first to read.
  template <class T>
  __device__ void prefetch(int operand) const {
    if (blockIdx.x != 0) return;
    const int column = min(lane_ * kLanes, job_.columns - 1);
    nvgpu::prefetch(address<T>(job_.steps.operands[operand], {at_[0], at_[1], at_[2], column}));
  }

  template <class Combiner, class Term>
  __device__ float reduce(Term term) const {
    float total = Combiner::template identity<float>();
    pass(job_.columns, term, [&](int, float value) { total = Combiner{}(total, value); });
    return group_reduce(total, job_.threads_per_row, Combiner{});
  }
  template <class Term>
  __device__ float sum(Term term) const {
    return reduce<Plus>(term);
  }
  template <class Term>
  __device__ float mean(Term term) const {
    return sum(term) / job_.columns;
  }
  template <class Term>
  __device__ float max(Term term) const {
    return reduce<Larger>(term);
  }

  template <class T, class Term>
  __device__ void store(Term term) const {
    pass(is_real_ ? job_.out_columns : 0, term, [&](int column, float value) {
      *address<T>(job_.steps.out, {at_[0], at_[1], at_[2], column}) = convert<T>(value);
    });
  }

 private:
  // Several terms are worked out before any is used, so that their loads are under way together.
  template <class Term, class Use>
  __device__ void pass(int columns, Term term, Use use) const {
    const int step = job_.threads_per_row;
#pragma unroll 1
    for (int first = lane_; first < columns; first += kLanes * step) {
      Lanes values;
#pragma unroll
      for (int i = 0; i < kLanes; ++i) values[i] = term(min(first + i * step, columns - 1));
#pragma unroll
      for (int i = 0; i < kLanes; ++i) {
        if (first + i * step < columns) use(first + i * step, values[i]);
      }
    }
  }

  const RowArguments& job_;
  int at_[3], lane_;
  bool is_real_;
};

// Steps::run(row, numbers) is generated. It prefetches, and then awaits the earlier kernels.
template <class Steps>
__global__ void __launch_bounds__(kMaxBlockSize)
    rows_kernel(const __grid_constant__ RowArguments job) {
  Steps::run(Row(job), job.steps.numbers);
}

}  // namespace nvgpu::fusion
