#include "headers/nn/channel_order.h"

#include "kernels/device/sizes.h"
#include "kernels/primitives/copy.h"

namespace nvgpu {

Dims strides_in(ChannelOrder order, const Dims& shape) {
  if (order == ChannelOrder::kFirst) return dense_strides(shape);
  Dims stored = shape;
  stored.erase(1);
  stored.push_back(shape[1]);
  Dims strides = dense_strides(stored).range(0, shape.size() - 1);
  strides.insert(1, 1);
  return strides;
}

ChannelOrder channel_order(const View& view) {
  if (view.shape[1] == 1) return ChannelOrder::kFirst;
  for (int axis = view.rank() - 1; axis > 1; --axis) {
    if (view.shape[axis] == 1) continue;
    const bool channels_nearer = view.strides[1] == 1 && view.strides[axis] > 1;
    return channels_nearer ? ChannelOrder::kLast : ChannelOrder::kFirst;
  }
  return ChannelOrder::kLast;
}

View scratch_in(Context& ctx, ChannelOrder order, DType dtype, const Dims& shape) {
  return {ctx.scratch(dtype, shape).data, dtype, shape, strides_in(order, shape)};
}

View staging_for(Context& ctx, const View& view, ChannelOrder order, DType dtype) {
  const View wanted{view.data, dtype, view.shape, strides_in(order, view.shape)};
  const bool aligned = view.is_aligned_to(kPackBytes);
  if (aligned && view.dtype == dtype && same_elements(view, wanted)) return wanted;
  return scratch_in(ctx, order, dtype, view.shape);
}

View arranged(Context& ctx, const View& view, ChannelOrder order, DType dtype) {
  const View staging = staging_for(ctx, view, order, dtype);
  if (staging.data != view.data) copy(ctx, view, staging);
  return staging;
}

}  // namespace nvgpu
