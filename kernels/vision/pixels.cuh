#pragma once

// Kernels that work out where to read once for each pixel, and use that for several channels.

#include <algorithm>
#include <climits>
#include <cstdlib>

#include "headers/nn/channel_order.h"
#include "kernels/device/numbers/math.cuh"
#include "kernels/primitives/launch.cuh"
#include "kernels/primitives/plans/offsets.h"

namespace nvgpu {

// Depth, height and width. Images of lower rank have size 1 along the first of these.
constexpr int kSpatialAxes = 3;

// A thread takes its channels in rounds of this many, whose loads are in flight together.
constexpr int kChannelsPerRound = 4;

// Finding a pixel costs about as much as a round. After this many, it hardly counts.
constexpr int kMostRounds = 4;

// One thread's place. Its channels lie apart, so that neighbouring threads have neighbouring ones.
struct Pixel {
  int64_t image;
  int at[kSpatialAxes];
  int first_channel, channel_step, channel_count;

  __device__ int row() const { return at[1]; }
  __device__ int column() const { return at[2]; }
  __device__ bool has(int k) const { return k * channel_step < channel_count - first_channel; }
  // Past the end it repeats the first, so that only stores need a guard.
  __device__ int channel(int k) const { return first_channel + (has(k) ? k * channel_step : 0); }

  // False once there are no more channels.
  __device__ bool next_round() {
    if (!has(kChannelsPerRound)) return false;
    first_channel += kChannelsPerRound * channel_step;
    return true;
  }
};

// A view [image, channel, positions...], for the device. Offsets within a channel have 32 bits,
// which makes an address one instruction.
template <class T>
struct Images {
  T* data;
  int64_t image_stride, channel_stride;
  int strides[kSpatialAxes] = {}, sizes[kSpatialAxes] = {1, 1, 1};

  explicit Images(const View& view)
      : data(view.as<T>()), image_stride(view.strides[0]), channel_stride(view.strides[1]) {
    int64_t span = 0;
    for (int d = view.rank() - 1, axis = kSpatialAxes - 1; d > 1; --d, --axis) {
      sizes[axis] = view.shape[d];
      if (view.shape[d] > 1) strides[axis] = view.strides[d];
      span += (view.shape[d] - 1) * std::max<int64_t>(std::abs(view.strides[d]), 1);
    }
    require(span < INT_MAX, "one channel of shape ", view.shape, " with strides ", view.strides,
            " spans 2^31 elements or more");
  }

  __device__ int height() const { return sizes[1]; }
  __device__ int width() const { return sizes[2]; }
  __device__ T* plane(int64_t image, int channel) const {
    return data + image * image_stride + channel * channel_stride;
  }
  __device__ int offset(int row, int column) const {
    return row * strides[1] + column * strides[2];
  }
  __device__ int offset(const int (&at)[kSpatialAxes]) const {
    return at[0] * strides[0] + offset(at[1], at[2]);
  }
  __device__ T& operator()(const Pixel& pixel, int k) const {
    return plane(pixel.image, pixel.channel(k))[offset(pixel.at)];
  }

  template <class A>
  __device__ void store(const Pixel& pixel, const A (&values)[kChannelsPerRound]) const {
#pragma unroll
    for (int k = 0; k < kChannelsPerRound; ++k) {
      if (pixel.has(k)) (*this)(pixel, k) = convert<T>(values[k]);
    }
  }
};

// Deals the pixels of a view out to threads, in the order in which they lie in memory.
class PixelOrder {
 public:
  explicit PixelOrder(const View& view)
      : channels_(view.shape[1]),
        channels_last_(channel_order(view) == ChannelOrder::kLast),
        groups_(ceil_div(channels_, kChannelsPerRound * rounds())),
        count_(view.numel() / view.shape[1] * groups_.divisor()),
        narrow_(count_ <= narrow_offset_limit()) {
    require(view.shape[1] < INT_MAX, "images of shape ", view.shape, " have too many channels");
    const Images<char> images(view);
    for (int axis = 0; axis < kSpatialAxes; ++axis) sizes_[axis] = FastDivisor(images.sizes[axis]);
  }

  __host__ __device__ int64_t count() const { return count_; }

  __device__ Pixel operator[](int64_t i) const {
    return narrow_ ? pixel_at(static_cast<uint32_t>(i)) : pixel_at(i);
  }

 private:
  // Where channels come last, they must still fill a warp.
  int rounds() const {
    const int least_groups = channels_last_ ? kWarpSize : 2;
    return std::clamp(channels_ / (least_groups * kChannelsPerRound), 1, kMostRounds);
  }

  __device__ static int pop_digit(uint32_t& i, const FastDivisor& base) {
    const uint32_t whole = i;
    i = base.quotient(whole);
    return whole - i * base.divisor();
  }
  __device__ static int pop_digit(int64_t& i, const FastDivisor& base) {
    const int64_t whole = i;
    i /= base.divisor();
    return whole - i * base.divisor();
  }

  template <class Index>
  __device__ Pixel pixel_at(Index i) const {
    Pixel pixel{0, {}, 0, static_cast<int>(groups_.divisor()), channels_};
    if (channels_last_) pixel.first_channel = pop_digit(i, groups_);
#pragma unroll
    for (int axis = kSpatialAxes - 1; axis >= 0; --axis) {
      pixel.at[axis] = pop_digit(i, sizes_[axis]);
    }
    if (!channels_last_) pixel.first_channel = pop_digit(i, groups_);
    pixel.image = i;
    return pixel;
  }

  int channels_;
  bool channels_last_;
  FastDivisor groups_, sizes_[kSpatialAxes];
  int64_t count_;
  bool narrow_;
};

template <class Body>
__global__ void __launch_bounds__(kBlockSize) for_pixels_kernel(PixelOrder order, Body body) {
  const int64_t i = int64_t{blockIdx.x} * kBlockSize + threadIdx.x;
  if (i >= order.count()) return;
  Pixel pixel = order[i];
  do body(pixel);
  while (pixel.next_round());
}

// Calls body(pixel) until every channel of every pixel of `view` has had its turn. A body with
// much to prepare takes a Pixel& and goes through the rounds itself.
template <class Body>
void for_pixels(Context& ctx, const View& view, const Body& body) {
  if (view.empty()) return;
  const PixelOrder order(view);
  launch(ctx, for_pixels_kernel<Body>, {ceil_div(order.count(), kBlockSize)}, order, body);
}

}  // namespace nvgpu
