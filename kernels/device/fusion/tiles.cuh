#pragma once

// A group with several results. A thread keeps the same columns from row to row, so it holds its
// part of a row in registers, reads what no row changes only once, and sums its columns by itself.

#include "kernels/device/early_start.cuh"
#include "kernels/device/fusion/tile_arguments.h"
#include "kernels/device/group.cuh"
#include "kernels/device/numbers/math.cuh"

namespace nvgpu::fusion {

// A size of 1 stands for all.
template <class T, int kPacks, int kWidth>
struct Elements {
  Pack<T, kWidth> packs[kPacks];

  __device__ float operator()(int pack, int lane) const {
    return convert<float>(packs[kPacks == 1 ? 0 : pack][kWidth == 1 ? 0 : lane]);
  }
  __device__ void set(int pack, int lane, float value) { packs[pack][lane] = convert<T>(value); }
};

// Elements whose loads may still be under way.
template <class T, int kPacks, int kWidth>
struct Loading {
  WordsOf<Pack<T, kWidth>> words[kPacks];

  __device__ Elements<T, kPacks, kWidth> elements() const {
    Elements<T, kPacks, kWidth> all;
#pragma unroll
    for (int pack = 0; pack < kPacks; ++pack) all.packs[pack] = unpack<T, kWidth>(words[pack]);
    return all;
  }
};

// A thread's share: `kPacks` runs of `kWidth` columns. A run is wholly inside the row or outside
// it.
template <int kPacks, int kWidth, int kAxes>
class Tile {
 public:
  template <class T>
  using Share = Elements<T, kPacks, kWidth>;

  // One past the group's end repeats its last row, since every thread takes part in the barriers.
  struct Row {
    int at[kAxes];
    bool is_real;
  };

  __device__ explicit Tile(const TileArguments& job)
      : job_(job), level_(threadIdx.x / job.width), lane_(threadIdx.x - level_ * job.width) {
    uint32_t block = blockIdx.x;
    first_column_ = job.column_blocks.take_from(block) * kPacks * job.width * kWidth;
    row_block_ = job.row_blocks.take_from(block);
    group_ = block;
  }

  __device__ Row row(int turn) const {
    const int wanted = (turn * job_.row_blocks.divisor() + row_block_) * job_.height + level_;
    uint32_t index = group_ * job_.rows_per_group + min(wanted, job_.rows_per_group - 1);
    Row row;
#pragma unroll
    for (int axis = kAxes - 1; axis > 0; --axis)
      row.at[axis] = job_.row_sizes[axis - 1].take_from(index);
    row.at[0] = index;
    row.is_real = wanted < job_.rows_per_group;
    return row;
  }

  // Calls work(slot, row, load_ahead) for each of the thread's rows, and load(slot, row) `kSlots`
  // turns earlier. `work` calls `load_ahead` once it has emptied its slot.
  template <int kSlots, class Load, class Work>
  __device__ void take_turns(Load load, Work work) const {
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) {
      if (slot < job_.turns) load(slot, row(slot));
    }
#pragma unroll 1
    for (int first = 0; first < job_.turns; first += kSlots) {
#pragma unroll
      for (int slot = 0; slot < kSlots; ++slot) {
        const int turn = first + slot;
        if (turn >= job_.turns) break;
        work(slot, row(turn), [&] {
          if (turn + kSlots < job_.turns) load(slot, row(turn + kSlots));
        });
      }
    }
  }

  template <class T, Way kWay>
  __device__ auto load(int operand, const Row& row) const {
    const TileTensor& tensor = job_.operands[operand];
    const T* const start = start_of<T>(tensor, row);
    if constexpr (kWay == Way::kSame) {
      return Loading<T, 1, 1>{{load_words<1>(start)}};
    } else {
      Loading<T, kPacks, kWidth> loading;
#pragma unroll
      for (int pack = 0; pack < kPacks; ++pack) {
        const int first = has(pack) ? column(pack) : 0;
        if constexpr (kWay == Way::kPacked) {
          loading.words[pack] = load_words<kWidth>(start + first);
        } else {
          Pack<T, kWidth> values;
#pragma unroll
          for (int lane = 0; lane < kWidth; ++lane) {
            values[lane] = start[int64_t{first + lane} * tensor.column_stride];
          }
          loading.words[pack] = as_words(values);
        }
      }
      return loading;
    }
  }

  template <Way kWay, class T>
  __device__ void store(int result, const Row& row, const Share<T>& share) const {
    const TileTensor& tensor = job_.results[result];
    T* const start = start_of<T>(tensor, row);
#pragma unroll
    for (int pack = 0; pack < kPacks; ++pack) {
      if (!row.is_real || !has(pack)) continue;
      if constexpr (kWay == Way::kSame) {
        if (pack == 0 && column(0) == 0) *start = share.packs[0][0];
      } else if constexpr (kWay == Way::kPacked) {
        store_pack(start + column(pack), share.packs[pack]);
      } else {
#pragma unroll
        for (int lane = 0; lane < kWidth; ++lane) {
          start[int64_t{column(pack) + lane} * tensor.column_stride] = share.packs[pack][lane];
        }
      }
    }
  }

  template <class Visit>
  __device__ void for_each(Visit visit) const {
#pragma unroll
    for (int pack = 0; pack < kPacks; ++pack) {
#pragma unroll
      for (int lane = 0; lane < kWidth; ++lane) visit(pack, lane);
    }
  }

  // Along the row, which is then all in one block.
  template <class Term>
  __device__ float sum(Term term) const {
    float total = 0;
    for_each([&](int pack, int lane) {
      const float value = term(pack, lane);
      total += has(pack) ? value : 0;
    });
    return group_reduce(total, job_.width, Plus{});
  }
  template <class Term>
  __device__ float mean(Term term) const {
    return sum(term) / job_.columns;
  }

  template <class Term>
  __device__ float peak(Term term) const {
    float largest = -infinity<float>();
    for_each([&](int pack, int lane) {
      const float value = term(pack, lane);
      largest = has(pack) ? maximum(largest, value) : largest;
    });
    return group_reduce(largest, job_.width, Larger{});
  }

  // Adds up the sums of the block's threads that have the same columns.
  __device__ void store_total(int total, const Share<float>& sums) const {
    __shared__ float shared[kBlockSize * kWidth];
    const int span = job_.width * kWidth;
    float* const target = job_.partial_sums + total * job_.sums_per_total +
                          (int64_t{group_} * job_.row_blocks.divisor() + row_block_) * job_.columns;
#pragma unroll
    for (int pack = 0; pack < kPacks; ++pack) {
      __syncthreads();
#pragma unroll
      for (int lane = 0; lane < kWidth; ++lane) {
        shared[threadIdx.x * kWidth + lane] = sums.packs[pack][lane];
      }
      __syncthreads();
      for (int i = threadIdx.x; i < span; i += blockDim.x) {
        float sum = 0;
        for (int level = 0; level < job_.height; ++level) sum += shared[level * span + i];
        const int at = first_column_ + pack * span + i;
        if (at < job_.columns) target[at] = sum * job_.total_factors[total];
      }
    }
  }

 private:
  __device__ int column(int pack) const {
    return first_column_ + (pack * job_.width + lane_) * kWidth;
  }
  __device__ bool has(int pack) const { return column(pack) < job_.columns; }

  template <class T>
  __device__ T* start_of(const TileTensor& tensor, const Row& row) const {
    int64_t offset = 0;
#pragma unroll
    for (int axis = 0; axis < kAxes; ++axis) {
      offset += int64_t{row.at[axis]} * tensor.row_strides[kRowAxes - kAxes + axis];
    }
    return static_cast<T*>(tensor.data) + offset;
  }

  const TileArguments& job_;
  const int level_, lane_;
  int first_column_, row_block_, group_;
};

// Steps::run(tile, numbers) is generated.
template <class Steps>
__global__ void __launch_bounds__(kBlockSize, 2)
    tiles_kernel(const __grid_constant__ TileArguments job) {
  const typename Steps::OwnTile tile(job);
  await_earlier_kernels();
  Steps::run(tile, job.numbers);
}

}  // namespace nvgpu::fusion
