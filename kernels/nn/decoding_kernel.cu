#include "headers/math/min_max_kernel.h"
#include "headers/nn/decoding_kernel.h"
#include "kernels/device/group.cuh"
#include "kernels/device/numbers/math.cuh"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/for_range.cuh"
#include "kernels/primitives/index_range.cuh"

namespace nvgpu {
namespace {

template <class T>
struct TraceBeam {
  IndexRange range;
  int64_t steps, step_size, beams;
  const T *ids, *parents;
  T* out;

  __device__ void operator()(int64_t i) const {
    const int64_t own = i % beams;
    int64_t beam = own;
    for (int64_t step = steps - 1; step >= 0 && range.resolve(beam); --step) {
      const int64_t first = step * step_size + i - own;
      out[first + own] = ids[first + beam];
      beam = parents[first + beam];
    }
  }
};

struct Lattice {
  int64_t steps, longest, tags;
  bool has_end_tags;
  const double *emissions, *transitions;
  const int64_t* lengths;
  double* totals;         // [batch, 2, tags]: of the best path to each tag, now and a step before
  int32_t* predecessors;  // [batch, longest, tags]
  double* scores;
  int64_t* paths;
};

struct BestTag {
  double score;
  int32_t tag;
};

// The first of the largest.
template <class Score>
__device__ BestTag best_tag(int64_t tags, Score score_of) {
  BestTag best{score_of(0), 0};
  for (int32_t tag = 1; tag < tags; ++tag) {
    const double score = score_of(tag);
    if (score > best.score || is_nan(score)) best = {score, tag};
  }
  return best;
}

// A block takes a sequence, and its threads share the tags.
__global__ void viterbi_kernel(Lattice lattice) {
  const int64_t sequence = blockIdx.x, tags = lattice.tags, length = lattice.lengths[sequence];
  const double* const emissions = lattice.emissions + sequence * lattice.steps * tags;
  int32_t* const predecessors = lattice.predecessors + sequence * lattice.longest * tags;
  const auto totals = [&](int64_t step) {
    return lattice.totals + (2 * sequence + step % 2) * tags;
  };
  const auto transition = [&](int64_t from, int64_t to) {
    return lattice.transitions[from * tags + to];
  };

  const int64_t last = length > 0 ? length - 1 : 0;
  for (int64_t step = 0; step <= last; ++step) {
    for (int64_t tag = threadIdx.x; tag < tags; tag += blockDim.x) {
      double total = emissions[step * tags + tag];
      if (step > 0) {
        const double* const before = totals(step - 1);
        const BestTag best =
            best_tag(tags, [&](int64_t from) { return before[from] + transition(from, tag); });
        predecessors[step * tags + tag] = best.tag;
        total += best.score;
      }
      if (lattice.has_end_tags && step == 0) total += transition(tags - 1, tag);
      if (lattice.has_end_tags && step == length - 1) total += transition(tags - 2, tag);
      totals(step)[tag] = total;
    }
    __syncthreads();
  }
  if (threadIdx.x > 0) return;

  const BestTag best = best_tag(tags, [&](int64_t tag) { return totals(last)[tag]; });
  lattice.scores[sequence] = best.score;
  for (int64_t step = length - 1, tag = best.tag; step >= 0; --step) {
    lattice.paths[sequence * lattice.longest + step] = tag;
    if (step > 0) tag = predecessors[step * tags + tag];
  }
}

struct Rows {
  const int64_t *tokens, *lengths;
  int64_t width;
};

// A thread takes a pair, and keeps one row of its table. Those rows are interleaved, so that
// neighbouring threads read neighbouring cells.
struct EditDistance {
  Rows hypotheses, references;
  bool normalized;
  int64_t pairs;
  int64_t* table;
  float* out;

  __device__ void operator()(int64_t pair) const {
    const int64_t* const hypothesis = hypotheses.tokens + pair * hypotheses.width;
    const int64_t* const reference = references.tokens + pair * references.width;
    const int64_t length = references.lengths[pair];
    const auto cell = [&](int64_t j) -> int64_t& { return table[j * pairs + pair]; };
    for (int64_t j = 0; j <= length; ++j) cell(j) = j;
    for (int64_t i = 0; i < hypotheses.lengths[pair]; ++i) {
      int64_t diagonal = i, left = cell(0) = i + 1;
      for (int64_t j = 1; j <= length; ++j) {
        const int64_t above = cell(j), replaced = diagonal + (hypothesis[i] != reference[j - 1]);
        cell(j) = left = minimum(minimum(above, left) + 1, replaced);
        diagonal = above;
      }
    }
    out[pair] = static_cast<float>(cell(length)) / (normalized ? length : 1);
  }
};

ops::IntegerRange checked_lengths(Context& ctx, const View& lengths, int64_t width) {
  const ops::IntegerRange range = ops::integer_range(ctx, lengths);
  require(range.least >= 0 && range.greatest <= width, "lengths from ", range.least, " to ",
          range.greatest, " do not fit sequences of ", width);
  return range;
}

const int64_t* as_int64(Context& ctx, const View& x) {
  return densified(ctx, converted(ctx, x, DType::kInt64)).as<int64_t>();
}

Rows rows_of(Context& ctx, const ops::Sequences& sequences) {
  return {as_int64(ctx, sequences.tokens), as_int64(ctx, sequences.lengths),
          sequences.tokens.shape[1]};
}

}  // namespace

void ops::gather_tree(Context& ctx, const View& ids, const View& parents, const View& out) {
  const int64_t beams = ids.shape[2], step_size = ids.shape[1] * beams;
  dispatch<Indices>(ids.dtype, [&](auto zero) {
    using T = decltype(zero);
    for_range(ctx, step_size,
              TraceBeam<T>{IndexRange::from_zero(ctx, beams), ids.shape[0], step_size, beams,
                           ids.as<T>(), converted(ctx, parents, ids.dtype).as<T>(), out.as<T>()});
  });
}

void ops::viterbi_decode(Context& ctx, const View& emissions, const View& transitions,
                         const View& lengths, bool has_end_tags, const View& scores,
                         const LateOutput& paths) {
  const int64_t batch = emissions.shape[0], steps = emissions.shape[1], tags = emissions.shape[2];
  const int64_t longest = checked_lengths(ctx, lengths, steps).greatest;
  const View best_paths = paths.allocate({batch, longest});
  fill(ctx, 0, best_paths);
  if (emissions.empty()) return fill(ctx, 0, scores);

  const View best_scores = ctx.scratch(DType::kFloat64, {batch});
  const Lattice lattice{steps,
                        longest,
                        tags,
                        has_end_tags,
                        converted(ctx, emissions, DType::kFloat64).as<double>(),
                        converted(ctx, transitions, DType::kFloat64).as<double>(),
                        as_int64(ctx, lengths),
                        ctx.scratch_array<double>(batch * 2 * tags),
                        ctx.scratch_array<int32_t>(batch * longest * tags),
                        best_scores.as<double>(),
                        best_paths.as<int64_t>()};
  launch(ctx, viterbi_kernel, {batch, power_of_two_covering(tags, kBlockSize)}, lattice);
  copy(ctx, best_scores, scores);
}

void ops::edit_distance(Context& ctx, const Sequences& hypotheses, const Sequences& references,
                        bool normalized, const View& out) {
  const int64_t pairs = out.numel();
  if (pairs == 0) return;
  checked_lengths(ctx, hypotheses.lengths, hypotheses.tokens.shape[1]);
  const IntegerRange lengths = checked_lengths(ctx, references.lengths, references.tokens.shape[1]);
  require(!normalized || lengths.least > 0, "a reference is empty, so it cannot normalise");
  for_range(
      ctx, pairs,
      EditDistance{rows_of(ctx, hypotheses), rows_of(ctx, references), normalized, pairs,
                   ctx.scratch_array<int64_t>(pairs * (lengths.greatest + 1)), out.as<float>()});
}

}  // namespace nvgpu
