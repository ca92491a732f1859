// Depthwise convolution of float32 tensors whose channels are planes. A thread takes a strip, which
// is a short column of one plane. Neighbouring threads then read neighbouring addresses, and the
// results of one thread share most of their loads.

#include "kernels/device/group.cuh"
#include "kernels/device/numbers/math.cuh"
#include "kernels/nn/convolution/depthwise.cuh"
#include "kernels/primitives/for_range.cuh"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace {

using namespace depthwise;

// With this height a 3 x 3 window takes 30 loads for 72 products. More would be wasted on the
// 7 x 7 planes that most networks end in.
constexpr int kStripRows = 8;

// So many strips make the shuffles that end the weight's gradient a tenth of a thread's work.
constexpr int kSummedStrips = 4;

// The partial sums of a wider filter's gradient could outgrow the tensors.
constexpr int kWidestWindow = 128;

struct Strip {
  int plane, top, column;
};

// Numbers the strips of consecutive planes.
class Strips {
 public:
  Strips(int64_t rows, int64_t columns) : down_(ceil_div(rows, kStripRows)), across_(columns) {}

  int64_t per_plane() const { return int64_t{down_.divisor()} * across_.divisor(); }

  __device__ Strip operator[](uint32_t index) const {
    const int column = across_.take_from(index), top = down_.take_from(index) * kStripRows;
    return {static_cast<int>(index), top, column};
  }

 private:
  FastDivisor down_, across_;
};

// A column of a plane, in registers.
template <int kLength>
struct Column {
  float values[kLength] = {};
  __device__ float& operator[](int i) { return values[i]; }
  __device__ float operator[](int i) const { return values[i]; }
};

// A dense tensor, or one whose images stand in for its rows.
struct Planes {
  float* data;
  int rows, plane_step, row_step;

  explicit Planes(const View& view)
      : data(view.as<float>()),
        rows(view.shape[2]),
        plane_step(view.strides[1]),
        row_step(view.strides[2]) {}

  __device__ bool has_row(int row) const { return row >= 0 && row < rows; }
  __device__ float& at(int plane, int row, int column) const {
    return data[plane * plane_step + row * row_step + column];
  }

  // Rows outside the plane hold zeros, and so does column -1.
  template <int kLength>
  __device__ Column<kLength> load(const Strip& strip) const {
    Column<kLength> column;
#pragma unroll
    for (int i = 0; i < kLength; ++i) {
      if (strip.column < 0 || !has_row(strip.top + i)) continue;
      column[i] = at(strip.plane, strip.top + i, strip.column);
    }
    return column;
  }

  __device__ void store(const Strip& strip, const Column<kStripRows>& column) const {
#pragma unroll
    for (int i = 0; i < kStripRows; ++i) {
      if (has_row(strip.top + i)) at(strip.plane, strip.top + i, strip.column) = column[i];
    }
  }
};

struct Layer {
  Planes x, y;
  const float* w;
  Axis down, across;
  // Each plane of x gives `multiplier` consecutive planes of y, each through a filter of its own.
  FastDivisor filters, multiplier;

  Layer(const ConvOperands& operands, const Convolution& how)
      : x(operands.x),
        y(operands.y),
        w(operands.w.as<float>()),
        down(operands, how, 0),
        across(operands, how, 1),
        filters(operands.w.shape[0]),
        multiplier(operands.w.shape[0] / how.groups) {}

  __device__ const float* filter_of(uint32_t y_plane) const {
    return w + filters.take_from(y_plane) * down.taps * across.taps;
  }

  // Where a strip of y starts to read x, through the taps in column `j` of its filter.
  __device__ Strip source_of(const Strip& strip, int j) const {
    return {static_cast<int>(multiplier.quotient(strip.plane)),
            strip.top * static_cast<int>(down.stride.divisor()) - down.padding,
            across.source<true>(strip.column, j)};
  }
};

// With the window's height and the stride down a column known, the compiler sees which products
// share a load. A window is square, unless it is one row high: then its width is free.
template <int kRows, int kStrideDown>
struct Window {
  static constexpr int kHeight = kRows, kStride = kStrideDown;
  // The rows of x that a strip of y reads.
  static constexpr int kReadRows = (kStripRows - 1) * kStride + kHeight;
  // The columns of taps that a thread has in hand at once.
  static constexpr int kColumns = kHeight == 1 ? 4 : kHeight;

  __host__ __device__ static int width(const Layer& layer) {
    return kHeight == 1 ? layer.across.taps : kHeight;
  }
  static bool fits(const Layer& layer) {
    return layer.down.taps == kHeight && layer.across.taps == width(layer) &&
           layer.across.taps <= kWidestWindow && layer.down.stride.divisor() == kStride &&
           layer.down.dilation == 1;
  }
};

template <class W>
struct Forward {
  Layer layer;
  Strips strips;

  __device__ void operator()(uint32_t index) const {
    const Strip strip = strips[index];
    const float* const filter = layer.filter_of(strip.plane);
    Column<kStripRows> sums;
#pragma unroll W::kColumns
    for (int j = 0; j < W::width(layer); ++j) {
      const auto x = layer.x.load<W::kReadRows>(layer.source_of(strip, j));
#pragma unroll
      for (int i = 0; i < W::kHeight; ++i) {
        const float weight = filter[i * W::width(layer) + j];
#pragma unroll
        for (int r = 0; r < kStripRows; ++r) sums[r] += weight * x[r * W::kStride + i];
      }
    }
    layer.y.store(strip, sums);
  }
};

struct ForwardWithAnyWindow {
  Layer layer;
  Strips strips;

  __device__ void operator()(uint32_t index) const {
    const Strip strip = strips[index];
    const float* const filter = layer.filter_of(strip.plane);
    const int stride = layer.down.stride.divisor();
    Column<kStripRows> sums;
    for (int j = 0; j < layer.across.taps; ++j) {
      const Strip source = layer.source_of(strip, j);
      for (int i = 0; source.column >= 0 && i < layer.down.taps; ++i) {
        const float weight = filter[i * layer.across.taps + j];
#pragma unroll
        for (int r = 0; r < kStripRows; ++r) {
          const int row = source.top + r * stride + i * layer.down.dilation;
          if (!layer.x.has_row(row)) continue;
          sums[r] += weight * layer.x.at(source.plane, row, source.column);
        }
      }
    }
    layer.y.store(strip, sums);
  }
};

// Strips of x start at the top of a window, so the same taps reach the same rows of every strip.
template <class W>
struct InputGrad {
  static constexpr int kStride = W::kStride;
  // The windows that reach a strip: those that start above it, and those that start in it.
  static constexpr int kAbove = (W::kHeight - 1) / kStride,
                       kWindows = kAbove + kStripRows / kStride;
  Layer layer;
  Strips strips;

  __device__ void operator()(uint32_t index) const {
    Strip strip = strips[index];
    strip.top -= layer.down.padding % kStride;
    const int first_window = (strip.top + layer.down.padding) / kStride - kAbove;
    const int multiplier = layer.multiplier.divisor();
    Column<kStripRows> sums;
#pragma unroll 1
    for (int plane = strip.plane * multiplier; plane < (strip.plane + 1) * multiplier; ++plane) {
      const float* const filter = layer.filter_of(plane);
#pragma unroll W::kColumns
      for (int j = 0; j < W::width(layer); ++j) {
        const auto dy = layer.y.load<kWindows>(
            {plane, first_window, layer.across.source<false>(strip.column, j)});
#pragma unroll
        for (int i = 0; i < W::kHeight; ++i) {
          const float weight = filter[i * W::width(layer) + j];
#pragma unroll
          for (int r = i % kStride; r < kStripRows; r += kStride) {
            sums[r] += weight * dy[kAbove + (r - i) / kStride];
          }
        }
      }
    }
    layer.x.store(strip, sums);
  }
};

// The planes of one filter have `count` strips. Groups of `width` threads each sum a part of them,
// for one of `tap_groups` sets of the filter's columns.
struct Shares {
  int count, width;
  FastDivisor tap_groups;
};

// Writes sums as [part, filter, tap row, tap column].
template <class W>
__global__ void __launch_bounds__(kBlockSize)
    weight_grad_kernel(Layer layer, Strips strips, Shares shares, float* partials) {
  const GroupPlace place = group_place(shares.width);
  uint32_t part = place.group;
  const int left = shares.tap_groups.take_from(part) * W::kColumns;
  float* const own_partials = partials + int64_t{part} * W::kHeight * W::width(layer) + left;
  const int filter = layer.filters.take_from(part);
  const int first = part * shares.width * kSummedStrips;
  const int end = min(first + shares.width * kSummedStrips, shares.count);
  float sums[W::kHeight * W::kColumns] = {};
#pragma unroll 1
  for (int index = first + place.lane; index < end; index += shares.width) {
    Strip strip = strips[index];
    strip.plane = strip.plane * layer.filters.divisor() + filter;  // it counted images
    const auto dy = layer.y.load<kStripRows>(strip);
#pragma unroll
    for (int j = 0; j < W::kColumns; ++j) {
      const auto x = layer.x.load<W::kReadRows>(layer.source_of(strip, left + j));
#pragma unroll
      for (int i = 0; i < W::kHeight; ++i) {
#pragma unroll
        for (int r = 0; r < kStripRows; ++r) {
          sums[i * W::kColumns + j] += dy[r] * x[r * W::kStride + i];
        }
      }
    }
  }
#pragma unroll 1
  for (int distance = 1; distance < shares.width; distance *= 2) {
#pragma unroll
    for (float& sum : sums) sum += shuffle_xor(sum, distance);
  }
  if (place.lane > 0 || first >= shares.count) return;
#pragma unroll
  for (int tap = 0; tap < W::kHeight * W::kColumns; ++tap) {
    if (left + tap % W::kColumns < W::width(layer)) own_partials[tap] = sums[tap];
  }
}

// `lead` is the number of rows above each plane at which its first strip starts.
template <class Body>
void for_each_strip(Context& ctx, const Layer& layer, const View& result, int lead = 0) {
  const Strips strips(lead + result.shape[2], result.shape[3]);
  for_range(ctx, result.shape[0] * result.shape[1] * strips.per_plane(), Body{layer, strips});
}

template <class W>
void weight_grad(Context& ctx, const Layer& layer, const View& dy, const View& dw) {
  const Strips strips(dy.shape[2], dy.shape[3]);
  const int count = dy.shape[0] * strips.per_plane();
  const int width = power_of_two_covering(ceil_div(count, kSummedStrips), kWarpSize);
  const int64_t parts = ceil_div(count, width * kSummedStrips);
  const View partials = ctx.scratch(DType::kFloat32, join({parts}, dw.shape));
  const int64_t tap_groups = ceil_div(dw.shape[3], W::kColumns);
  launch(ctx, weight_grad_kernel<W>,
         {ceil_div(parts * dw.shape[0] * tap_groups, kBlockSize / width)}, layer, strips,
         {count, width, FastDivisor(tap_groups)}, partials.as<float>());
  sum_to(ctx, partials, dw);
}

template <class W>
bool try_window(Context& ctx, ConvPass pass, const ConvOperands& operands, const Layer& layer) {
  if (!W::fits(layer)) return false;
  if (pass == ConvPass::kForward) {
    for_each_strip<Forward<W>>(ctx, layer, operands.y);
  } else if (pass == ConvPass::kInputGrad) {
    for_each_strip<InputGrad<W>>(ctx, layer, operands.x, layer.down.padding % W::kStride);
  } else {
    weight_grad<W>(ctx, layer, operands.y, operands.w);
  }
  return true;
}

bool try_planes(Context& ctx, ConvPass pass, const ConvOperands& operands, const Convolution& how) {
  const Layer layer(operands, how);
  // Those of sequence models, and of MobileNet, EfficientNet and ConvNeXt.
  for (const auto attempt :
       {try_window<Window<1, 1>>, try_window<Window<3, 1>>, try_window<Window<3, 2>>,
        try_window<Window<5, 1>>, try_window<Window<5, 2>>, try_window<Window<7, 1>>}) {
    if (attempt(ctx, pass, operands, layer)) return true;
  }
  if (pass != ConvPass::kForward) return false;
  for_each_strip<ForwardWithAnyWindow>(ctx, layer, operands.y);
  return true;
}

// A batch of few sequences leaves most of each strip idle. Past some tens of microseconds of work,
// that costs more than a plan from cuDNN that will be used again.
bool wastes_its_strips(const ConvOperands& operands, const Convolution& how) {
  constexpr int64_t kMostProducts = 1 << 24;
  const auto& [x, w, y] = operands;
  return x.shape[0] < kStripRows / 2 && !how.policy.shapes_vary &&
         y.numel() * w.shape[3] > kMostProducts;
}

}  // namespace

bool try_depthwise_channels_first(Context& ctx, ConvPass pass, const ConvOperands& operands,
                                  const Convolution& how) {
  const auto& [x, w, y] = operands;
  if (x.rank() != 4 || x.dtype != DType::kFloat32 || w.shape[1] != 1 || how.groups == 1 ||
      !x.is_dense() || !w.is_dense() || !y.is_dense() || !fits_32_bits(operands, how, kStripRows)) {
    return false;
  }
  // A sequence is a plane of one row, so its strips run across the batch instead.
  if (x.shape[2] == 1 && y.shape[2] == 1 && w.shape[2] == 1 && how.padding[0] == 0) {
    if (wastes_its_strips(operands, how)) return false;
    Convolution across_batch = how;
    across_batch.strides[0] = across_batch.dilations[0] = 1;
    return try_planes(ctx, pass, {x.transpose(0, 2), w, y.transpose(0, 2)}, across_batch);
  }
  return try_planes(ctx, pass, operands, how);
}

}  // namespace nvgpu
