#include "headers/vision/boxes_kernel.h"
#include "kernels/primitives/for_each.cuh"
#include "kernels/vision/box.cuh"

namespace nvgpu {
namespace {

struct Prior {
  static constexpr int kLanes = 1;
  const double* sizes;
  double step_x, step_y, width, height, offset;
  bool clip;

  template <class A>
  __device__ void operator()(A* out, int64_t row, int64_t column, int64_t size) const {
    auto box =
        Box<double>::around((column + offset) * step_x / width, (row + offset) * step_y / height,
                            sizes[2 * size] / width, sizes[2 * size + 1] / height);
    if (clip) box = box.clipped(1, 1);
    out[0] = box.left, out[1] = box.top, out[2] = box.right, out[3] = box.bottom;
  }
};

struct Code {
  static constexpr int kLanes = 1;
  bool decodes, in_pixels;

  template <class A>
  __device__ void operator()(A* out, const A* in, const A* corners, const A* variance) const {
    const A extra = in_pixels;
    const Box<A> prior{corners[0], corners[1], corners[2], corners[3]};
    if (decodes) {
      *reinterpret_cast<Box<A>*>(out) =
          prior.moved(in[0] * variance[0], in[1] * variance[1], in[2] * variance[2],
                      in[3] * variance[3], extra);
      return;
    }
    // As in Paddle, `extra` moves the prior's centre and not the box's.
    const Box<A> box{in[0], in[1], in[2], in[3]};
    const A width = prior.width(extra), height = prior.height(extra);
    out[0] = ((box.left + box.right - width) / 2 - prior.left) / width / variance[0];
    out[1] = ((box.top + box.bottom - height) / 2 - prior.top) / height / variance[1];
    out[2] = log(fabs(box.width(extra) / width)) / variance[2];
    out[3] = log(fabs(box.height(extra) / height)) / variance[3];
  }
};

void code(Context& ctx, Code op, const View& in, const View& priors, const View& variances,
          const View& out) {
  const View result = wide_staging(ctx, out);
  dispatch<BoxTypes>(result.dtype, [&](auto zero) {
    const auto each_box = [&](const View& boxes) {
      const View dense = densified(ctx, converted(ctx, boxes, result.dtype));
      return address<decltype(zero)>(dense.select(dense.rank() - 1, 0));
    };
    for_each(ctx, op, each_box(result), each_box(in), each_box(priors), each_box(variances));
  });
  copy(ctx, result, out);
}

}  // namespace

void ops::prior_box(Context& ctx, const PriorBoxes& priors, const View& out) {
  const Prior op{reinterpret_cast<const double*>(uploaded(ctx, priors.sizes)),
                 priors.step[0],
                 priors.step[1],
                 priors.image[0],
                 priors.image[1],
                 priors.offset,
                 priors.clip};
  const View result = wide_staging(ctx, out), firsts = result.select(3, 0);
  dispatch<BoxTypes>(result.dtype, [&](auto zero) {
    for_each(ctx, op, address<decltype(zero)>(firsts), coordinate(firsts.shape, 0),
             coordinate(firsts.shape, 1), coordinate(firsts.shape, 2));
  });
  copy(ctx, result, out);
}

void ops::encode_boxes(Context& ctx, const View& boxes, const View& priors, const View& variances,
                       bool in_pixels, const View& out) {
  code(ctx, {false, in_pixels}, boxes, priors, variances, out);
}

void ops::decode_boxes(Context& ctx, const View& codes, const View& priors, const View& variances,
                       bool in_pixels, const View& out) {
  code(ctx, {true, in_pixels}, codes, priors, variances, out);
}

}  // namespace nvgpu
