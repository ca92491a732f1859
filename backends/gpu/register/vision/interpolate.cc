#include "backends/gpu/register/nn/channels.h"
#include "headers/vision/interpolate_kernel.h"
#include "paddle/phi/kernels/interpolate_grad_kernel.h"
#include "paddle/phi/kernels/interpolate_kernel.h"

namespace nvgpu {
namespace {

using OptionalTensors = paddle::optional<Tensors>;
using Scales = std::vector<double>;
using Name = const std::string&;

// A small tensor's values, from the host or, after a wait, from the device.
template <class T>
std::vector<T> values_of(Call& call, const Tensor& tensor) {
  const DType dtype = dtype_of(tensor.dtype());
  const bool on_device = tensor.place().GetType() == phi::AllocationType::CUSTOM;
  const View listed = on_device ? view(tensor) : declared_view(tensor);
  std::vector<T> values;
  const auto read = [&](auto element) {
    for (int64_t i = 0; i < listed.numel(); ++i) {
      const auto* source =
          listed.as<decltype(element)>() + i * (listed.rank() == 1 ? listed.strides[0] : 1);
      values.push_back(on_device ? call.download(source) : *source);
    }
  };
  switch (dtype) {
    case DType::kInt32: read(int32_t{}); break;
    case DType::kInt64: read(int64_t{}); break;
    case DType::kFloat32: read(float{}); break;
    case DType::kFloat64: read(double{}); break;
    default: fail(ErrorKind::kInvalidArgument, "a size or scale cannot have dtype ", dtype);
  }
  return values;
}

// One for each axis, or none. Old models give one number, in which 0 means none.
Scales scales_of(Call& call, const OptionalTensors& sizes, const OptionalTensor& tensor,
                 Scales scales, size_t axes) {
  if (sizes && !sizes->empty()) return {};
  if (tensor) scales = values_of<double>(call, *tensor);
  if (scales.size() == 1) scales.resize(axes, scales[0]);
  require(scales.empty() || scales.size() >= axes, scales.size(), " scales cannot resize ", axes,
          " axes");
  for (double scale : scales) require(scale > 0, "a scale must be positive, but one is ", scale);
  return scales;
}
Scales listed(const Scales& scales) { return scales; }
Scales listed(float scale) { return scale > 0 ? Scales{scale} : Scales{}; }

Interpolation interpolation(Name method, bool antialias, bool align_corners, int align_mode,
                            const Scales& scales, const Dims& from, const Dims& to) {
  const auto filter = method == "nearest"   ? Interpolation::kNearest
                      : method == "bicubic" ? Interpolation::kCubic
                                            : Interpolation::kLinear;
  const bool centred =
      antialias || (!align_corners && (align_mode == 0 || filter == Interpolation::kCubic));
  Interpolation how{filter, antialias, {}, centred ? 0.5 : 0, align_corners};
  for (int d = 2; d < from.size(); ++d) {
    // Paddle takes a lone row or column of an image from its edge, and not from its middle.
    if (to[d] <= 1 && (align_corners || (from.size() == 4 && !antialias))) {
      how.steps.push_back(0);
    } else if (align_corners) {
      how.steps.push_back((from[d] - 1.0) / (to[d] - 1));
    } else {
      how.steps.push_back(scales.empty() ? 1.0 * from[d] / to[d] : 1 / scales[d - 2]);
    }
  }
  return how;
}

// Keeps a channels-last tensor so.
View allocate_resized(Call& call, Tensor* out, const Dims& shape, const View& model) {
  return shape_of(*out) == shape ? allocate_ordered(call, out, model) : call.allocate(out, shape);
}

template <bool antialias, class Scale>
void interpolate(Call& call, const Tensor& x, const OptionalTensor& size_tensor,
                 const OptionalTensors& size_tensors, const OptionalTensor& scale_tensor,
                 Name layout, int depth, int height, int width, Scale scale, Name method,
                 bool align_corners, int align_mode, Tensor* out) {
  const DataFormat format(layout);
  const View stored = view(x), input = format(stored);
  const int axes = input.rank() - 2;
  require(axes >= 1 && axes <= 3, "x must have 3 to 5 dimensions, but has shape ", stored.shape);

  const Scales scales = scales_of(call, size_tensors, scale_tensor, listed(scale), axes);
  Dims sizes = Dims{depth, height, width}.range(3 - axes, 3);
  if (size_tensors && !size_tensors->empty()) {
    sizes = {};
    for (const Tensor* size : *size_tensors) {
      sizes = join(sizes, dims(values_of<int64_t>(call, *size)));
    }
  } else if (size_tensor) {
    sizes = dims(values_of<int64_t>(call, *size_tensor));
  } else if (!scales.empty()) {
    for (int d = 0; d < axes; ++d) sizes[d] = input.shape[d + 2] * scales[d];
  }
  require(
      sizes.size() == axes && (input.empty() || *std::min_element(sizes.begin(), sizes.end()) > 0),
      "shape ", stored.shape, " cannot be resized to ", sizes);

  Dims shape = stored.shape;
  std::copy(sizes.begin(), sizes.end(), shape.begin() + (format.channels_last() ? 1 : 2));
  const View result = format(allocate_resized(call, out, shape, stored));
  ops::interpolate(call, input,
                   interpolation(method, antialias, align_corners, align_mode, scales, input.shape,
                                 result.shape),
                   result);
}

template <bool antialias, class Scale>
void interpolate_grad(Call& call, const Tensor& x, const OptionalTensor&,
                      const OptionalTensors& size_tensors, const OptionalTensor& scale_tensor,
                      const Tensor& dout, Name layout, int, int, int, Scale scale, Name method,
                      bool align_corners, int align_mode, Tensor* dx) {
  const DataFormat format(layout);
  const View stored = view(dout), incoming = format(stored);
  const Scales scales =
      scales_of(call, size_tensors, scale_tensor, listed(scale), incoming.rank() - 2);
  const View result = format(allocate_resized(call, dx, shape_of(x), stored));
  ops::interpolate_grad(call, incoming,
                        interpolation(method, antialias, align_corners, align_mode, scales,
                                      result.shape, incoming.shape),
                        result);
}

void sizes_stay_put(phi::Kernel* kernel) {
  for (int input : {1, 2, 3}) input_stays_put(kernel, input);
}

}  // namespace
}  // namespace nvgpu

// The kernels differ only in their names, dtypes and the type of `scale`.
#define NVGPU_INTERPOLATION(name, Function, antialias, Scale, ...)                  \
  namespace nvgpu {                                                                 \
  constexpr auto Function = interpolate<antialias, Scale>;                          \
  constexpr auto Function##Grad = interpolate_grad<antialias, Scale>;               \
  }                                                                                 \
  NVGPU_VIEW_KERNEL(name, Function, __VA_ARGS__) { nvgpu::sizes_stay_put(kernel); } \
  NVGPU_VIEW_KERNEL(name##_grad, Function##Grad, kFloats) { nvgpu::sizes_stay_put(kernel); }

NVGPU_INTERPOLATION(nearest_interp, NearestInterp, false, const Scales&, kFloats, DType::kUInt8,
                    kIndices)
NVGPU_INTERPOLATION(linear_interp, LinearInterp, false, const Scales&, kFloats, DType::kUInt8)
NVGPU_INTERPOLATION(bilinear_interp, BilinearInterp, false, const Scales&, kFloats, DType::kUInt8)
NVGPU_INTERPOLATION(trilinear_interp, TrilinearInterp, false, const Scales&, kFloats, DType::kUInt8)
NVGPU_INTERPOLATION(bicubic_interp, BicubicInterp, false, const Scales&, kFloats)
NVGPU_INTERPOLATION(interp_antialias, InterpAntialias, true, const Scales&, kFloats, DType::kUInt8)
NVGPU_INTERPOLATION(legacy_nearest_interp, LegacyNearestInterp, false, float, kFloats,
                    DType::kUInt8, kIndices)
NVGPU_INTERPOLATION(legacy_bilinear_interp, LegacyBilinearInterp, false, float, kFloats,
                    DType::kUInt8, kIndices)
