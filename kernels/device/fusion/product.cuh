#pragma once

// Convolutions and matrix products on the tensor cores, with their epilogues.
//
// A warp keeps a tile of the result in registers, and loads its operands straight into the
// fragments of tensor_cores.cuh, some steps ahead. There is no barrier in the loop, and warps share
// their loads through the cache. Small results would leave most of the GPU idle, so several warps
// may each take a slice of one tile's sum.

#include "kernels/device/dynamic_shared.cuh"
#include "kernels/device/early_start.cuh"
#include "kernels/device/fusion/epilogue.cuh"
#include "kernels/device/tensor_cores.cuh"

namespace nvgpu::fusion {

// A Form is generated, and has:
//   X, W                the elements of x, and those of the weights, which the product is in
//   kRun                how many neighbouring channels are loaded at once
//   kHasWindow          false if each position reads only itself
//   kIsWhole            the sum is a whole number of steps
//   kRoundsToTf32       lets float lose its last digits
//   kRows, kColumns     a warp's tile, in multiples of 16
//   kStepsAhead, kMostThreads
template <class Form>
class Product {
  using X = typename Form::X;
  using W = typename Form::W;
  using Words = mma::Words<4>;
  static constexpr int kPerLane = sizeof(Words) / sizeof(W), kPerStep = kPerLane * mma::kQuadSize;
  // A lane holds every eighth row, and a pack of columns out of every 16.
  static constexpr int kLaneRows = Form::kRows / 8, kPacks = Form::kColumns / 16;
  static constexpr int kColumnTiles = Form::kColumns / mma::kColumns;
  static constexpr int kPieces = kLaneRows * kPacks, kPiecesAtOnce = kPieces < 4 ? kPieces : 4;
  static constexpr bool kSplits = std::is_same_v<W, float> && !Form::kRoundsToTf32;

  // Where a row's window begins.
  struct Corner {
    int offset, top, left;
  };
  struct Step {
    Words x[kLaneRows], w[kColumnTiles];
  };

 public:
  __device__ explicit Product(const ProductArguments& arguments) : job_(arguments) {
    uint32_t block = blockIdx.x;
    const int column_block = job_.column_blocks.take_from(block);
    part_ = job_.parts.take_from(block);
    const int warp = threadIdx.x / kWarpSize, tile = warp >> job_.depth_shift;
    slices_ = 1 << job_.depth_shift, slice_ = warp & (slices_ - 1);
    const int column_warp = tile & ((1 << job_.column_shift) - 1);
    first_row_ = (block * job_.row_warps + (tile >> job_.column_shift)) * Form::kRows;
    first_column_ = ((column_block << job_.column_shift) + column_warp) * Form::kColumns;

#pragma unroll
    for (int i = 0; i < kLaneRows; ++i) corners_[i] = corner_of(first_row_ + 8 * i + mma::quad());
#pragma unroll
    for (int i = 0; i < kColumnTiles; ++i) {
      // In this order, the sums that a lane gets from two tiles are four neighbours.
      const int column = i / 2 * 16 + mma::quad() / 2 * 4 + i % 2 * 2 + mma::quad() % 2;
      weight_rows_[i] = weight_row_of(first_column_ + column);
    }
  }

  template <class Epilogue>
  __device__ void run() {
    const bool is_busy = first_row_ < job_.rows && first_column_ < job_.columns;
    prefetch_weights();
    if (first_row_ == 0) Epilogue::prefetch(job_.steps, position_of(slice_ % kPacks));
    await_earlier_kernels();
    Lanes* const own = dynamic_shared<Lanes>() + threadIdx.x / kWarpSize * kPieces * kWarpSize +
                       threadIdx.x % kWarpSize;
    if (is_busy) sum_slice(own);
    if (slices_ > 1) __syncthreads();
    if (is_busy) finish<Epilogue>(own - slice_ * kPieces * kWarpSize);
  }

 private:
  // The weights come from far away, and depend on no earlier kernel.
  __device__ void prefetch_weights() const {
    constexpr int kLine = 128;
    for (uint32_t line = blockIdx.x * blockDim.x + threadIdx.x; line < job_.lines_to_prefetch;
         line += gridDim.x * blockDim.x) {
      prefetch(static_cast<const char*>(job_.weights) + line * kLine);
    }
  }

  // Rows and columns past the end repeat the last, so that loads need no guard.
  __device__ Corner corner_of(int row) const {
    uint32_t image = min(row, job_.rows - 1);
    const int across = job_.out_width.take_from(image), down = job_.out_height.take_from(image);
    const int top = down * job_.window.strides[0] - job_.window.padding[0];
    const int left = across * job_.window.strides[1] - job_.window.padding[1];
    const int32_t* const strides = job_.x.strides;
    return {
        int(image) * strides[0] + top * strides[1] + left * strides[2] + part_ * job_.x_part_stride,
        top, left};
  }
  __device__ int weight_row_of(int column) const {
    return (part_ * job_.columns + min(column, job_.columns - 1)) * job_.depth;
  }

  // Where term k lies, from any corner.
  __device__ Corner term_of(uint32_t k) const {
    const int32_t* const strides = job_.x.strides;
    const int channel_stride = Form::kRun > 1 ? 1 : strides[3];
    if constexpr (!Form::kHasWindow) return {int(k) * channel_stride, 0, 0};
    const int channel = job_.channels.take_from(k);
    const int left = job_.window_width.take_from(k) * job_.window.dilations[1];
    const int top = k * job_.window.dilations[0];
    return {top * strides[1] + left * strides[2] + channel * channel_stride, top, left};
  }
  __device__ bool is_inside(const Corner& corner, const Corner& term) const {
    return !Form::kHasWindow || (uint32_t(corner.top + term.top) < job_.window.sizes[0] &&
                                 uint32_t(corner.left + term.left) < job_.window.sizes[1]);
  }

  template <class T>
  __device__ static auto load_run(bool is_there, const void* data, int offset) {
    using Run = Pack<W, Form::kRun>;
    WordsOf<Pack<T, Form::kRun>> words{};
    if (is_there) words = load_words<Form::kRun>(static_cast<const T*>(data) + offset);
    if constexpr (std::is_same_v<T, W>) {
      return words;
    } else {
      const auto stored = bit_cast<Pack<T, Form::kRun>>(words);
      Run run;
#pragma unroll
      for (int i = 0; i < Form::kRun; ++i) run[i] = convert<W>(stored[i]);
      return as_words(run);
    }
  }

  __device__ Step load(int step) const {
    constexpr int kRuns = kPerLane / Form::kRun;
    using Runs = Pack<WordsOf<Pack<W, Form::kRun>>, kRuns>;
    if constexpr (Form::kIsWhole)
      step = min(step, job_.depth / kPerStep - 1);  // and needs no guard
    Runs x[kLaneRows], w[kColumnTiles];
#pragma unroll
    for (int run = 0; run < kRuns; ++run) {
      const int k = step * kPerStep + mma::member() * kPerLane + run * Form::kRun;
      const bool is_term = Form::kIsWhole || k < job_.depth;
      const Corner term = term_of(k);
#pragma unroll
      for (int i = 0; i < kLaneRows; ++i) {
        x[i][run] = load_run<X>(is_term && is_inside(corners_[i], term), job_.x.data,
                                corners_[i].offset + term.offset);
      }
#pragma unroll
      for (int i = 0; i < kColumnTiles; ++i) {
        w[i][run] = load_run<W>(is_term, job_.weights, weight_rows_[i] + k);
      }
    }
    Step loaded;
#pragma unroll
    for (int i = 0; i < kLaneRows; ++i) loaded.x[i] = bit_cast<Words>(x[i]);
#pragma unroll
    for (int i = 0; i < kColumnTiles; ++i) loaded.w[i] = bit_cast<Words>(w[i]);
    return loaded;
  }

  // The two fragments of each tile. Without kSplits only the high parts are used.
  template <int N>
  __device__ static mma::Split<N / 2> fragments(const mma::Words<N>& words) {
    if constexpr (std::is_same_v<W, float>) {
      const auto values = bit_cast<Pack<float, N>>(words);
      mma::Split<N / 2> parts = mma::split(values.values);
#pragma unroll
      for (int i = 0; i < N; ++i) {  // rounding would turn the GPU's own NaN into a zero
        if (!kSplits && is_nan(values[i])) parts.high[i / (N / 2)][i % (N / 2)] = mma::kTf32Bits;
      }
      return parts;
    } else {
      mma::Split<N / 2> parts{};
#pragma unroll
      for (int i = 0; i < N; ++i) parts.high[i / (N / 2)][i % (N / 2)] = words[i];
      return parts;
    }
  }

  // Adds the terms of `step`, and loads it anew with those of `next`.
  __device__ void advance(Step& step, int next, mma::Sums (*sums)[kColumnTiles]) const {
    mma::Split<4> a[kLaneRows / 2];
    mma::Split<2> b[kColumnTiles];
#pragma unroll
    for (int i = 0; i < kLaneRows / 2; ++i) {
      mma::Words<8> in_turns;
#pragma unroll
      for (int at = 0; at < 8; ++at) in_turns[at] = step.x[2 * i + at % 2][at / 2];
      a[i] = fragments(in_turns);
    }
#pragma unroll
    for (int i = 0; i < kColumnTiles; ++i) b[i] = fragments(step.w[i]);
    step = load(next);
    __syncwarp();  // or the compiler would put the loads off until the products are done
#pragma unroll
    for (int i = 0; i < kLaneRows / 2; ++i) {
      if constexpr (kSplits) {
        mma::multiply_add(sums[i], a[i], b);
      } else {
#pragma unroll
        for (int at = 0; at < 2 * kColumnTiles; ++at) {
          const int tile = at % kColumnTiles, half = at / kColumnTiles;
          mma::multiply_add<W>(sums[i][tile], a[i].high[half], b[tile].high[half]);
        }
      }
    }
  }

  __device__ void sum_slice(Lanes* pieces) const {
    constexpr int kAhead = Form::kStepsAhead;
    mma::Sums sums[kLaneRows / 2][kColumnTiles] = {};
    Step ahead[kAhead];
#pragma unroll
    for (int i = 0; i < kAhead; ++i) ahead[i] = load(slice_ + i * slices_);
#pragma unroll 1
    for (int first = slice_; first * kPerStep < job_.depth; first += kAhead * slices_) {
#pragma unroll
      for (int i = 0; i < kAhead; ++i) {
        const int step = first + i * slices_;
        if (step * kPerStep < job_.depth) advance(ahead[i], step + kAhead * slices_, sums);
      }
    }
#pragma unroll
    for (int piece = 0; piece < kPieces; ++piece) {
      const int row = piece / kPacks, pack = piece % kPacks;
      Lanes values;
#pragma unroll
      for (int lane = 0; lane < kLanes; ++lane) {
        values[lane] = sums[row / 2][2 * pack + lane / 2][row % 2 * 2 + lane % 2];
      }
      store_pack(pieces[piece * kWarpSize].values, values);
    }
  }

  __device__ int row_of(int piece) const { return first_row_ + piece / kPacks * 8 + mma::quad(); }
  __device__ int column_of(int piece) const {
    return first_column_ + piece % kPacks * 16 + mma::member() * kLanes;
  }

  __device__ Position position_of(int piece) const {
    uint32_t image = row_of(piece), tap_down = job_.part_columns ? 0 : part_;
    const int column = column_of(piece);
    const int count = piece < kPieces && image < job_.rows ? job_.columns - column : 0;
    const int across = job_.out_width.take_from(image), down = job_.out_height.take_from(image);
    const int tap_across = job_.spread_width.take_from(tap_down);
    return {{int(image), int(down * job_.spread_height + tap_down),
             int(across * job_.spread_width.divisor() + tap_across),
             part_ * job_.part_columns + column},
            count};
  }

  // Splitting an infinity gives NaN, so a NaN is worked out again term by term.
  __noinline__ __device__ static Lanes plain_sums(const ProductArguments& arguments, int piece) {
    const Product self(arguments);
    const Corner corner = self.corner_of(self.row_of(piece));
    Lanes sums;
#pragma unroll 1
    for (int lane = 0; lane < kLanes; ++lane) {
      const W* const weights = static_cast<const W*>(arguments.weights) +
                               self.weight_row_of(self.column_of(piece) + lane);
      float sum = 0;
#pragma unroll 1
      for (int k = 0; k < arguments.depth && !is_nan(sum); ++k) {
        const Corner term = self.term_of(k);
        if (!self.is_inside(corner, term)) continue;
        const X x = static_cast<const X*>(arguments.x.data)[corner.offset + term.offset];
        sum += convert<float>(x) * convert<float>(weights[k]);
      }
      sums[lane] = sum;
    }
    return sums;
  }

  __device__ Lanes total_of(const Lanes* pieces, int piece) const {
    Lanes total = load_pack<kLanes>(pieces[piece * kWarpSize].values);
#pragma unroll 1
    for (int slice = 1; slice < slices_; ++slice) {
      const Lanes more = load_pack<kLanes>(pieces[(slice * kPieces + piece) * kWarpSize].values);
#pragma unroll
      for (int lane = 0; lane < kLanes; ++lane) total[lane] += more[lane];
    }
    return total;
  }

  // The warps of a tile share out its pieces.
  template <class Epilogue>
  __device__ void finish(Lanes* pieces) const {
#pragma unroll 1
    for (int piece = slice_; piece < kPieces; piece += slices_) {
      Lanes total = total_of(pieces, piece);
      if constexpr (kSplits) {
        if (is_nan(total[0] + total[1] + total[2] + total[3])) total = plain_sums(job_, piece);
      }
      store_pack(pieces[piece * kWarpSize].values, total);
    }
#pragma unroll 1
    for (int first = slice_; first < kPieces; first += kPiecesAtOnce * slices_) {
      Epilogue epilogues[kPiecesAtOnce];
#pragma unroll
      for (int i = 0; i < kPiecesAtOnce; ++i) {
        epilogues[i].load(job_.steps, position_of(first + i * slices_));
      }
#pragma unroll
      for (int i = 0; i < kPiecesAtOnce; ++i) {
        const int piece = first + i * slices_;
        if (piece >= kPieces) break;
        epilogues[i].finish(job_.steps, load_pack<kLanes>(pieces[piece * kWarpSize].values));
      }
    }
  }

  const ProductArguments& job_;
  int part_, slices_, slice_, first_row_, first_column_;
  Corner corners_[kLaneRows];
  int weight_rows_[kColumnTiles];
};

template <class Form, class Epilogue>
__global__ void __launch_bounds__(Form::kMostThreads)
    product_kernel(const __grid_constant__ ProductArguments arguments) {
  Product<Form>(arguments).template run<Epilogue>();
}

}  // namespace nvgpu::fusion
