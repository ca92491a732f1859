#pragma once

// Pooling regions of images [batch, channel, height, width] into bins [region, channel, rows,
// columns].

#include "headers/context.h"

namespace nvgpu {

struct Regions {
  View boxes;   // [region, 4]: left, top, right and bottom
  View counts;  // [batch]: how many of them, in order, lie in each image
  float scale;  // from their units to pixels
};

struct RoiAlignment {
  int samples;   // along each side of a bin; if not positive, one for each pixel that it spans
  bool aligned;  // coordinates name the edges of pixels, and not their centres
};

namespace ops {

// The mean of bilinear samples.
void roi_align(Context& ctx, const View& x, const Regions& regions, RoiAlignment how,
               const View& out);
void roi_align_grad(Context& ctx, const View& dout, const Regions& regions, RoiAlignment how,
                    const View& dx);

// The largest pixel. `argmax` gets its row * width + column, or -1 if the bin is empty.
void roi_pool(Context& ctx, const View& x, const Regions& regions, const View& out,
              const View& argmax);
void roi_pool_grad(Context& ctx, const View& dout, const Regions& regions, const View& argmax,
                   const View& dx);

// The mean pixel, of a channel that only this bin reads.
void psroi_pool(Context& ctx, const View& x, const Regions& regions, const View& out);
void psroi_pool_grad(Context& ctx, const View& dout, const Regions& regions, const View& dx);

}  // namespace ops
}  // namespace nvgpu
