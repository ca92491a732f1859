#include <algorithm>

#include "headers/tensor/creation_kernel.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/for_each.cuh"
#include "kernels/primitives/for_range.cuh"

namespace nvgpu {
namespace {

// Floats are worked out in double, since a float cannot count past 2^24.
template <class T>
struct Progression {
  using Wide = std::conditional_t<kIsFloating<T>, double, uint64_t>;
  Wide start, step;
  T* out;
  __device__ void operator()(int64_t i) const { out[i] = convert<T>(start + i * step); }
};

struct Spaced {
  double start, stop, base;
  bool exponentiates, will_truncate;
  int64_t last;
  double* out;

  __device__ void operator()(int64_t i) const {
    // Counting from the nearer end makes both ends exact. Each is divided alone against overflow.
    const bool from_start = 2 * i <= last;
    const double steps = from_start ? i : i - last;
    double value = from_start ? start : stop;
    if (steps != 0) value += steps * (stop / last - start / last);
    double magnitude = max(fabs(start), fabs(stop));
    if (exponentiates) magnitude = fabs(value = pow(base, value));
    // A whole number that came out a few ulps short must not be truncated to the one before.
    constexpr double kRoundingError = 0x1p-48;
    const bool is_whole = fabs(value - rint(value)) <= kRoundingError * magnitude;
    out[i] = will_truncate && is_whole ? rint(value) : value;
  }
};

// A lower triangle without its empty rows and columns. An upper one is a lower one turned half
// way round.
struct LowerCells {
  int64_t first_row, rows, first_length, columns;

  explicit LowerCells(const ops::Triangle& whole) {
    const int64_t offset = whole.lower ? whole.offset : whole.columns - whole.rows - whole.offset;
    first_row = std::max<int64_t>(-offset, 0);
    rows = std::max<int64_t>(whole.rows - first_row, 0);
    columns = std::clamp<int64_t>(whole.rows + offset, 0, whole.columns);
    first_length = std::min(first_row + offset + 1, columns);
  }

  // Each row is one longer than the last, until it spans all the columns.
  __host__ __device__ int64_t cells_above(int64_t row) const {
    const int64_t growing = row < columns - first_length ? row : columns - first_length;
    return growing * first_length + growing * (growing - 1) / 2 + (row - growing) * columns;
  }
};

template <class T>
struct ListCell {
  static constexpr int kLanes = 1;
  ops::Triangle whole;
  LowerCells cells;
  T* out;

  __device__ void operator()(int64_t row, int64_t column) const {
    if (column >= cells.first_length + row) return;
    const int64_t count = cells.cells_above(cells.rows), position = cells.cells_above(row) + column;
    T* const pair = out + (whole.lower ? position : count - 1 - position);
    row += cells.first_row;
    pair[0] = whole.lower ? row : whole.rows - 1 - row;
    pair[count] = whole.lower ? column : whole.columns - 1 - column;
  }
};

}  // namespace

void ops::arange(Context& ctx, const Scalar& start, const Scalar& step, const View& out) {
  dispatch<Join<Floats, Indices>>(out.dtype, [&](auto zero) {
    using T = decltype(zero);
    using Wide = typename Progression<T>::Wide;
    for_range(ctx, out.numel(),
              Progression<T>{scalar_as<Wide>(start), scalar_as<Wide>(step), out.as<T>()});
  });
}

void ops::linspace(Context& ctx, double start, double stop, std::optional<double> base,
                   const View& out) {
  const View values = out.dtype == DType::kFloat64 ? out : ctx.scratch(DType::kFloat64, out.shape);
  for_range(ctx, out.numel(),
            Spaced{start, stop, base.value_or(0), base.has_value(), !is_floating(out.dtype),
                   out.numel() - 1, values.as<double>()});
  copy(ctx, values, out);
}

void ops::eye(Context& ctx, const View& out) {
  fill(ctx, 0, out);
  fill(ctx, 1, out.diagonal(0, 0, 1));
}

int64_t ops::cell_count(const Triangle& triangle) {
  const LowerCells cells(triangle);
  return cells.cells_above(cells.rows);
}

void ops::triangle_indices(Context& ctx, const Triangle& triangle, const View& out) {
  const LowerCells cells(triangle);
  const Dims box{cells.rows, cells.columns};
  dispatch<Indices>(out.dtype, [&](auto zero) {
    using T = decltype(zero);
    for_each(ctx, ListCell<T>{triangle, cells, out.as<T>()}, coordinate(box, 0),
             coordinate(box, 1));
  });
}

}  // namespace nvgpu
