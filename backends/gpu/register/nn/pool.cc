#include <algorithm>
#include <cmath>
#include <random>

#include "backends/gpu/register/nn/channels.h"
#include "backends/gpu/register/random_stream.h"
#include "headers/nn/pool_kernel.h"
#include "paddle/phi/kernels/pool_grad_kernel.h"
#include "paddle/phi/kernels/pool_kernel.h"
#include "paddle/phi/kernels/unpool_grad_kernel.h"
#include "paddle/phi/kernels/unpool_kernel.h"

namespace nvgpu {
namespace {

using Ints = std::vector<int>;
using Longs = std::vector<int64_t>;
using Text = std::string;

// So that a position in the padded input fits 32 bits.
constexpr int64_t kLargestSetting = 1 << 29;

int spatial_axes(const Dims& shape) {
  require(shape.size() == 4 || shape.size() == 5, "cannot pool shape ", shape);
  return shape.size() - 2;
}

void check_setting(const char* name, const Dims& values, int axes, int64_t least) {
  const auto in_range = [&](int64_t value) { return value >= least && value <= kLargestSetting; };
  require(values.size() == axes && std::all_of(values.begin(), values.end(), in_range), "the ",
          name, " must be ", axes, " numbers from ", least, " to 2^29, but is ", values);
}

// `shape` has the channels second. One window over everything is the adaptive kind.
PoolWindows windows_for(const Dims& shape, const Dims& sizes, const Dims& strides,
                        const Dims& paddings, bool adaptive, const Text& algorithm = "EXPLICIT") {
  const int axes = spatial_axes(shape);
  if (adaptive) return {};
  check_setting("kernel size", sizes, axes, 1);
  check_setting("stride", strides, axes, 1);
  const int per_axis = paddings.size() == 2 * axes ? 2 : 1;
  check_setting("padding", paddings, per_axis * axes, 0);
  PoolWindows windows{PoolWindows::kSliding, sizes, strides};
  for (int d = 0; d < axes; ++d) {
    const int64_t size = shape[2 + d], last_start = (size - 1) / strides[d] * strides[d];
    const int64_t same = std::max<int64_t>(last_start + sizes[d] - size, 0) / 2;
    windows.padding.push_back(algorithm == "SAME"    ? same
                              : algorithm == "VALID" ? 0
                                                     : paddings[d * per_axis]);
  }
  return windows;
}

// The arguments of the kernels that take a pooling type.
struct Layer {
  enum Kind { kMax, kAverage, kLp };

  Layer(const Tensor& x, const Dims& sizes, const Longs& strides, const Longs& paddings,
        bool exclusive, const Text& data_format, const Text& type, bool adaptive,
        const Text& algorithm, float p)
      : format(data_format),
        windows(windows_for(format(shape_of(x)), sizes, dims(strides), dims(paddings), adaptive,
                            algorithm)),
        kind(type == "max" || p == INFINITY ? kMax
             : type == "avg"                ? kAverage
                                            : kLp) {
    windows.counts_padding = !exclusive;
    require(kind != kLp || (type == "lp" && p != 0), "there is no pooling of type '", type,
            "' with norm_type ", static_cast<double>(p));
  }

  DataFormat format;
  PoolWindows windows;
  Kind kind;
};

void LPPool2d(Call& call, const Tensor& x, const phi::IntArray& sizes, const Longs& strides,
              const Longs& paddings, bool /*ceil_mode*/, bool exclusive, const Text& data_format,
              const Text& type, bool global, bool adaptive, const Text& algorithm, float p,
              Tensor* out) {
  const Layer layer(x, dims(sizes), strides, paddings, exclusive, data_format, type,
                    global || adaptive, algorithm, p);
  const View input = layer.format(view(x));
  const View result = allocate_activation(call, out, layer.format, channel_order(input));
  switch (layer.kind) {
    case Layer::kMax: return ops::max_pool(call, input, layer.windows, result, {});
    case Layer::kAverage: return ops::average_pool(call, input, layer.windows, result);
    case Layer::kLp: return ops::lp_pool(call, input, layer.windows, p, result);
  }
}

void LPPool2dGrad(Call& call, const Tensor& x, const Tensor& out, const Tensor& dout,
                  const phi::IntArray& sizes, const Longs& strides, const Longs& paddings,
                  bool /*ceil_mode*/, bool exclusive, const Text& data_format, const Text& type,
                  bool global, bool adaptive, const Text& algorithm, float p, Tensor* dx) {
  const Layer layer(x, dims(sizes), strides, paddings, exclusive, data_format, type,
                    global || adaptive, algorithm, p);
  const auto& [format, windows, kind] = layer;
  const View dy = format(view(dout)), result = format(call.allocate_like(dx, x));
  switch (kind) {
    case Layer::kMax: return ops::max_pool_grad(call, format(view(x)), dy, windows, result);
    case Layer::kAverage: return ops::average_pool_grad(call, dy, windows, result);
    case Layer::kLp:
      return ops::lp_pool_grad(call, format(view(x)), format(view(out)), dy, windows, p, result);
  }
}

template <class Sizes>
void pool(Call& call, const Tensor& x, const Sizes& sizes, const Longs& strides,
          const Longs& paddings, bool ceil_mode, bool exclusive, const Text& data_format,
          const Text& type, bool global, bool adaptive, const Text& algorithm, Tensor* out) {
  LPPool2d(call, x, sizes, strides, paddings, ceil_mode, exclusive, data_format, type, global,
           adaptive, algorithm, 0, out);
}

template <class Sizes>
void pool_grad(Call& call, const Tensor& x, const Tensor& out, const Tensor& dout,
               const Sizes& sizes, const Longs& strides, const Longs& paddings, bool ceil_mode,
               bool exclusive, const Text& data_format, const Text& type, bool global,
               bool adaptive, const Text& algorithm, Tensor* dx) {
  LPPool2dGrad(call, x, out, dout, sizes, strides, paddings, ceil_mode, exclusive, data_format,
               type, global, adaptive, algorithm, 0, dx);
}

constexpr auto Pool2d = pool<phi::IntArray>;
constexpr auto Pool2dGrad = pool_grad<phi::IntArray>;
constexpr auto Pool3d = pool<Longs>;
constexpr auto Pool3dGrad = pool_grad<Longs>;

// An average is linear. For a maximum, Paddle does not pass what would find the winners.
void Pool2dDoubleGrad(Call& call, const Tensor& ddx, const phi::IntArray& sizes,
                      const Longs& strides, const Longs& paddings, bool ceil_mode, bool exclusive,
                      const Text& data_format, const Text& type, bool global, bool adaptive,
                      const Text& algorithm, Tensor* ddout) {
  require(type == "avg", "pooling of type '", type, "' has no second derivative");
  Pool2d(call, ddx, sizes, strides, paddings, ceil_mode, exclusive, data_format, type, global,
         adaptive, algorithm, ddout);
}

void pool_with_index(Call& call, const Tensor& x, const PoolWindows& windows, Tensor* out,
                     Tensor* index) {
  const View input = view(x);
  const DataFormat format("NCHW");
  const ChannelOrder order = channel_order(input);
  ops::max_pool(
      call, input, windows, allocate_activation(call, out, format, order),
      index ? OptionalView(allocate_activation(call, index, format, order)) : std::nullopt);
}

void MaxPool2dWithIndex(Call& call, const Tensor& x, const Ints& sizes, const Ints& strides,
                        const Ints& paddings, bool global, bool adaptive, bool /*ceil_mode*/,
                        Tensor* out, Tensor* index) {
  pool_with_index(
      call, x,
      windows_for(shape_of(x), dims(sizes), dims(strides), dims(paddings), global || adaptive), out,
      index);
}

void MaxPool2dWithIndexGrad(Call& call, const Tensor& x, const Tensor& index, const Tensor& dout,
                            const Ints& sizes, const Ints& strides, const Ints& paddings,
                            bool global, bool adaptive, bool /*ceil_mode*/, Tensor* dx) {
  const View places = view(index);
  ops::max_pool_grad_by_index(
      call, places, view(dout),
      windows_for(shape_of(x), dims(sizes), dims(strides), dims(paddings), global || adaptive),
      allocate_ordered(call, dx, places));
}

float random_phase(Call& call) {
  refuse_capture(call.stream, "it draws a number on the host unless random_u is given");
  const RandomStream stream = next_random_stream(call);
  std::seed_seq seeds{stream.seed, stream.seed >> 32, stream.offset, stream.offset >> 32};
  std::mt19937 engine(seeds);
  return (engine() >> 8) * 0x1p-24f;
}

void FractionalMaxPool2d(Call& call, const Tensor& x, const Ints& counts, const Ints& sizes,
                         float phase, bool /*return_mask*/, Tensor* out, Tensor* index) {
  const Dims shape = shape_of(x);
  const int axes = spatial_axes(shape);
  check_setting("output size", dims(counts), axes, 0);
  check_setting("kernel size", dims(sizes), axes, 0);
  require(phase >= 0 && phase < 1, "random_u must lie in (0, 1), but is ",
          static_cast<double>(phase));
  for (int d = 0; d < axes; ++d) {
    require(x.numel() == 0 || shape[2 + d] >= counts[d] - 1 + std::max(sizes[d], 1), "shape ",
            shape, " is too small for output size ", dims(counts), " and kernel size ",
            dims(sizes));
  }
  PoolWindows windows{PoolWindows::kFractional, dims(sizes)};
  windows.phase = phase == 0 ? random_phase(call) : phase;
  pool_with_index(call, x, windows, out, index);
}

void FractionalMaxPool2dGrad(Call& call, const Tensor& /*x*/, const Tensor& index,
                             const Tensor& dout, const Ints& /*counts*/, const Ints& /*sizes*/,
                             float /*phase*/, bool /*return_mask*/, Tensor* dx) {
  ops::max_pool_grad_by_index(call, view(index), view(dout), {PoolWindows::kFractional},
                              call.allocate(dx));
}

template <class Size>
void unpool(Call& call, const Tensor& x, const Tensor& index, const Ints& /*sizes*/,
            const Ints& /*strides*/, const Ints& /*paddings*/, const Size& /*output_size*/,
            const Text& /*data_format*/, Tensor* out) {
  ops::unpool(call, view(x), view(index), call.allocate(out));
}

template <class Size>
void unpool_grad(Call& call, const Tensor& /*x*/, const Tensor& index, const Tensor& /*out*/,
                 const Tensor& dout, const Ints& /*sizes*/, const Ints& /*strides*/,
                 const Ints& /*paddings*/, const Size& /*output_size*/, const Text& /*data_format*/,
                 Tensor* dx) {
  ops::unpool_grad(call, view(index), view(dout), call.allocate(dx));
}

constexpr auto MaxPool3dWithIndex = MaxPool2dWithIndex;
constexpr auto MaxPool3dWithIndexGrad = MaxPool2dWithIndexGrad;
constexpr auto FractionalMaxPool3d = FractionalMaxPool2d;
constexpr auto FractionalMaxPool3dGrad = FractionalMaxPool2dGrad;
constexpr auto Unpool = unpool<phi::IntArray>;
constexpr auto UnpoolGrad = unpool_grad<phi::IntArray>;
constexpr auto Unpool3d = unpool<Ints>;
constexpr auto Unpool3dGrad = unpool_grad<Ints>;

}  // namespace
}  // namespace nvgpu

#define NVGPU_POOL_WITH_INDEX(name, Function)               \
  NVGPU_VIEW_KERNEL(name, Function, kFloats) {              \
    kernel->OutputAt(1).SetDataType(phi::DataType::INT32);  \
  }                                                         \
  NVGPU_VIEW_KERNEL(name##_grad, Function##Grad, kFloats) { \
    kernel->InputAt(1).SetDataType(phi::DataType::INT32);   \
  }

NVGPU_VIEW_KERNEL(pool2d, Pool2d, kFloats) {}
NVGPU_VIEW_KERNEL(pool2d_grad, Pool2dGrad, kFloats) {}
NVGPU_VIEW_KERNEL(pool2d_double_grad, Pool2dDoubleGrad, kFloats) {}
NVGPU_VIEW_KERNEL(pool3d, Pool3d, kFloats) {}
NVGPU_VIEW_KERNEL(pool3d_grad, Pool3dGrad, kFloats) {}
NVGPU_VIEW_KERNEL(lp_pool2d, LPPool2d, kFloats) {}
NVGPU_VIEW_KERNEL(lp_pool2d_grad, LPPool2dGrad, kFloats) {}
NVGPU_POOL_WITH_INDEX(max_pool2d_with_index, MaxPool2dWithIndex)
NVGPU_POOL_WITH_INDEX(max_pool3d_with_index, MaxPool3dWithIndex)
NVGPU_POOL_WITH_INDEX(fractional_max_pool2d, FractionalMaxPool2d)
NVGPU_POOL_WITH_INDEX(fractional_max_pool3d, FractionalMaxPool3d)
NVGPU_KERNEL(unpool, Unpool, kFloats, DType::kInt64) {}
NVGPU_KERNEL(unpool_grad, UnpoolGrad, kFloats, DType::kInt64) {}
NVGPU_KERNEL(unpool3d, Unpool3d, kFloats, DType::kInt64) {}
NVGPU_KERNEL(unpool3d_grad, Unpool3dGrad, kFloats, DType::kInt64) {}
