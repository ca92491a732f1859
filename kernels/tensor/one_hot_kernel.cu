#include "headers/tensor/one_hot_kernel.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/for_each.cuh"
#include "kernels/primitives/index_range.cuh"

namespace nvgpu {
namespace {

struct MarkClass {
  static constexpr int kLanes = 1;
  int64_t count;
  IndexRange classes;
  bool allow_out_of_range;

  __device__ void operator()(int64_t label, float* row) const {
    if (allow_out_of_range ? label >= 0 && label < count : classes.resolve(label)) row[label] = 1;
  }
};

// Paddle also allows lengths that are floats.
struct IsWithinLength {
  __device__ void operator()(bool& within, double length, int64_t position) const {
    within = position < length;
  }
};

// Where to work in `dtype` before copying to `out`. It spares these ops a kernel for every dtype.
View staged_as(Context& ctx, DType dtype, const View& out) {
  return out.dtype == dtype ? out : ctx.scratch(dtype, out.shape);
}

}  // namespace

void ops::one_hot(Context& ctx, const View& labels, bool allow_out_of_range, const View& out) {
  const int64_t count = out.shape.back();
  const View marks = staged_as(ctx, DType::kFloat32, out);
  const View rows{marks.data, marks.dtype, labels.shape, marks.strides.range(0, labels.rank())};
  fill(ctx, 0, marks);
  dispatch<Indices>(labels.dtype, [&](auto zero) {
    for_each(ctx, MarkClass{count, IndexRange::from_zero(ctx, count), allow_out_of_range},
             read<decltype(zero)>(labels), address<float>(rows));
  });
  copy(ctx, marks, out);
}

void ops::sequence_mask(Context& ctx, const View& lengths, const View& out) {
  const View limits = converted(ctx, lengths, DType::kFloat64).unsqueeze(lengths.rank());
  const View mask = staged_as(ctx, DType::kBool, out);
  for_each(ctx, IsWithinLength{}, write<bool>(mask), read<double>(limits),
           coordinate(out.shape, lengths.rank()));
  copy(ctx, mask, out);
}

}  // namespace nvgpu
