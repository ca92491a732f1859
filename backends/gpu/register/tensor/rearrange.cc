#include "backends/gpu/register/kernel.h"
#include "headers/tensor/rearrange_kernel.h"
#include "paddle/phi/kernels/channel_shuffle_grad_kernel.h"
#include "paddle/phi/kernels/channel_shuffle_kernel.h"
#include "paddle/phi/kernels/flip_kernel.h"
#include "paddle/phi/kernels/pixel_shuffle_grad_kernel.h"
#include "paddle/phi/kernels/pixel_shuffle_kernel.h"
#include "paddle/phi/kernels/pixel_unshuffle_grad_kernel.h"
#include "paddle/phi/kernels/pixel_unshuffle_kernel.h"
#include "paddle/phi/kernels/reverse_kernel.h"
#include "paddle/phi/kernels/roll_grad_kernel.h"
#include "paddle/phi/kernels/roll_kernel.h"
#include "paddle/phi/kernels/temporal_shift_grad_kernel.h"
#include "paddle/phi/kernels/temporal_shift_kernel.h"

namespace nvgpu {
namespace {

template <class Axes>
void flip(Call& call, const Tensor& x, const Axes& axes, Tensor* out) {
  const View input = view(x);
  ops::flip(call, input, dims(axes), call.allocate(out, input.shape));
}
constexpr auto Flip = flip<std::vector<int>>;
constexpr auto Reverse = flip<phi::IntArray>;

// Without axes, the tensor rolls as if it were flat.
void roll(Call& call, const Tensor& x, const Dims& shifts, const std::vector<int64_t>& given_axes,
          int direction, Tensor* out) {
  const bool flat = given_axes.empty();
  const Dims axes = flat ? Dims{0} : dims(given_axes);
  require(shifts.size() == axes.size(), "shifts ", shifts, " do not match axes ", axes);
  const View input = flat ? view(x).flatten() : view(x).at_least_1d();
  Dims totals = Dims::filled(input.rank(), 0);
  for (int i = 0; i < axes.size(); ++i) {
    totals[normalize_axis(axes[i], input.rank())] += direction * shifts[i];
  }
  ops::roll(call, input, totals, call.allocate(out, shape_of(x)).reshape(input.shape));
}

void Roll(Call& call, const Tensor& x, const phi::IntArray& shifts,
          const std::vector<int64_t>& axes, Tensor* out) {
  roll(call, x, dims(shifts), axes, 1, out);
}

void RollGrad(Call& call, const Tensor&, const Tensor& dout, const phi::IntArray& shifts,
              const std::vector<int64_t>& axes, Tensor* dx) {
  roll(call, dout, dims(shifts), axes, -1, dx);
}

View channels_first(const View& images, const std::string& format) {
  require(images.rank() == 4, "shape ", images.shape, " is not that of a batch of images");
  return format == "NHWC" ? images.move_axis(3, 1) : images;
}

template <auto op>
void shuffle(Call& call, const Tensor& x, int factor, const std::string& format, Tensor* out) {
  const View input = channels_first(view(x), format);
  op(call, input, factor, channels_first(call.allocate(out), format));
}
constexpr auto PixelShuffle = shuffle<ops::pixel_shuffle>;
constexpr auto PixelUnshuffle = shuffle<ops::pixel_unshuffle>;
constexpr auto PixelShuffleGrad = PixelUnshuffle;
constexpr auto PixelUnshuffleGrad = PixelShuffle;
constexpr auto ChannelShuffle = shuffle<ops::channel_shuffle>;

void ChannelShuffleGrad(Call& call, const Tensor& dout, int groups, const std::string& format,
                        Tensor* dx) {
  const int64_t channels = channels_first(view(dout), format).shape[1];
  ChannelShuffle(call, dout, channels / groups, format, dx);
}

template <int direction>
void temporal_shift(Call& call, const Tensor& x, int frames, float share, const std::string& format,
                    Tensor* out) {
  const View input = view(x);
  ops::temporal_shift(call, channels_first(input, format), frames, share, direction,
                      channels_first(call.allocate(out, input.shape), format));
}
constexpr auto TemporalShift = temporal_shift<1>;
constexpr auto TemporalShiftGrad = temporal_shift<-1>;

}  // namespace
}  // namespace nvgpu

NVGPU_VIEW_KERNEL(flip, Flip, kAllTypes) {}
NVGPU_VIEW_KERNEL(reverse, Reverse, kAllTypes) {}
// Only a dense tensor can be seen as flat.
NVGPU_KERNEL(roll, Roll, kAllTypes) {}
NVGPU_KERNEL(roll_grad, RollGrad, kAllTypes) {}
NVGPU_VIEW_KERNEL(pixel_shuffle, PixelShuffle, kFloats) {}
NVGPU_VIEW_KERNEL(pixel_shuffle_grad, PixelShuffleGrad, kFloats) {}
NVGPU_VIEW_KERNEL(pixel_unshuffle, PixelUnshuffle, kFloats) {}
NVGPU_VIEW_KERNEL(pixel_unshuffle_grad, PixelUnshuffleGrad, kFloats) {}
NVGPU_VIEW_KERNEL(channel_shuffle, ChannelShuffle, kFloats) {}
NVGPU_VIEW_KERNEL(channel_shuffle_grad, ChannelShuffleGrad, kFloats) {}
NVGPU_VIEW_KERNEL(temporal_shift, TemporalShift, kFloats) {}
NVGPU_VIEW_KERNEL(temporal_shift_grad, TemporalShiftGrad, kFloats) {}
