// The commonest float32 depthwise layers, channels first: 3 x 3 or 5 x 5, and with an output of the
// input's size. A thread takes a square patch of one plane, and loads its rows as packs.

#include "kernels/device/group.cuh"
#include "kernels/nn/convolution/depthwise.cuh"
#include "kernels/primitives/for_range.cuh"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace {

constexpr int kSide = kLanesOf<float>;
// So many patches make the shuffles that end the weight's gradient a tenth of a thread's work.
constexpr int kSummedPatches = 6;

struct Patch {
  int plane, top, left;
};

struct Planes {
  int rows, columns;
  FastDivisor down, across;

  explicit Planes(const View& x)
      : rows(x.shape[2]),
        columns(x.shape[3]),
        down(ceil_div(rows, kSide)),
        across(columns / kSide) {}

  int64_t patches_in_one() const { return int64_t{down.divisor()} * across.divisor(); }

  __device__ Patch patch(uint32_t index) const {
    const int left = across.take_from(index) * kSide, top = down.take_from(index) * kSide;
    return {static_cast<int>(index), top, left};
  }
  __device__ int offset(const Patch& patch, int row) const {
    return (patch.plane * rows + patch.top + row) * columns + patch.left;
  }
  __device__ bool has(const Patch& patch, int row) const {
    return patch.top + row >= 0 && patch.top + row < rows;
  }
};

// A patch's row, and `kMargin` elements on each side. Zeros stand for what is outside the plane.
template <int kMargin>
struct Row {
  float values[kSide + 2 * kMargin] = {};

  __device__ Row(const float* data, const Planes& planes, const Patch& patch, int row) {
    const bool is_inside = planes.has(patch, row);
    const float* const first = data + planes.offset(patch, row);
    take<kSide>(is_inside, first, kMargin);
    if constexpr (kMargin > 0) {
      take<kMargin>(is_inside && patch.left > 0, first - kMargin, 0);
      take<kMargin>(is_inside && patch.left + kSide < planes.columns, first + kSide,
                    kMargin + kSide);
    }
  }

  template <int kCount>
  __device__ void take(bool is_there, const float* source, int at) {
    const auto pack = is_there ? load_pack<kCount>(source) : Pack<float, kCount>{};
#pragma unroll
    for (int i = 0; i < kCount; ++i) values[at + i] = pack[i];
  }
};

// Calls visit(row, column, tap, x) for each product of a patch's result.
template <int kTaps, class Visit>
__device__ void for_each_product(const float* x, const Planes& planes, const Patch& patch,
                                 Visit visit) {
  constexpr int kMargin = kTaps / 2;
#pragma unroll
  for (int source = 0; source < kSide + 2 * kMargin; ++source) {
    const Row<kMargin> read(x, planes, patch, source - kMargin);
#pragma unroll
    for (int row = 0; row < kSide; ++row) {
      if (source < row || source - row >= kTaps) continue;
#pragma unroll
      for (int i = 0; i < kTaps * kSide; ++i) {
        const int shift = i / kSide, column = i % kSide;
        visit(row, column, (source - row) * kTaps + shift, read.values[column + shift]);
      }
    }
  }
}

// With the filter turned round, this is the input's gradient.
template <int kTaps>
struct Filter {
  const float *source, *weights;
  float* result;
  bool is_turned;
  Planes planes;
  FastDivisor filters;

  __device__ void operator()(uint32_t index) const {
    constexpr int kCount = kTaps * kTaps;
    const Patch patch = planes.patch(index);
    uint32_t plane = patch.plane;
    const float* const own = weights + filters.take_from(plane) * kCount;
    float filter[kCount];
#pragma unroll
    for (int tap = 0; tap < kCount; ++tap) filter[tap] = own[is_turned ? kCount - 1 - tap : tap];
    Pack<float, kSide> sums[kSide] = {};
    for_each_product<kTaps>(source, planes, patch, [&](int row, int column, int tap, float x) {
      sums[row][column] += filter[tap] * x;
    });
#pragma unroll
    for (int row = 0; row < kSide; ++row) {
      if (planes.has(patch, row)) store_pack(result + planes.offset(patch, row), sums[row]);
    }
  }
};

// Each warp sums a part of the `count` patches of one filter, and writes [part, filter, tap].
template <int kTaps>
__global__ void __launch_bounds__(kBlockSize)
    weight_grad_of_patches_kernel(const float* x, const float* dy, Planes planes,
                                  FastDivisor filters, int count, float* partials) {
  const GroupPlace place = group_place(kWarpSize);
  uint32_t part = place.group;
  const int filter = filters.take_from(part), first = part * kWarpSize * kSummedPatches;
  const int end = min(first + kWarpSize * kSummedPatches, count);
  float sums[kTaps * kTaps] = {};
#pragma unroll 1
  for (int index = first + place.lane; index < end; index += kWarpSize) {
    Patch patch = planes.patch(index);
    patch.plane = patch.plane * filters.divisor() + filter;  // it counted images
    const Row<0> slopes[kSide] = {{dy, planes, patch, 0},
                                  {dy, planes, patch, 1},
                                  {dy, planes, patch, 2},
                                  {dy, planes, patch, 3}};
    for_each_product<kTaps>(x, planes, patch, [&](int row, int column, int tap, float value) {
      sums[tap] += slopes[row].values[column] * value;
    });
  }
#pragma unroll 1
  for (int distance = 1; distance < kWarpSize; distance *= 2) {
#pragma unroll
    for (float& sum : sums) sum += shuffle_xor(sum, distance);
  }
  if (place.lane > 0 || first >= count) return;
#pragma unroll
  for (int tap = 0; tap < kTaps * kTaps; ++tap)
    partials[place.group * kTaps * kTaps + tap] = sums[tap];
}

template <int kTaps>
void run(Context& ctx, ConvPass pass, const ConvOperands& operands) {
  const auto& [x, w, y] = operands;
  const Planes planes(x);
  const FastDivisor filters(w.shape[0]);
  const int64_t count = x.shape[0] * planes.patches_in_one();
  if (pass != ConvPass::kWeightGrad) {
    const bool is_turned = pass == ConvPass::kInputGrad;
    return for_range(ctx, count * w.shape[0],
                     Filter<kTaps>{(is_turned ? y : x).as<float>(), w.as<float>(),
                                   (is_turned ? x : y).as<float>(), is_turned, planes, filters});
  }
  const int64_t parts = ceil_div(count, kWarpSize * kSummedPatches);
  const View partials = ctx.scratch(DType::kFloat32, join({parts}, w.shape));
  launch(ctx, weight_grad_of_patches_kernel<kTaps>,
         {ceil_div(parts * w.shape[0], kBlockSize / kWarpSize)}, x.as<float>(), y.as<float>(),
         planes, filters, count, partials.as<float>());
  sum_to(ctx, partials, w);
}

}  // namespace

bool try_depthwise_in_packs(Context& ctx, ConvPass pass, const ConvOperands& operands,
                            const Convolution& how) {
  const auto& [x, w, y] = operands;
  const auto is_packed = [](const View& view) {
    return view.dtype == DType::kFloat32 && view.is_dense() && view.is_aligned_to(kPackBytes);
  };
  if (x.rank() != 4 || x.shape != y.shape || x.shape[3] % kSide != 0 || !is_packed(x) ||
      !is_packed(y))
    return false;
  const int64_t taps = w.shape[2];
  if ((taps != 3 && taps != 5) || w.shape != Dims{x.shape[1], 1, taps, taps} || !w.is_dense() ||
      how.padding != Dims{taps / 2, taps / 2} || how.strides != Dims{1, 1} ||
      how.dilations != Dims{1, 1} || !depthwise::fits_32_bits(operands, how, kSide)) {
    return false;
  }
  taps == 3 ? run<3>(ctx, pass, operands) : run<5>(ctx, pass, operands);
  return true;
}

}  // namespace nvgpu
