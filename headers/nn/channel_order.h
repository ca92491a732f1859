#pragma once

// The two memory orders of a tensor that is indexed [batch, channel, positions...].

#include "headers/context.h"

namespace nvgpu {

enum class ChannelOrder { kFirst, kLast };

Dims strides_in(ChannelOrder order, const Dims& shape);

// The order that the strides are nearest to.
ChannelOrder channel_order(const View& view);

// `view` itself if it is dense in that order, starts at a pack boundary and has that dtype, and
// otherwise uninitialised scratch memory of its shape that does.
View staging_for(Context& ctx, const View& view, ChannelOrder order, DType dtype);

// The same, holding the values of `view`.
View arranged(Context& ctx, const View& view, ChannelOrder order, DType dtype);

inline View staging_for(Context& ctx, const View& view, ChannelOrder order) {
  return staging_for(ctx, view, order, view.dtype);
}
inline View arranged(Context& ctx, const View& view, ChannelOrder order) {
  return arranged(ctx, view, order, view.dtype);
}

View scratch_in(Context& ctx, ChannelOrder order, DType dtype, const Dims& shape);

}  // namespace nvgpu
