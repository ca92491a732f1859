// Seen as matrices whose rows start at the axis, the pieces lie side by side in the whole. A kernel
// walks the whole in memory order and looks each column's piece up in a table, so that many pieces
// take one launch, and narrow ones do not each make a pass that uses a sliver of every cache line.

#include <algorithm>

#include "headers/tensor/concat_kernel.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/for_each.cuh"

namespace nvgpu {
namespace {

// The table travels in a kernel's arguments, and a kilobyte of those does not yet slow a launch.
constexpr int kTableCapacity = 64;

template <class T>
struct PieceTable {
  struct Entry {
    T* origin;  // where the piece would have the whole's column 0
    int32_t row_stride;
    uint32_t end;  // one past its last column in the whole
    __device__ T* at(int32_t row, uint32_t column) const {
      return origin + int64_t{row} * row_stride + column;
    }
  };
  int count;
  Entry entries[kTableCapacity];

  // The piece that holds `column`, by a binary search that takes every thread as many steps.
  __device__ int find(uint32_t column) const {
    int first = 0;
    for (int length = count; length > 1; length -= length / 2) {
      if (column >= entries[first + length / 2 - 1].end) first += length / 2;
    }
    return first;
  }
};

// Neighbouring pieces that share a launch. The whole and each piece are matrices with dense rows.
struct Batch {
  View whole;
  const View* pieces;
  int count;

  // The largest type of whose elements every row is made, at aligned addresses.
  DType word_dtype() const {
    const int64_t size = size_of(whole.dtype);
    const auto boundaries = [&](const View& matrix) {
      const int64_t row_stride = matrix.shape[0] > 1 ? matrix.strides[0] : 0;
      return reinterpret_cast<intptr_t>(matrix.data) | matrix.shape[1] * size | row_stride * size;
    };
    int64_t all = boundaries(whole) | kPackBytes;  // its lowest set bit divides every one of them
    for (int i = 0; i < count; ++i) all |= boundaries(pieces[i]);
    constexpr DType kWords[] = {DType::kUInt8, DType::kInt16, DType::kInt32, DType::kInt64,
                                DType::kComplex128};
    return kWords[__builtin_ctzll(all)];
  }

  template <class T>
  int64_t in_words(int64_t elements) const {
    return elements * size_of(whole.dtype) / int64_t{sizeof(T)};
  }

  template <class T>
  View whole_as() const {
    const Dims shape{whole.shape[0], in_words<T>(whole.shape[1])};
    return {whole.data, kDType<T>, shape, {in_words<T>(whole.strides[0]), 1}};
  }

  template <class T>
  PieceTable<T> table() const {
    PieceTable<T> table{count, {}};
    uint32_t column = 0;
    for (int i = 0; i < count; ++i) {
      T* const origin = pieces[i].as<T>() - column;
      column += in_words<T>(pieces[i].shape[1]);
      table.entries[i] = {origin, static_cast<int32_t>(in_words<T>(pieces[i].strides[0])), column};
    }
    return table;
  }
};

// One launch of join_kernel. Sizes count words of type T, and `width` is the batch's row.
template <class T>
struct Joining {
  static constexpr int kLanes = kLanesOf<T>;
  using Words = Pack<T, kLanes>;

  T* whole;
  int64_t row_stride;
  FastDivisor width;
  uint32_t count;
  PieceTable<T> table;

  // The `lanes` words from (row, column) on, which may run on into other pieces and rows.
  __device__ Words load(uint32_t row, uint32_t column, int lanes) const {
    int piece = table.find(column);
    auto entry = table.entries[piece];
    const T* source = entry.at(row, column);
    Words words{};
    if (column + kLanes <= entry.end) {
      if (misalignment<kLanes>(source) == 0) return load_pack<kLanes>(source);
#pragma unroll
      for (int lane = 0; lane < kLanes; ++lane) words[lane] = source[lane];
      return words;
    }
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
      if (column == entry.end) {
        if (++piece == table.count) piece = 0, column = 0, ++row;
        entry = table.entries[piece];
      }
      if (lane < lanes) words[lane] = *entry.at(row, column);
      ++column;
    }
    return words;
  }

  __device__ void store(uint32_t row, uint32_t column, int lanes, const Words& words) const {
    T* const target = whole + row * row_stride + column;
    const int64_t gap = row_stride - width.divisor();
    const bool unbroken = lanes == kLanes && (gap == 0 || column + kLanes <= width.divisor());
    if (unbroken && misalignment<kLanes>(target) == 0) return store_pack(target, words);
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
      if (lane < lanes) target[lane + width.quotient(column + lane) * gap] = words[lane];
    }
  }
};

// Each thread fills one pack of the whole, so stores are wide whatever the pieces' alignment.
template <class T>
__global__ void __launch_bounds__(kBlockSize) join_kernel(const __grid_constant__ Joining<T> job) {
  constexpr uint32_t kLanes = Joining<T>::kLanes;
  const uint32_t first = (blockIdx.x * kBlockSize + threadIdx.x) * kLanes;
  if (first >= job.count) return;
  const uint32_t row = job.width.quotient(first), column = first - row * job.width.divisor();
  const int lanes = min(job.count - first, uint32_t{kLanes});
  job.store(row, column, lanes, job.load(row, column, lanes));
}

void join_batch(Context& ctx, const Batch& batch) {
  dispatch<Bits>(batch.word_dtype(), [&](auto zero) {
    using T = decltype(zero);
    const View whole = batch.whole_as<T>();
    const Joining<T> job{whole.as<T>(), whole.strides[0], FastDivisor(whole.shape[1]),
                         static_cast<uint32_t>(whole.numel()), batch.table<T>()};
    launch(ctx, join_kernel<T>, {ceil_div(job.count, kBlockSize * job.kLanes)}, job);
  });
}

template <class T>
struct StoreInPiece {
  PieceTable<T> table;
  __device__ void operator()(T word, int64_t row, int64_t column) const {
    *table.entries[table.find(column)].at(row, column) = word;
  }
};

void split_batch(Context& ctx, const Batch& batch) {
  dispatch<Bits>(batch.word_dtype(), [&](auto zero) {
    using T = decltype(zero);
    const View whole = batch.whole_as<T>();
    for_each(ctx, StoreInPiece<T>{batch.table<T>()}, read<T>(whole), coordinate(whole.shape, 0),
             coordinate(whole.shape, 1));
  });
}

OptionalView as_matrix(const View& view, int axis) {
  const int64_t rows = view.shape.range(0, axis).product();
  const OptionalView matrix = view.try_reshape({rows, view.numel() / rows});
  const bool has_dense_rows = matrix && (matrix->shape[1] == 1 || matrix->strides[1] == 1);
  return has_dense_rows ? matrix : std::nullopt;
}

// Calls move_batch(ctx, batch) for each run of pieces that are `batchable` and that a table can
// describe, and move_one(piece, its part of the whole) for the others.
template <class Batchable, class MoveBatch, class MoveOne>
void for_each_batch(Context& ctx, const View& whole, int axis, const std::vector<View>& pieces,
                    Batchable batchable, MoveBatch move_batch, MoveOne move_one) {
  if (whole.empty()) return;
  const OptionalView whole_matrix = as_matrix(whole, axis);
  const int64_t inner = whole.shape.range(axis + 1, whole.rank()).product();
  const int64_t limit = narrow_offset_limit();

  std::vector<View> run;
  int64_t position = 0, run_width = 0;
  const auto finish_run = [&] {
    if (run.empty()) return;
    const View part = whole_matrix->slice(1, position * inner - run_width, run_width);
    if (run.size() == 1) {
      move_one(run[0], part);
    } else {
      move_batch(ctx, Batch{part, run.data(), static_cast<int>(run.size())});
    }
    run.clear();
    run_width = 0;
  };
  for (const View& piece : pieces) {
    if (piece.empty()) continue;
    const OptionalView matrix = whole_matrix && piece.data ? as_matrix(piece, axis) : std::nullopt;
    if (matrix && std::abs(matrix->strides[0]) <= limit && batchable(*matrix)) {
      const int64_t numel = (run_width + matrix->shape[1]) * matrix->shape[0];
      if (run.size() == kTableCapacity || numel > limit) finish_run();
      run.push_back(*matrix);
      run_width += matrix->shape[1];
    } else {
      finish_run();
      if (piece.data) move_one(piece, whole.slice(axis, position, piece.shape[axis]));
    }
    position += piece.shape[axis];
  }
  finish_run();
}

// Splitting stores word by word. A piece is better copied alone once that takes longer than a
// launch does, provided that its rows fill the cache lines it reads.
bool is_small_or_narrow(const View& matrix) {
  constexpr int64_t kBytesPerLaunch = 4 << 20, kCacheLineBytes = 128;
  const int64_t row_bytes = matrix.shape[1] * size_of(matrix.dtype);
  return row_bytes < kCacheLineBytes || row_bytes * matrix.shape[0] < kBytesPerLaunch;
}

}  // namespace

void ops::concat(Context& ctx, const std::vector<View>& pieces, int axis, const View& out) {
  for_each_batch(
      ctx, out, axis, pieces, [](const View&) { return true; }, join_batch,
      [&](const View& piece, const View& part) { copy(ctx, piece, part); });
}

void ops::split(Context& ctx, const View& x, int axis, const std::vector<View>& pieces) {
  for_each_batch(ctx, x, axis, pieces, is_small_or_narrow, split_batch,
                 [&](const View& piece, const View& part) { copy(ctx, part, piece); });
}

}  // namespace nvgpu
