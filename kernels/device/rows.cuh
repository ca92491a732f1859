#pragma once

// The kernel of for_each_row. kernels/primitives/rows.cuh describes and launches it.

#include <utility>

#include "kernels/device/group.cuh"
#include "kernels/device/numbers/math.cuh"
#include "kernels/device/out_of_line.h"
#include "kernels/device/rows_plan.h"

namespace nvgpu::rowwise {

template <class Op, int kInputs>
struct Job {
  RowsPlan plan;
  RowOperand out, inputs[kInputs];
  Op op;
};

template <class T, int kInputs, bool kCached>
class Row {
  static constexpr int N = kLanesOf<T>;
  // A cached row is short, and 32-bit positions halve the work of its guards.
  using Position = std::conditional_t<kCached, int32_t, int64_t>;
  using Packs = Pack<T, N>[kInputs];
  using Loaded = WordsOf<Pack<T, N>>[kInputs];

 public:
  using Value = Compute<T>;

  template <class J>
  __device__ explicit Row(const J& job)
      : plan_(job.plan), out_(job.out), inputs_(job.inputs), place_(group_place(plan_.width)) {
    length_ = place_.group < plan_.rows ? plan_.length : 0;
#pragma unroll
    for (int i = 0; i < kInputs; ++i) sources_[i] = start_of(inputs_[i]);
    step_ = plan_.packed ? 1 : plan_.width;
    start_ = plan_.packed ? place_.lane * N - misalignment<N>(sources_[0]) : place_.lane;
    has_neighbours_ = plan_.gapless && place_.group > 0 && place_.group < plan_.rows - 1;
    if constexpr (kCached) {
#pragma unroll
      for (int k = 0; k < kPacksPerThread; ++k) {
        if (first_of(k) >= length_) break;
        load(first_of(k), cache_[k]);
      }
    }
  }

  // The row's number, in row-major order of the other axes. Past the end it repeats the last.
  __device__ int64_t index() const { return min(place_.group, plan_.rows - 1); }
  __device__ int64_t length() const { return plan_.length; }
  // True for one thread of each row, which may store per-row results.
  __device__ bool is_leader() const { return place_.lane == 0 && place_.group < plan_.rows; }

  template <class Combiner, class Term>
  __device__ auto reduce(Combiner combine, Term term) {
    using State = decltype(call(term, 0, std::declval<Packs>(), 0));
    State state = Combiner::template identity<State>();
    for_each_pack([&](Position first, const Packs& packs) {
      if (is_whole_pack(first)) {
#pragma unroll
        for (int lane = 0; lane < N; ++lane) state = combine(state, call(term, first, packs, lane));
        return;
      }
#pragma unroll
      for (int lane = 0; lane < N; ++lane) {
        const State next = combine(state, call(term, first, packs, lane));
        if (contains(first + lane * step_)) state = next;
      }
    });
    return group_reduce(state, plan_.width, combine);
  }

  // `result` is also called for positions just outside the row, and must not index with them.
  template <class Result>
  __device__ void write(Result result) {
    T* const target = start_of(out_);
    for_each_pack([&](Position first, const Packs& packs) {
      Pack<T, N> pack;
#pragma unroll
      for (int lane = 0; lane < N; ++lane)
        pack[lane] = convert<T>(call(result, first, packs, lane));
      if (is_whole_pack(first)) return store_pack(target + first, pack);
#pragma unroll
      for (int lane = 0; lane < N; ++lane) {
        const Position position = first + lane * step_;
        if (contains(position)) target[position * out_.stride] = pack[lane];
      }
    });
  }

 private:
  NVGPU_EMULATED_OUT_OF_LINE T* start_of(const RowOperand& operand) const {
    return static_cast<T*>(operand.data) + operand.rows(index());
  }
  __device__ Position first_of(Position k) const { return start_ + k * plan_.width * N; }
  __device__ bool contains(Position position) const {
    using Unsigned = std::make_unsigned_t<Position>;
    return static_cast<Unsigned>(position) < static_cast<Unsigned>(length_);
  }
  __device__ bool is_whole_pack(Position first) const {
    return plan_.packed && first >= 0 && first + N <= length_;
  }

  NVGPU_EMULATED_OUT_OF_LINE void load(Position first, Loaded& loaded) const {
    if (is_whole_pack(first) || has_neighbours_) {
#pragma unroll
      for (int i = 0; i < kInputs; ++i) loaded[i] = load_words<N>(sources_[i] + first);
      return;
    }
#pragma unroll
    for (int i = 0; i < kInputs; ++i) {
      Pack<T, N> pack;
#pragma unroll
      for (int lane = 0; lane < N; ++lane) {
        const Position position = first + lane * step_;
        pack[lane] = contains(position) ? sources_[i][position * inputs_[i].stride] : T{};
      }
      loaded[i] = as_words(pack);
    }
  }

  template <class Visit>
  __device__ void for_each_pack(Visit visit) {
    const auto visit_loaded = [&](Position first, const Loaded& loaded) {
      Packs packs;
#pragma unroll
      for (int i = 0; i < kInputs; ++i) packs[i] = unpack<T, N>(loaded[i]);
      visit(first, packs);
    };
    if constexpr (kCached) {
#pragma unroll
      for (int k = 0; k < kPacksPerThread; ++k) {
        if (first_of(k) >= length_) break;
        visit_loaded(first_of(k), cache_[k]);
      }
    } else {
#pragma unroll 1
      for (Position k = 0; first_of(k) < length_; ++k) {
        load(first_of(k), cache_[0]);
        visit_loaded(first_of(k), cache_[0]);
      }
    }
  }

  template <class F>
  __device__ auto call(F& f, Position first, const Packs& packs, int lane) const {
    return call(f, first + lane * step_, packs, lane, std::make_index_sequence<kInputs>{});
  }
  template <class F, size_t... I>
  __device__ static auto call(F& f, Position position, const Packs& packs, int lane,
                              std::index_sequence<I...>) {
    return f(position, widen(packs[I][lane])...);
  }

  const RowsPlan& plan_;
  const RowOperand& out_;
  const RowOperand* inputs_;
  const GroupPlace place_;
  const T* sources_[kInputs];
  Position length_;
  int start_, step_;
  bool has_neighbours_;
  Loaded cache_[kCached ? kPacksPerThread : 1];
};

template <class T, int kInputs, bool kCached, class Op>
__global__ void __launch_bounds__(kMaxBlockSize)
    rows_kernel(const __grid_constant__ Job<Op, kInputs> job) {
  Row<T, kInputs, kCached> row(job);
  job.op(row);
}

}  // namespace nvgpu::rowwise
