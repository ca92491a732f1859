#include "kernels/device/numbers/element.cuh"
#include "kernels/primitives/launch.cuh"
#include "kernels/primitives/plans/offsets.h"
#include "kernels/primitives/transpose.h"

namespace nvgpu {
namespace {

// With a thinner matrix most of a tile is idle, and the plain copy's loads hit in L1 anyway.
constexpr int64_t kThinnestSide = 16;

template <class T>
constexpr int kTileSide = sizeof(T) <= 4 ? 64 : 32;

// Rows are dense in the source, and columns in the target.
struct Matrices {
  int64_t rows, columns;
  int64_t source_row_stride, target_column_stride;
  FastDivisor tiles_down, tiles_across;
  Offsets source_batches, target_batches;
};

template <class T>
__global__ void __launch_bounds__(kBlockSize)
    transpose_kernel(const T* __restrict__ source, T* __restrict__ target,
                     const __grid_constant__ Matrices matrices) {
  constexpr int kSide = kTileSide<T>, kLinesPerPass = kBlockSize / kSide;
  // One extra word per line puts the elements of a column into different banks.
  __shared__ T tile[kSide][kSide + ceil_div(4, sizeof(T))];

  const uint32_t strip = matrices.tiles_across.quotient(blockIdx.x);
  const uint32_t batch = matrices.tiles_down.quotient(strip);
  const int64_t top = int64_t{strip - batch * matrices.tiles_down.divisor()} * kSide;
  const int64_t left = int64_t{blockIdx.x - strip * matrices.tiles_across.divisor()} * kSide;
  const int height = min(matrices.rows - top, int64_t{kSide});
  const int width = min(matrices.columns - left, int64_t{kSide});
  const int along = threadIdx.x % kSide, line = threadIdx.x / kSide;

  source += matrices.source_batches(batch) + (top + line) * matrices.source_row_stride + left;
  T loaded[kSide / kLinesPerPass];
#pragma unroll
  for (int i = 0; i < kSide; i += kLinesPerPass) {
    const bool inside = line + i < height && along < width;
    loaded[i / kLinesPerPass] = inside ? source[i * matrices.source_row_stride + along] : T{};
  }
#pragma unroll
  for (int i = 0; i < kSide; i += kLinesPerPass) tile[line + i][along] = loaded[i / kLinesPerPass];
  __syncthreads();

  target += matrices.target_batches(batch) + (left + line) * matrices.target_column_stride + top;
#pragma unroll
  for (int i = 0; i < kSide; i += kLinesPerPass) {
    if (line + i < width && along < height) {
      target[i * matrices.target_column_stride + along] = tile[along][line + i];
    }
  }
}

}  // namespace

bool try_transposing_copy(Context& ctx, const View& source, const View& target) {
  const int down = target.rank() - 1;
  if (down < 1 || down > Offsets::kMaxRank || target.strides[down] != 1) return false;
  int across = down - 1;
  while (across >= 0 && source.strides[across] != 1) --across;
  if (across < 0 || (source.strides[down] >= -1 && source.strides[down] <= 1)) return false;
  const int64_t rows = target.shape[down], columns = target.shape[across];
  if (rows < kThinnestSide || columns < kThinnestSide) return false;

  const Dims batches = target.shape.with(down, 1).with(across, 1);
  dispatch<Bits>(target.dtype, [&](auto zero) {
    using T = decltype(zero);
    const int64_t tiles_down = ceil_div(rows, kTileSide<T>);
    const int64_t tiles_across = ceil_div(columns, kTileSide<T>);
    launch(ctx, transpose_kernel<T>, {batches.product() * tiles_down * tiles_across},
           source.as<T>(), target.as<T>(),
           {rows, columns, source.strides[down], target.strides[across], FastDivisor(tiles_down),
            FastDivisor(tiles_across), Offsets(batches, source.strides),
            Offsets(batches, target.strides)});
  });
  return true;
}

}  // namespace nvgpu
