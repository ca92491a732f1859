// All three passes are one sum of products, over operands whose axes have been rearranged.

#include "headers/nn/channel_order.h"
#include "kernels/device/numbers/element.cuh"
#include "kernels/nn/convolution/paths.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/for_range.cuh"

namespace nvgpu {
namespace {

constexpr int kAxes = 3;

// Along each axis, x_position = y_position * stride + w_position * dilation - padding.
struct Axis {
  int64_t result_size = 1, a_size = 1, b_size = 1;
  int64_t stride = 1, dilation = 1, padding = 0;
};

// result[i, position, j] sums over the positions of `b`. Each ties the result's position to one of
// `a`, and adds the dot product of a[i, that position, group of j, :] and b[j, own position, :].
//
//   pass        result  a  b  i                 j               :
//   forward     y       x  w  image             output channel  input channel of the group
//   input grad  x       y  w  image             input channel   output channel of the group
//   weight grad w       x  y  channel of group  output channel  image
template <class A>
struct Contraction {
  ConvPass pass;
  Axis axes[kAxes];
  int64_t columns, groups, depth;
  const A* a;
  const A* b;
  A* result;

  __device__ int64_t a_size(int d) const { return axes[d].a_size; }
  __device__ int64_t b_size(int d) const { return axes[d].b_size; }

  // The position in `a`, or -1 if there is none.
  __device__ int64_t tied_position(int d, int64_t own, int64_t in_b) const {
    const Axis& axis = axes[d];
    int64_t position;
    if (pass == ConvPass::kForward) {
      position = own * axis.stride + in_b * axis.dilation - axis.padding;
    } else if (pass == ConvPass::kWeightGrad) {
      position = in_b * axis.stride + own * axis.dilation - axis.padding;
    } else {
      position = own + axis.padding - in_b * axis.dilation;
      if (axis.stride > 1) position = position % axis.stride ? -1 : position / axis.stride;
    }
    return position >= 0 && position < a_size(d) ? position : -1;
  }

  // Four sums side by side, so that each addition need not wait for the last.
  __device__ A dot(const A* p, const A* q) const {
    A s0 = 0, s1 = 0, s2 = 0, s3 = 0;
    int64_t k = 0;
#pragma unroll 1
    for (; k + 4 <= depth; k += 4) {
      s0 += p[k] * q[k], s1 += p[k + 1] * q[k + 1];
      s2 += p[k + 2] * q[k + 2], s3 += p[k + 3] * q[k + 3];
    }
#pragma unroll 1
    for (; k < depth; ++k) s0 += p[k] * q[k];
    return (s0 + s1) + (s2 + s3);
  }

  template <class Index>
  __device__ void operator()(Index index) const {
    const Index j = index % static_cast<Index>(columns);
    const Index group = j / static_cast<Index>(columns / groups);
    Index i = index / static_cast<Index>(columns), own[kAxes];
    for (int d = kAxes - 1; d >= 0; --d) {
      const Index size = axes[d].result_size;
      own[d] = size == 1 ? 0 : i % size;
      i = size == 1 ? i : i / size;
    }
    double total = 0;
    for (int64_t b0 = 0; b0 < b_size(0); ++b0) {
      const int64_t a0 = tied_position(0, own[0], b0);
      for (int64_t b1 = 0; a0 >= 0 && b1 < b_size(1); ++b1) {
        const int64_t a1 = tied_position(1, own[1], b1);
        const int64_t a_row = ((i * a_size(0) + a0) * a_size(1) + a1) * a_size(2);
        const int64_t b_row = ((j * b_size(0) + b0) * b_size(1) + b1) * b_size(2);
        for (int64_t b2 = 0; a1 >= 0 && b2 < b_size(2); ++b2) {
          const int64_t a2 = tied_position(2, own[2], b2);
          if (a2 < 0) continue;
          total += dot(a + ((a_row + a2) * groups + group) * depth, b + (b_row + b2) * depth);
        }
      }
    }
    result[index] = static_cast<A>(total);
  }
};

// Splits `axis` into the group and the place within it.
View grouped(const View& view, int axis, int64_t groups) {
  Dims shape = view.shape.with(axis, view.shape[axis] / groups);
  shape.insert(axis, groups);
  return view.reshape(shape);
}

}  // namespace

void direct_convolution(Context& ctx, ConvPass pass, const ConvOperands& operands,
                        const Convolution& how) {
  const auto& [x, w, y] = operands;
  const int last = x.rank() - 1;
  View a, b, result;
  if (pass == ConvPass::kForward) {
    a = x.move_axis(1, last), b = w.move_axis(1, last), result = y;
  } else if (pass == ConvPass::kInputGrad) {
    a = y.move_axis(1, last), b = grouped(w, 0, how.groups).move_axis(1, last + 1), result = x;
  } else {
    a = grouped(x, 1, how.groups).move_axis(1, last + 1).move_axis(0, last + 1);
    b = y.move_axis(0, last), result = w.transpose(0, 1);
  }

  const DType dtype = compute_dtype(x.dtype);
  const View staging = staging_for(ctx, result, ChannelOrder::kLast, dtype);
  dispatch<WideFloats>(dtype, [&](auto zero) {
    using A = decltype(zero);
    const auto packed = [&](const View& view) {
      return arranged(ctx, view, ChannelOrder::kFirst, dtype).template as<A>();
    };
    Contraction<A> contraction{pass,           {},        result.shape[1], how.groups,
                               b.shape.back(), packed(a), packed(b),       staging.as<A>()};
    for (int d = 0; d < how.strides.size(); ++d) {
      const int64_t a_size = (pass == ConvPass::kInputGrad ? operands.y : operands.x).shape[2 + d];
      const int64_t b_size = (pass == ConvPass::kWeightGrad ? operands.y : operands.w).shape[2 + d];
      contraction.axes[kAxes - how.strides.size() + d] = {
          result.shape[2 + d], a_size, b_size, how.strides[d], how.dilations[d], how.padding[d]};
    }
    for_range(ctx, result.numel(), contraction);
  });
  copy(ctx, staging, result);
}

}  // namespace nvgpu
