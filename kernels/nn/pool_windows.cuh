#pragma once

// Which positions each pooling window covers, and the loop that all pooling kernels run in.

#include <algorithm>

#include "headers/nn/channel_order.h"
#include "headers/nn/pool_kernel.h"
#include "kernels/device/group.cuh"
#include "kernels/primitives/launch.cuh"
#include "kernels/primitives/plans/offsets.h"

namespace nvgpu::pooling {

constexpr int kAxes = 3;

struct Interval {
  int begin, end;
  __device__ int size() const { return end - begin; }
};

// The windows along one axis.
class Axis {
 public:
  int inputs = 1, outputs = 1;

  Axis() = default;
  Axis(const PoolWindows& windows, int d, int inputs, int outputs)
      : inputs(inputs), outputs(outputs), kind_(windows.kind) {
    size_ = kind_ == PoolWindows::kAdaptive ? 0 : windows.sizes[d];
    if (kind_ == PoolWindows::kAdaptive) return;
    if (kind_ == PoolWindows::kSliding) {
      stride_ = FastDivisor(windows.strides[d]);
      padding_ = windows.padding[d];
      counted_padding_ = windows.counts_padding ? padding_ : 0;
      return;
    }
    // In float and in this order, so that the windows are the same as on Paddle's CPU.
    const int steps = outputs - (size_ > 0), whole = inputs / outputs;
    pace_ = steps > 0 ? static_cast<float>(inputs - size_) / steps : 0;
    phase_ = windows.phase;
    if (size_ > 0) return;
    phase_ *= std::min((whole + 2) / pace_ - 1, (inputs + 1 - whole) / pace_ - (outputs - 1));
  }

  int typical_size() const { return size_ > 0 ? std::min(size_, inputs) : inputs / outputs; }

  // The inputs that one output reads.
  __device__ Interval window(int output) const { return clipped(unclipped(output), 0); }

  // How many positions its average divides by.
  __device__ int count(int output) const {
    return clipped(unclipped(output), counted_padding_).size();
  }

  // The outputs that read one input. Not for fractional windows.
  __device__ Interval readers(int input) const {
    if (kind_ == PoolWindows::kAdaptive) return adaptive(input, inputs, outputs);
    const int padded = input + padding_;
    const int first = padded < size_ ? 0 : stride_.quotient(padded - size_) + 1;
    return {first, min(static_cast<int>(stride_.quotient(padded)) + 1, outputs)};
  }

 private:
  // What the i-th of `count` equal parts of a line meets, of its `others` equal parts.
  __device__ __attribute__((noinline)) static Interval adaptive(int64_t i, int count, int others) {
    return {static_cast<int>(i * others / count),
            static_cast<int>(ceil_div((i + 1) * others, count))};
  }

  __device__ int fractional_start(int output) const {
    return static_cast<int>((output + phase_) * pace_) - static_cast<int>(phase_ * pace_);
  }

  __device__ Interval unclipped(int output) const {
    if (kind_ == PoolWindows::kSliding) {
      const int begin = output * static_cast<int>(stride_.divisor()) - padding_;
      return {begin, begin + size_};
    }
    if (kind_ == PoolWindows::kAdaptive) return adaptive(output, outputs, inputs);
    const int begin = min(fractional_start(output), inputs - 1);
    return {begin, size_ > 0 ? begin + size_ : max(fractional_start(output + 1), begin + 1)};
  }

  __device__ Interval clipped(const Interval& interval, int margin) const {
    return {max(interval.begin, -margin), min(interval.end, inputs + margin)};
  }

  PoolWindows::Kind kind_ = PoolWindows::kSliding;
  int size_ = 1;  // 0 if the windows differ in size
  int padding_ = 0, counted_padding_ = 0;
  FastDivisor stride_;
  float pace_ = 0, phase_ = 0;  // fractional window i starts near (i + phase) * pace
};

enum class Side { kInputs, kOutputs };

// One position of the tensor that a kernel writes, in as many channels or images as it has lanes.
struct Cell {
  int64_t offset, image;
  int last_lane;
  int at[kAxes], channel;
  // Several threads may share a cell, and then take turns along the last axis of its window.
  int turn, threads;
};

// Dense memory as [images, depth, height, width, channels]. With channels first, every channel is
// an image of its own.
struct Geometry {
  Axis axes[kAxes];
  int64_t images;
  int channels;
  int64_t image_sizes[2];  // by Side

  Geometry(const PoolWindows& windows, const Dims& input, const Dims& output, ChannelOrder order)
      : images(order == ChannelOrder::kLast ? input[0] : input[0] * input[1]),
        channels(order == ChannelOrder::kLast ? input[1] : 1),
        image_sizes{input.product() / images, output.product() / images} {
    for (const Dims& shape : {input, output}) {
      if (std::max(shape[1], shape.range(2, shape.size()).product()) <= INT32_MAX) continue;
      fail(ErrorKind::kUnsupported, "shape ", shape, " has 2^31 or more channels or positions");
    }
    const int rank = input.size() - 2;
    for (int d = 0; d < rank; ++d) {
      axes[kAxes - rank + d] = Axis(windows, d, input[2 + d], output[2 + d]);
    }
  }

  __device__ int input_index(int z, int y, int x) const {
    return (z * axes[1].inputs + y) * axes[2].inputs + x;
  }

  // Calls visit(offset, index) for this thread's share of an output's window.
  template <class Visit>
  __device__ void for_each_input(const Cell& cell, Visit visit) const {
    const Interval depth = axes[0].window(cell.at[0]), rows = axes[1].window(cell.at[1]);
    const Interval columns = axes[2].window(cell.at[2]);
    const int64_t image_start = cell.image * input_index(axes[0].inputs, 0, 0);
#pragma unroll 1
    for (int z = depth.begin; z < depth.end; ++z) {
#pragma unroll 1
      for (int y = rows.begin; y < rows.end; ++y) {
#pragma unroll 1
        for (int x = columns.begin + cell.turn; x < columns.end; x += cell.threads) {
          const int index = input_index(z, y, x);
          visit((image_start + index) * channels + cell.channel, index);
        }
      }
    }
  }

  // Calls visit(offset, z, y, x) for each output whose window holds an input.
  template <class Visit>
  __device__ void for_each_reader(const Cell& cell, Visit visit) const {
    const Interval depth = axes[0].readers(cell.at[0]), rows = axes[1].readers(cell.at[1]);
    const Interval columns = axes[2].readers(cell.at[2]);
#pragma unroll 1
    for (int z = depth.begin; z < depth.end; ++z) {
#pragma unroll 1
      for (int y = rows.begin; y < rows.end; ++y) {
        const int64_t row = (cell.image * axes[0].outputs + z) * axes[1].outputs + y;
#pragma unroll 1
        for (int x = columns.begin; x < columns.end; ++x) {
          visit((row * axes[2].outputs + x) * channels + cell.channel, z, y, x);
        }
      }
    }
  }

  __device__ int count(int z, int y, int x) const {
    return axes[0].count(z) * axes[1].count(y) * axes[2].count(x);
  }
};

// A thread works on several values at once, which share the cost of finding their windows. They
// are neighbouring channels where those fill whole packs,
template <int N>
struct AcrossChannels {
  static constexpr int kCount = N, kChannels = N, kImages = 1;

  __device__ AcrossChannels(const Geometry&, const Cell&) {}
  template <class T>
  __device__ Pack<T, N> load(Side, const T* source) const {
    return load_pack<N>(source);
  }
  template <class T>
  __device__ void store(Side, T* target, const Pack<T, N>& values) const {
    store_pack(target, values);
  }
};

// and otherwise the same place in neighbouring images.
struct AcrossImages {
  static constexpr int kCount = 4, kChannels = 1, kImages = kCount;

  __device__ AcrossImages(const Geometry& geometry, const Cell& cell)
      : geometry_(geometry), last_(cell.last_lane) {}

  template <class T>
  __device__ Pack<T, kCount> load(Side side, const T* source) const {
    Pack<T, kCount> values;
#pragma unroll
    for (int lane = 0; lane < kCount; ++lane) values[lane] = source[offset(side, lane)];
    return values;
  }
  template <class T>
  __device__ void store(Side side, T* target, const Pack<T, kCount>& values) const {
#pragma unroll
    for (int lane = 0; lane < kCount; ++lane) target[offset(side, lane)] = values[lane];
  }

 private:
  // Lanes past the last image repeat it.
  __device__ int64_t offset(Side side, int lane) const {
    return min(lane, last_) * geometry_.image_sizes[static_cast<int>(side)];
  }

  const Geometry& geometry_;
  int last_;
};

// The cells of some whole groups, few enough to count in 32 bits. A group is the images that one
// thread's lanes span.
struct Cells {
  int64_t first_group, per_group, count;
  int threads;
  FastDivisor packs, width, height, depth;

  template <class Lanes>
  __device__ Cell at(uint32_t i, int64_t images) const {
    Cell cell;
    const uint32_t flat = i;
    cell.channel = packs.take_from(i) * Lanes::kChannels;
    cell.at[2] = width.take_from(i), cell.at[1] = height.take_from(i),
    cell.at[0] = depth.take_from(i);
    cell.image = (first_group + i) * Lanes::kImages;
    cell.offset = (cell.image * per_group + (flat - i * per_group)) * Lanes::kChannels;
    cell.last_lane = min(images - cell.image, int64_t{Lanes::kImages}) - 1;
    return cell;
  }
};

// Calls body(geometry, cell, writes). Spare threads repeat the last cell, for the shuffles' sake.
template <class Lanes, class Body>
__global__ void __launch_bounds__(kBlockSize)
    cells_kernel(Geometry geometry, Cells cells, Body body) {
  const GroupPlace place = group_place(cells.threads);
  Cell cell = cells.at<Lanes>(min(place.group, cells.count - 1), geometry.images);
  cell.turn = place.lane, cell.threads = cells.threads;
  body(geometry, cell, place.group < cells.count && place.lane == 0);
}

// Threads share a window if each then has this many of its columns, which pays for the shuffles.
constexpr int kColumnsPerThread = 4;

template <class Lanes, class Body>
void for_each_cell(Context& ctx, const Geometry& geometry, Side side, const Body& body) {
  const int64_t packs = geometry.channels / Lanes::kChannels,
                groups = ceil_div(geometry.images, Lanes::kImages);
  const auto size = [&](int d) {
    return side == Side::kInputs ? geometry.axes[d].inputs : geometry.axes[d].outputs;
  };
  const int window = side == Side::kOutputs ? geometry.axes[2].typical_size() : 1;
  const int threads = power_of_two_covering(window / kColumnsPerThread, kWarpSize);
  const int64_t per_group = int64_t{size(0)} * size(1) * size(2) * packs;
  if (per_group > INT32_MAX) fail(ErrorKind::kUnsupported, "an image has 2^31 or more packs");
  const int64_t most_groups = std::max<int64_t>(narrow_offset_limit() / per_group, 1);
  for (int64_t first = 0; first < groups; first += most_groups) {
    const int64_t count = std::min(most_groups, groups - first) * per_group;
    const Cells cells{first,
                      per_group,
                      count,
                      threads,
                      FastDivisor(packs),
                      FastDivisor(size(2)),
                      FastDivisor(size(1)),
                      FastDivisor(size(0))};
    launch(ctx, cells_kernel<Lanes, Body>, {ceil_div(count, kBlockSize / threads)}, geometry, cells,
           body);
  }
}

}  // namespace nvgpu::pooling
