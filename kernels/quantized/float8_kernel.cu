#include <cuda_fp8.h>

#include "headers/quantized/float8_kernel.h"
#include "kernels/device/group.cuh"
#include "kernels/libraries/cublaslt.h"
#include "kernels/primitives/base/architecture.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/for_each.cuh"

namespace nvgpu {
namespace {

constexpr int kColumns = Float8Blocks::kColumns;
constexpr int kFirstWithFloat8 = 89;

struct Scales {
  float* data;
  int64_t row_stride, column_stride;
  __device__ float& at(int64_t row, int64_t column) const {
    return data[row * row_stride + column * column_stride];
  }
};

Scales scales_in(const View& scales, const Float8Blocks& blocks, const Dims& matrix) {
  const Dims needed = blocks.scales_shape(matrix);
  require(scales.dtype == DType::kFloat32 && scales.rank() == 2 && scales.shape[0] >= needed[0] &&
              scales.shape[1] >= needed[1],
          "a matrix of shape ", matrix, " needs float32 scales of shape ", needed,
          ", but they are ", scales.dtype, " ", scales.shape);
  return {scales.as<float>(), scales.strides[0], scales.strides[1]};
}

// What takes a block's peak to the largest code.
__device__ float gain_for(float peak, const Float8Blocks& blocks) {
  constexpr float kLargestCode = 448, kLargestGain = 0x1p127f;
  constexpr uint32_t kExponentBits = 0x7f800000;
  peak = maximum(peak, static_cast<float>(blocks.least_peak));
  if (peak == 0) return 1;
  const float gain = minimum(kLargestCode / peak, kLargestGain);
  return blocks.in_powers_of_two && !is_nan(gain)
             ? bit_cast<float>(bit_cast<uint32_t>(gain) & kExponentBits)
             : gain;
}

// A group of `width` threads takes a block.
template <class T>
__global__ void quantize_kernel(const T* x, int64_t rows, int64_t columns, Float8Blocks blocks,
                                int width, uint8_t* codes, Scales scales) {
  const auto [block, lane] = group_place(width);
  const int64_t across = ceil_div(columns, kColumns), top = block / across * blocks.rows,
                left = block % across * kColumns;
  const auto for_own = [&, lane = lane](auto visit) {
    for (int i = lane; i < blocks.rows * kColumns; i += width) {
      const int64_t row = top + i / kColumns, column = left + i % kColumns;
      if (row < rows && column < columns) visit(row * columns + column);
    }
  };
  float peak = 0;
  for_own([&](int64_t at) { peak = maximum(peak, fabsf(widen(x[at]))); });
  const float gain = gain_for(group_reduce(peak, width, Larger{}), blocks);
  for_own([&](int64_t at) {
    codes[at] = __nv_cvt_float_to_fp8(widen(x[at]) * gain, __NV_SATFINITE, __NV_E4M3);
  });
  if (lane == 0 && top < rows) scales.at(block / across, block % across) = 1 / gain;
}

struct Rescale {
  Scales scales;
  int row_bits;
  __device__ void operator()(float& out, uint8_t code, int64_t row, int64_t column) const {
    out = widen(bit_cast<float16>(__nv_cvt_fp8_to_halfraw(code, __NV_E4M3))) *
          scales.at(row >> row_bits, column / kColumns);
  }
};

}  // namespace

void ops::quantize_blocks(Context& ctx, const View& x, const Float8Blocks& blocks,
                          const View& codes, const View& scales) {
  const View dense = densified(ctx, x);
  const int width = blocks.rows == 1 ? kWarpSize : kBlockSize;
  dispatch<Join<Halves, Types<float>>>(x.dtype, [&](auto zero) {
    using T = decltype(zero);
    launch(ctx, quantize_kernel<T>,
           {ceil_div(blocks.scales_shape(x.shape).product(), kBlockSize / width)}, dense.as<T>(),
           x.shape[0], x.shape[1], blocks, width, codes.as<uint8_t>(),
           scales_in(scales, blocks, x.shape));
  });
}

void ops::dequantize_blocks(Context& ctx, const View& codes, const View& scales,
                            const Float8Blocks& blocks, const View& out) {
  require(codes.dtype == DType::kFloat8E4M3 && codes.rank() == 2,
          "expected a matrix of float8_e4m3fn, but got ", codes.dtype, " ", codes.shape);
  const Rescale op{scales_in(scales, blocks, codes.shape), blocks.rows == 1 ? 0 : 7};
  dispatch<Types<bfloat16, float>>(out.dtype, [&](auto zero) {
    for_each(ctx, op, write<decltype(zero)>(out), read<uint8_t>(as_bits(codes)),
             coordinate(out.shape, 0), coordinate(out.shape, 1));
  });
}

void ops::float8_product(Context& ctx, const View& a, const View& b, double factor,
                         const OptionalView& bias, const View& out) {
  const GemmOptions options{bias, false, factor};
  const bool is_whole =
      !out.empty() && a.shape[2] > 0 && (a.shape[2] | b.shape[2]) % kPackBytes == 0;
  if (!kEmulated && architecture_of(ctx.device) >= kFirstWithFloat8 &&
      a.dtype == DType::kFloat8E4M3 && b.dtype == a.dtype && is_whole) {
    // The library wants both factors to lie along the inner axis.
    const View left = densified(ctx, a), right = densified(ctx, b.transpose(1, 2)).transpose(1, 2);
    const auto for_all = [&](const View& x) {
      return x.broadcast_to(x.shape.with(0, out.shape[0]));
    };
    if (left.is_aligned_to(kPackBytes) && right.is_aligned_to(kPackBytes) &&
        cublaslt::try_gemm(ctx, for_all(left), for_all(right), out, options))
      return;
  }
  gemm(ctx, converted(ctx, a, out.dtype), converted(ctx, b, out.dtype), out,
       options);  // which holds every code exactly
}

}  // namespace nvgpu
