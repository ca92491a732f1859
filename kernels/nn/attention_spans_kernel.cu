#include "headers/nn/attention_spans_kernel.h"
#include "kernels/device/binary_search.cuh"
#include "kernels/nn/attention/spans.cuh"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/faults.cuh"
#include "kernels/primitives/for_range.cuh"

namespace nvgpu {
namespace attending {
namespace {

constexpr int64_t kLongest = INT_MAX / 2;

__device__ Hidden joined_if_touching(Span early, Span late) {
  if (early.is_empty()) early = {};
  if (late.is_empty()) late = {};
  if (early.is_empty() || late.is_empty() || early.end < late.start || late.end < early.start) {
    return {early, late};
  }
  const Span both{min(early.start, late.start), max(early.end, late.end)};
  return {both, both};
}

// Of the queries of one sequence.
__device__ Hidden outside_band(const Band& band, int key, const Span& queries, const Span& keys) {
  if (!keys.holds(key)) return Hidden::all();
  const int64_t aligned =
      key + int64_t{band.at_the_end ? queries.end - keys.end : queries.start - keys.start};
  const int64_t start = band.after < 0 ? 0 : aligned - min(band.after, kLongest);
  const int64_t end = band.before < 0 ? INT_MAX : aligned + min(band.before, kLongest) + 1;
  const auto inside = [&](int64_t query) {
    return static_cast<int>(min(max(query, int64_t{queries.start}), int64_t{queries.end}));
  };
  if (inside(start) >= inside(end)) return Hidden::all();
  return {{0, inside(start)}, {inside(end), INT_MAX}};
}

// Where each sequence lies, within bounds whatever the tensors hold.
class Places {
 public:
  Places(Context& ctx, const Lengths& lengths, int64_t sequences, int64_t room, bool is_packed)
      : offsets_(numbers(ctx, lengths.offsets, sequences + 1)),
        counts_(numbers(ctx, lengths.counts, sequences)),
        extra_(lengths.extra),
        room_(room),
        is_packed_(is_packed),
        check_(ctx,
               "the sequences' offsets must rise from 0, and their lengths fit the tensors, but "
               "one is") {}

  __device__ Span of(int sequence) const {
    const int64_t start = offsets_ ? offsets_[sequence] : 0;
    const int64_t allotted = offsets_ ? offsets_[sequence + 1] - start : room_;
    const int64_t first = is_packed_ ? start : 0;
    const int64_t length = counts_ ? counts_[sequence] + extra_ : allotted;
    const bool is_valid = check_(start >= 0 && (sequence > 0 || start == 0), start) &&
                          check_(allotted >= 0 && first + allotted <= room_, start + allotted) &&
                          check_(length >= 0 && length <= allotted, length);
    return is_valid ? Span{static_cast<int>(first), static_cast<int>(first + length)} : Span{};
  }
  __device__ int sequence_at(int position, int sequences) const {
    return count_leading(sequences - 1, [&](int64_t i) { return offsets_[i + 1] <= position; });
  }
  __device__ int total(int sequences) const { return min(max(offsets_[sequences], 0), room_); }

 private:
  static const int* numbers(Context& ctx, const OptionalView& given, int64_t count) {
    if (!given) return nullptr;
    require(given->numel() == count, "the sequences need ", count,
            " offsets or lengths, but there are ", given->numel());
    return densified(ctx, converted(ctx, *given, DType::kInt32)).as<int>();
  }

  const int *offsets_, *counts_;
  int extra_, room_;
  bool is_packed_;
  ValueCheck check_;
};

struct PaddedSpans {
  Places queries, keys;
  Band band;
  int length;
  Hidden* hidden;
  int *query_counts, *key_counts;

  __device__ void operator()(int64_t i) const {
    const int batch = i / length, key = i % length;
    const Span own_queries = queries.of(batch), own_keys = keys.of(batch);
    hidden[i] = outside_band(band, key, own_queries, own_keys);
    if (key == 0) query_counts[batch] = own_queries.end, key_counts[batch] = own_keys.end;
  }
};

struct PackedSpans {
  Places queries, keys;
  Band band;
  int length, sequences;
  Hidden* hidden;
  int *query_count, *key_count;

  __device__ void operator()(int64_t i) const {
    if (i < sequences) queries.of(i), keys.of(i);  // which checks those that have no keys too
    if (i == 0) *query_count = queries.total(sequences), *key_count = keys.total(sequences);
    if (i >= length) return;
    const int sequence = keys.sequence_at(i, sequences);
    hidden[i] = outside_band(band, i, queries.of(sequence), keys.of(sequence));
  }
};

struct FlashmaskSpans {
  const int* bounds;
  int columns, length, shift;
  bool causal;
  Hidden* hidden;

  __device__ void operator()(int64_t i) const {
    const int* const own = bounds + i * columns;
    const bool has_ends = columns == (causal ? 2 : 4);
    const Span late{own[0], has_ends ? own[1] : INT_MAX};
    const Span early = causal     ? Span{0, static_cast<int>(i % length) + shift}
                       : has_ends ? Span{own[2], own[3]}
                                  : Span{0, own[1]};
    hidden[i] = joined_if_touching(early, late);
  }
};

// A warp takes a tile.
__global__ void summarize_kernel(const Hidden* keys, int length, int tiles, int64_t count,
                                 Summary* summaries) {
  const auto [tile, lane] = group_place(kWarpSize);
  const SpanPlane plane{keys + min(tile, count - 1) / tiles * length, nullptr, length};
  const auto hull = [](const Span& a, const Span& b) {
    return a.is_empty() ? b : b.is_empty() ? a : Span{min(a.start, b.start), max(a.end, b.end)};
  };
  const auto merged = [&](const Summary& a, const Summary& b) {
    return Summary{a.surely.shared_with(b.surely),
                   {hull(a.perhaps.early, b.perhaps.early), hull(a.perhaps.late, b.perhaps.late)}};
  };
  static_assert(kKeysPerSummary == 2 * kWarpSize);
  const int key = tile % tiles * kKeysPerSummary + lane;
  const Hidden one = plane.of(key), other = plane.of(key + kWarpSize);
  const Summary all = warp_reduce(merged({one, one}, {other, other}), kWarpSize, merged);
  if (lane == 0 && tile < count) summaries[tile] = all;
}

Hidden* new_spans(Context& ctx, int64_t planes, Attention& problem) {
  require(std::max(problem.queries(), problem.keys()) <= kLongest, "a sequence may have ", kLongest,
          " positions at most");
  problem.spans = ctx.scratch(DType::kInt32, {problem.batch(), planes, problem.keys(), 4});
  return problem.spans->as<Hidden>();
}

void add_counts(Context& ctx, Attention& problem) {
  problem.query_counts = ctx.scratch(DType::kInt32, {problem.batch()});
  problem.key_counts = ctx.scratch(DType::kInt32, {problem.batch()});
}

}  // namespace

SpanPlanes::SpanPlanes(Context& ctx, const Attention& problem) {
  if (!problem.spans) return;
  keys_ = problem.spans->as<Hidden>();
  planes_ = problem.spans->shape[1];
  heads_per_plane_ = problem.heads() / planes_;
  length_ = problem.keys();
  tiles_ = ceil_div(length_, kKeysPerSummary);
  const int64_t count = problem.batch() * planes_ * tiles_;
  summaries_ = ctx.scratch_array<Summary>(count);
  launch(ctx, summarize_kernel, {ceil_div(count, kBlockSize / kWarpSize)}, keys_, length_, tiles_,
         count, summaries_);
}

}  // namespace attending

using namespace attending;

void ops::keep_band(Context& ctx, const Band& band, Attention& problem) {
  const int64_t shift = band.at_the_end ? problem.keys() - problem.queries() : 0;
  const bool hides_earlier = band.before >= 0 && band.before < problem.queries() - 1 + shift;
  const bool hides_later = band.after >= 0 && band.after < problem.keys() - 1 - shift;
  if (!hides_earlier && !hides_later) return;
  if (!hides_earlier && band.after + shift == 0) return void(problem.causal = true);
  keep_padded(ctx, {}, {}, band, problem);
}

void ops::keep_padded(Context& ctx, const Lengths& queries, const Lengths& keys, const Band& band,
                      Attention& problem) {
  Hidden* const hidden = new_spans(ctx, 1, problem);
  add_counts(ctx, problem);
  for_range(ctx, problem.batch() * problem.keys(),
            PaddedSpans{{ctx, queries, problem.batch(), problem.queries(), false},
                        {ctx, keys, problem.batch(), problem.keys(), false},
                        band,
                        static_cast<int>(problem.keys()),
                        hidden,
                        problem.query_counts->as<int>(),
                        problem.key_counts->as<int>()});
}

void ops::keep_packed(Context& ctx, const Lengths& queries, const Lengths& keys, const Band& band,
                      Attention& problem) {
  const int64_t sequences = queries.offsets->numel() - 1;
  require(sequences >= 0 && keys.offsets->numel() == sequences + 1, "cu_seqlens_q has ",
          sequences + 1, " offsets, and cu_seqlens_k has ", keys.offsets->numel());
  if (sequences == 0)
    return void((problem.k = problem.k.slice(1, 0, 0), problem.v = problem.v.slice(1, 0, 0)));
  Hidden* const hidden = new_spans(ctx, 1, problem);
  add_counts(ctx, problem);
  for_range(ctx, std::max(problem.keys(), sequences),
            PackedSpans{{ctx, queries, sequences, problem.queries(), true},
                        {ctx, keys, sequences, problem.keys(), true},
                        band,
                        static_cast<int>(problem.keys()),
                        static_cast<int>(sequences),
                        hidden,
                        problem.query_counts->as<int>(),
                        problem.key_counts->as<int>()});
}

void ops::keep_flashmask(Context& ctx, const View& bounds, bool causal, Attention& problem) {
  const int fewest = causal ? 1 : 2;
  const Dims& shape = bounds.shape;
  require(bounds.dtype == DType::kInt32 && shape.size() == 4 && shape[0] == problem.batch() &&
              (shape[1] == 1 || shape[1] == problem.k.shape[2] || shape[1] == problem.heads()) &&
              shape[2] == problem.keys() && (shape[3] == fewest || shape[3] == 2 * fewest),
          "startend_row_indices must be int32 [", problem.batch(), ", 1 or heads, ", problem.keys(),
          ", ", fewest, " or ", 2 * fewest, "], but is ", bounds.dtype, " ", shape);
  for_range(ctx, shape.range(0, 3).product(),
            FlashmaskSpans{densified(ctx, bounds).as<int>(), static_cast<int>(shape[3]),
                           static_cast<int>(shape[2]),
                           static_cast<int>(problem.queries() - problem.keys()), causal,
                           new_spans(ctx, shape[1], problem)});
}

}  // namespace nvgpu
