#include "headers/loss/ctc_loss_kernel.h"
#include "headers/math/arithmetic_kernel.h"
#include "headers/nn/softmax_kernel.h"
#include "kernels/loss/lattice.cuh"
#include "kernels/primitives/map.cuh"

namespace nvgpu {
namespace {

using namespace lattices;

// Cells are [sequence, frame, state]. The states are the labels with a blank around each.
template <class A>
struct CtcLattice {
  using Value = A;
  Texts texts;
  Sizes sizes;
  int64_t states;
  // Log probabilities at first, and slopes in the end.
  A* table;
  A* emissions;
  // Both include the cell's own emission.
  Score *forward, *backward, *totals;
  // For each state, the next one of its class (0 if none), and whether it is the first.
  int64_t* next_alike;
  bool* is_first;

  __device__ int64_t fronts(int64_t sequence) const { return texts.frames[sequence]; }
  __device__ int64_t width(int64_t sequence) const { return 2 * texts.lengths[sequence] + 1; }
  __device__ int64_t row(int64_t sequence, int64_t frame) const {
    return (sequence * sizes.frames + frame) * states;
  }
  __device__ int64_t class_of(int64_t sequence, int64_t state) const {
    return state % 2 ? texts.label(sequence, state / 2) : texts.blank;
  }
  __device__ A& entry(int64_t sequence, int64_t frame, int64_t state) const {
    return table[(frame * sizes.sequences + sequence) * sizes.classes + class_of(sequence, state)];
  }

  __device__ void advance(int64_t sequence, bool backwards, int64_t front, int64_t i) const {
    const int64_t step = backwards ? -1 : 1;
    const int64_t state = backwards ? width(sequence) - 1 - i : i;
    const int64_t cell = row(sequence, backwards ? fronts(sequence) - 1 - front : front) + state;
    Score* const scores = backwards ? backward : forward;
    Score arriving = i < 2 ? 0 : kImpossible;
    if (front > 0) {
      const Score* const before = scores + (cell - step * states);
      const bool skips = i > 1 && class_of(sequence, state) != class_of(sequence, state - 2 * step);
      arriving = log_add<A>(before[0], i > 0 ? before[-step] : kImpossible,
                            skips ? before[-2 * step] : kImpossible);
    }
    scores[cell] = arriving + emissions[cell];
  }
  __device__ Score total(int64_t sequence) const {
    const Score* const start = backward + row(sequence, 0);
    return log_add<A>(start[0], width(sequence) > 1 ? start[1] : kImpossible);
  }
};

// Fills in next_alike and is_first.
template <class A>
struct LinkStates {
  CtcLattice<A> lattice;

  __device__ void operator()(int64_t i) const {
    const int64_t sequence = i / lattice.states, state = i % lattice.states;
    const int64_t width = lattice.width(sequence);
    if (state >= width) return;
    const int64_t own = lattice.class_of(sequence, state);
    int64_t earlier = state - 1, later = state + 1;
    while (earlier >= 0 && lattice.class_of(sequence, earlier) != own) --earlier;
    while (later < width && lattice.class_of(sequence, later) != own) ++later;
    lattice.is_first[i] = earlier < 0;
    lattice.next_alike[i] = later < width ? later : 0;
  }
};

struct ReadEmission {
  template <class A>
  __device__ void operator()(const CtcLattice<A>& lattice, int64_t sequence, int64_t frame,
                             int64_t state) const {
    lattice.emissions[lattice.row(sequence, frame) + state] = lattice.entry(sequence, frame, state);
  }
};

// A logit's slope is its class's probability, less the share of the paths that emit that class at
// that frame. This writes the first term, and SubtractShares the second.
struct ToProbability {
  template <class A>
  __device__ void operator()(A& entry, int64_t frame, const int64_t* frames,
                             const Score* total) const {
    entry = frame < *frames && *total != kImpossible ? exp(entry) : 0;
  }
};

// The first state of each class sums for all of them, so no atomics are needed.
struct SubtractShares {
  template <class A>
  __device__ void operator()(const CtcLattice<A>& lattice, int64_t sequence, int64_t frame,
                             int64_t first) const {
    if (!lattice.is_first[sequence * lattice.states + first]) return;
    A shares = 0;
    int64_t state = first;
    do {
      const int64_t cell = lattice.row(sequence, frame) + state;
      if (lattice.forward[cell] != kImpossible) {
        shares +=
            share_of<A>(lattice.forward[cell] + lattice.backward[cell] - lattice.emissions[cell],
                        lattice.totals[sequence]);
      }
      state = lattice.next_alike[sequence * lattice.states + state];
    } while (state);
    lattice.entry(sequence, frame, first) -= shares;
  }
};

struct PerFrame {
  static constexpr int kLanes = 1;
  template <class A>
  __device__ A operator()(A dloss, A frames) const {
    return frames > 0 ? dloss / frames : 0;
  }
};

}  // namespace

void ops::ctc_loss(Context& ctx, const View& logits, const Transcripts& transcripts,
                   const View& loss, const View& slopes) {
  const Sizes sizes{logits.shape[1], logits.shape[0],
                    row_length_of(transcripts.labels, logits.shape[1]), logits.shape[2]};
  const Texts texts = checked_texts(ctx, transcripts, sizes, true);
  const View table = in_compute_type(ctx, slopes);
  log_softmax(ctx, converted(ctx, logits, table.dtype), 2, table);
  dispatch<WideFloats>(table.dtype, [&](auto zero) {
    using A = decltype(zero);
    const int64_t states = 2 * sizes.labels + 1, cells = sizes.sequences * sizes.frames * states;
    const CtcLattice<A> lattice{texts,
                                sizes,
                                states,
                                table.as<A>(),
                                ctx.scratch_array<A>(cells),
                                ctx.scratch_array<Score>(cells),
                                ctx.scratch_array<Score>(cells),
                                ctx.scratch_array<Score>(sizes.sequences),
                                ctx.scratch_array<int64_t>(sizes.sequences * states),
                                ctx.scratch_array<bool>(sizes.sequences * states)};
    at_each_cell<ReadEmission>(ctx, lattice);
    sweep(ctx, lattice, sizes.sequences, states);
    write_loss(ctx, lattice, loss);

    const Dims column{sizes.sequences, 1};
    for_each(ctx, ToProbability{}, update<A>(table), coordinate(table.shape, 0),
             address<int64_t>(View::dense(texts.frames, DType::kInt64, column)),
             address<Score>(View::dense(lattice.totals, kDType<Score>, column)));
    for_range(ctx, sizes.sequences * states, LinkStates<A>{lattice});
    at_each_cell<SubtractShares>(ctx, lattice);
  });
  if (table.dtype != slopes.dtype) copy(ctx, table, slopes);
}

void ops::ctc_loss_grad(Context& ctx, const View& slopes, const View& dloss,
                        const OptionalView& frame_counts, const View& dlogits) {
  View scales = dloss.reshape({slopes.shape[1], 1});
  if (frame_counts) {
    const View wide = ctx.scratch(compute_dtype(dloss.dtype), scales.shape);
    map<WideFloats>(ctx, PerFrame{}, wide, converted(ctx, scales, wide.dtype),
                    converted(ctx, frame_counts->reshape(scales.shape), wide.dtype));
    scales = wide;
  }
  multiply(ctx, slopes, converted(ctx, scales, slopes.dtype), dlogits);
}

}  // namespace nvgpu
