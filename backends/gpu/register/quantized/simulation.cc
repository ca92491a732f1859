#include "backends/gpu/register/undeclared.h"
#include "headers/quantized/simulation_kernel.h"
#include "kernels/primitives/copy.h"

namespace nvgpu {
namespace {

constexpr int kWhole = -1;
constexpr float kLinearRate = 0.9;

int steps_of(int bits) {
  require(bits >= 1 && bits <= 31, "bit_length must lie in [1, 31], but is ", bits);
  return (1 << (bits - 1)) - 1;
}

// The scales, shaped to broadcast along one axis or over the whole of `x`.
View along(const View& scales, const Tensor& x, int axis) {
  Dims shape = Dims::filled(x.dims().size(), 1);
  if (axis >= 0) shape[normalize_axis(axis, shape.size())] = x.dims()[axis];
  require(scales.numel() == shape.product(), "x of shape ", shape_of(x), " needs ", shape.product(),
          " scales, but there are ", scales.numel());
  return scales.reshape(shape);
}

// Of the input's dtype, and kept only if it is wanted.
View statistic(Call& call, Tensor* out, const Tensor& x, int64_t count = 1) {
  const DType dtype = dtype_of(x.dtype());
  return out ? call.allocate(out, out->numel() == count ? shape_of(*out) : Dims{count}, dtype)
             : call.scratch(dtype, {count});
}

View found_peaks(Call& call, const Tensor& x, int axis, Tensor* out) {
  const View scales =
      along(statistic(call, out, x, axis < 0 ? 1 : x.dims()[normalize_axis(axis, x.dims().size())]),
            x, axis);
  return ops::peaks(call, view(x), scales), scales;
}

View averaged_peak(Call& call, const Tensor& x, const OptionalTensor& total,
                   const OptionalTensor& count, float rate, Tensor* scale, Tensor* count_out,
                   Tensor* total_out) {
  require(total && count, "training needs in_accum and in_state");
  const ops::MovingAverage before{view(*total), view(*count)};
  const View result = statistic(call, scale, x);
  ops::average_peaks(call, view(x), rate, before,
                     {statistic(call, total_out, x), statistic(call, count_out, x)}, result);
  return along(result, x, kWhole);
}

void snap(Call& call, const Tensor& x, const View& scales, const Grid& grid, Tensor* out) {
  const View input = view(x);
  ops::snap_to_grid(call, input, scales, grid, call.allocate(out, input.shape, input.dtype));
}

template <bool kScalesBack>
void ByPeak(Call& call, const Tensor& x, int bits, int rounding, Tensor* out, Tensor* scale) {
  snap(call, x, found_peaks(call, x, kWhole, scale), {steps_of(bits), rounding != 0, kScalesBack},
       out);
}

void ByChannel(Call& call, const Tensor& x, int bits, int rounding, int axis, bool is_test,
               Tensor* out, Tensor* scales) {
  const bool is_known = is_test && scales->initialized();
  snap(call, x, is_known ? along(view(*scales), x, axis) : found_peaks(call, x, axis, scales),
       {steps_of(bits), rounding != 0, false}, out);
}

void ByChannelAndBack(Call& call, const Tensor& x, int bits, int rounding, int axis, Tensor* out,
                      Tensor* scales) {
  snap(call, x, found_peaks(call, x, axis, scales), {steps_of(bits), rounding != 0, true}, out);
}

template <bool kScalesBack>
void ByAverage(Call& call, const Tensor& x, const Tensor& known, const OptionalTensor& total,
               const OptionalTensor& count, float rate, int bits, bool is_test, int rounding,
               Tensor* out, Tensor* scale, Tensor* count_out, Tensor* total_out) {
  const View used = is_test
                        ? along(view(known), x, kWhole)
                        : averaged_peak(call, x, total, count, rate, scale, count_out, total_out);
  snap(call, x, used, {steps_of(bits), rounding != 0, kScalesBack}, out);
  // A graph assigns this result to its scale, even in evaluation.
  if (is_test && scale) copy(call, used.flatten(), statistic(call, scale, x).flatten());
}

void ByWindow(Call& call, const Tensor& x, const Tensor& known, const OptionalTensor& step,
              int length, int bits, bool is_test, int rounding, Tensor* out, Tensor* scale,
              Tensor* window) {
  View used = view(known);
  if (!is_test) {
    require(step && length > 0, "training needs iter, and a positive window_size");
    const bool is_new = !window || !window->initialized();
    const View recent = statistic(call, window, x, length),
               last = std::exchange(used, statistic(call, scale, x));
    if (is_new) fill(call, 0, recent);
    ops::largest_recent_peak(call, view(x), last, view(*step), recent, used);
  }
  snap(call, x, along(used, x, kWhole), {steps_of(bits), rounding != 0, false}, out);
}

// Also every gradient, which passes straight through.
template <class... Attributes>
void pass_on(Call& call, const Tensor& x, Attributes..., Tensor* out) {
  const View input = view(x);
  copy(call, input, call.allocate(out, input.shape, input.dtype));
}
constexpr auto PassOn = pass_on<>;
constexpr auto ByPeakGrad = pass_on<int, int>;
constexpr auto ByChannelGrad = pass_on<int, int, int>;
constexpr auto ByAverageGrad = pass_on<float, int, bool, int>;

void Observe(Call& call, const Tensor& x, const OptionalTensor& total, const OptionalTensor& count,
             float rate, bool is_test, Tensor* out, Tensor* scale, Tensor* count_out,
             Tensor* total_out) {
  if (!is_test) averaged_peak(call, x, total, count, rate, scale, count_out, total_out);
  if (out) PassOn(call, x, out);
}

void scale_back(Call& call, const Tensor& x, const View& scales, double steps, Tensor* out) {
  const View input = view(x);
  ops::scale_back(call, input, scales, steps, call.allocate(out, input.shape, scales.dtype));
}

void Dequantize(Call& call, const Tensor& x, const Tensor& scale, float steps, Tensor* out) {
  scale_back(call, x, along(view(scale), x, kWhole), steps, out);
}

// With two scales, `x` is a product of a quantised weight and a quantised activation.
void DequantizeByChannel(Call& call, const Tensor& x, const Tensors& scales,
                         const std::vector<int>& bits, int axis, int product_axis, Tensor* out) {
  require((scales.size() == 1 || scales.size() == 2) && bits.size() >= scales.size(),
          "there must be 1 or 2 scales, each with its quant_bits");
  scale_back(call, x,
             along(view(*scales[0]), x, scales.size() == 1 ? axis : std::max(product_axis, 1)),
             steps_of(bits[0]), out);
  if (scales.size() == 2)
    ops::scale_back(call, view(*out), along(view(*scales[1]), x, kWhole), steps_of(bits[1]),
                    view(*out));
}

// A predictor folds an op on a weight, and then wants every result, used or not.
void keep_state(Call& call, const OptionalTensor& state, Tensor* out) {
  if (out)
    state ? PassOn(call, *state, out) : fill(call, 0, call.allocate(out, {}, DType::kFloat32));
}

// As on the CPU, the zero point and qmin are not used.
void QuantizeLinear(Call& call, const Tensor& x, const OptionalTensor& known,
                    const Tensor& /*zero_point*/, const OptionalTensor& total,
                    const OptionalTensor& count, int axis, int /*bits*/, int /*qmin*/, int steps,
                    int rounding, bool is_test, bool only_observes, Tensor* out, Tensor* count_out,
                    Tensor* total_out, Tensor* scale) {
  require(known || !is_test, "there is no scale");
  const View used =
      is_test    ? along(view(*known), x, axis)
      : axis < 0 ? averaged_peak(call, x, total, count, kLinearRate, scale, count_out, total_out)
                 : found_peaks(call, x, axis, scale);
  only_observes ? PassOn(call, x, out) : snap(call, x, used, {steps, rounding != 0, false}, out);
  if (is_test)
    keep_state(call, count, count_out), keep_state(call, total, total_out),
        keep_state(call, known, scale);
}

void DequantizeLinear(Call& call, const Tensor& x, const OptionalTensor& scales,
                      const Tensor& /*zero_point*/, const OptionalTensor& total,
                      const OptionalTensor& count, int axis, int /*bits*/, int /*qmin*/, int steps,
                      int /*rounding*/, bool /*is_test*/, bool only_observes, Tensor* out,
                      Tensor* count_out, Tensor* total_out, Tensor* scale) {
  require(!!scales, "there is no scale");
  only_observes ? PassOn(call, x, out)
                : scale_back(call, x, along(view(*scales), x, axis), steps, out);
  keep_state(call, count, count_out), keep_state(call, total, total_out),
      keep_state(call, scales, scale);
}

// The forms that old programs have.
void OldQuantizeInTraining(Call& call, const Tensor& x, const Tensor& known,
                           const Tensor& zero_point, const OptionalTensor& total,
                           const OptionalTensor& count, int axis, int bits, int qmin, int steps,
                           int rounding, bool only_observes, Tensor* out, Tensor* count_out,
                           Tensor* total_out, Tensor* scale) {
  QuantizeLinear(call, x, known, zero_point, total, count, axis, bits, qmin, steps, rounding, false,
                 only_observes, out, count_out, total_out, scale);
}

template <auto op>
void old_form(Call& call, const Tensor& x, const Tensor& known, const Tensor& zero_point, int axis,
              int bits, int qmin, int steps, int rounding, bool only_observes, Tensor* out) {
  op(call, x, known, zero_point, paddle::none, paddle::none, axis, bits, qmin, steps, rounding,
     true, only_observes, out, nullptr, nullptr, nullptr);
}

}  // namespace
}  // namespace nvgpu

NVGPU_UNDECLARED_KERNEL(fake_quantize_abs_max, ByPeak<false>, kFloats) {}
NVGPU_UNDECLARED_KERNEL(fake_quantize_dequantize_abs_max, ByPeak<true>, kFloats) {}
NVGPU_UNDECLARED_KERNEL(fake_quantize_dequantize_abs_max_grad, ByPeakGrad, kFloats) {}
NVGPU_UNDECLARED_KERNEL(fake_channel_wise_quantize_abs_max, ByChannel, kFloats) {}
NVGPU_UNDECLARED_KERNEL(fake_channel_wise_quantize_dequantize_abs_max, ByChannelAndBack, kFloats) {}
NVGPU_UNDECLARED_KERNEL(fake_channel_wise_quantize_dequantize_abs_max_grad, ByChannelGrad,
                        kFloats) {}
NVGPU_UNDECLARED_KERNEL(fake_quantize_moving_average_abs_max, ByAverage<false>, kFloats) {}
NVGPU_UNDECLARED_KERNEL(fake_quantize_dequantize_moving_average_abs_max, ByAverage<true>, kFloats) {
}
NVGPU_UNDECLARED_KERNEL(fake_quantize_dequantize_moving_average_abs_max_grad, ByAverageGrad,
                        kFloats) {}
NVGPU_UNDECLARED_KERNEL(fake_quantize_range_abs_max, ByWindow, kFloats) {}
NVGPU_UNDECLARED_KERNEL(moving_average_abs_max_scale, Observe, kFloats) {}
NVGPU_UNDECLARED_KERNEL(straight_through_estimator_grad, PassOn, kFloats) {}
NVGPU_UNDECLARED_KERNEL(fake_dequantize_max_abs, Dequantize, kFloats) {}
NVGPU_UNDECLARED_KERNEL(fake_channel_wise_dequantize_max_abs, DequantizeByChannel, kFloats) {}
NVGPU_UNDECLARED_KERNEL(quantize_linear, QuantizeLinear, kFloats) {}
NVGPU_UNDECLARED_KERNEL(quantize_linear_deprecated_train, OldQuantizeInTraining, kFloats) {}
NVGPU_UNDECLARED_KERNEL(quantize_linear_deprecated_infer, old_form<QuantizeLinear>, kFloats) {}
NVGPU_UNDECLARED_KERNEL(dequantize_linear, DequantizeLinear, kFloats, DType::kInt8) {
  output_dtype_varies(kernel);
}
NVGPU_UNDECLARED_KERNEL(dequantize_linear_deprecated, old_form<DequantizeLinear>, kFloats,
                        DType::kInt8) {
  output_dtype_varies(kernel);
}
