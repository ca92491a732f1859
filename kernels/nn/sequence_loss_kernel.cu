// Both losses sum over the paths through a lattice. One sweep runs forwards and one backwards, and
// the two together give the share of all paths that pass through each cell.

#include "headers/math/arithmetic_kernel.h"
#include "headers/nn/sequence_loss_kernel.h"
#include "headers/nn/softmax_kernel.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/for_range.cuh"
#include "kernels/primitives/group.cuh"
#include "kernels/primitives/index_range.cuh"
#include "kernels/primitives/map.cuh"

namespace nvgpu {
namespace {

using ComputeTypes = Types<float, double>;

// The logarithm of a probability. It falls into the thousands along a sequence, where a float
// would leave the gradient three digits. Only its sums need double: see log_add.
using Score = double;
constexpr Score kImpossible = -infinity<Score>();

template <class A>
__device__ Score log_add(Score a, Score b, Score c = kImpossible) {
  const Score peak = maximum(maximum(a, b), c);
  if (peak == kImpossible) return peak;
  return peak + log(exp(A(a - peak)) + exp(A(b - peak)) + exp(A(c - peak)));
}

// The share of all paths that those of `score` have.
template <class A>
__device__ A share_of(Score score, Score all) {
  return score == kImpossible || all == kImpossible ? 0 : exp(A(score - all));
}

// One block for each sequence and direction. Each front's cells depend only on earlier fronts.
template <class Lattice>
__global__ void __launch_bounds__(kMaxBlockSize) sweep_kernel(const Lattice lattice) {
  const int64_t sequence = blockIdx.x / 2;
  const bool backwards = blockIdx.x % 2;
  const int64_t fronts = lattice.fronts(sequence), width = lattice.width(sequence);
  for (int64_t front = 0; front < fronts; ++front) {
    for (int64_t i = threadIdx.x; i < width; i += blockDim.x) {
      lattice.advance(sequence, backwards, front, i);
    }
    __syncthreads();
  }
}

template <class Lattice>
void sweep(Context& ctx, const Lattice& lattice, int64_t sequences, int64_t widest) {
  const int threads = std::min<int64_t>(ceil_div(widest, kWarpSize) * kWarpSize, kMaxBlockSize);
  launch(ctx, sweep_kernel<Lattice>, {2 * sequences, threads}, lattice);
}

// The transcripts on the device. A count or label that is out of range is reported, and its
// sequence is left with no frames.
struct Texts {
  const int64_t *labels, *given_frames, *given_lengths;
  int64_t row_length, blank;
  IndexRange frame_range, length_range, class_range;
  // CTC spends a frame on each label, and one more between equal neighbours.
  bool labels_take_frames;
  int64_t *frames, *lengths;

  __device__ int64_t label(int64_t sequence, int64_t i) const {
    return labels[sequence * row_length + i];
  }
  __device__ void operator()(int64_t sequence) const {
    int64_t count = given_frames[sequence], length = given_lengths[sequence], needed = 0;
    bool valid = frame_range.resolve(count) && length_range.resolve(length);
    for (int64_t i = 0; valid && i < length; ++i) {
      int64_t value = label(sequence, i);
      valid = class_range.resolve(value);
      needed += 1 + (i > 0 && value == label(sequence, i - 1));
    }
    valid &= !labels_take_frames || needed <= count;
    frames[sequence] = valid ? count : 0;
    lengths[sequence] = valid ? length : 0;
  }
};

struct Sizes {
  int64_t sequences, frames, labels, classes;
};

const int64_t* integers(Context& ctx, const View& values, const char* name, int64_t sequences) {
  require(!is_floating(values.dtype) && !is_complex(values.dtype), name, " must be integers, not ",
          values.dtype);
  require(values.rank() > 0 && values.shape[0] == sequences, "there are ", sequences,
          " sequences, but ", name, " has shape ", values.shape);
  return densified(ctx, converted(ctx, values, DType::kInt64)).as<int64_t>();
}

int64_t row_length_of(const View& labels) {
  require(labels.rank() == 2, "labels must be [sequences, longest], not ", labels.shape);
  return labels.shape[1];
}

Texts checked_texts(Context& ctx, const ops::Transcripts& given, const Sizes& sizes,
                    bool labels_take_frames) {
  require(given.blank >= 0 && given.blank < sizes.classes, "blank is ", given.blank,
          ", but there are ", sizes.classes, " classes");
  const Texts texts{integers(ctx, given.labels, "labels", sizes.sequences),
                    integers(ctx, given.frame_counts, "input_lengths", sizes.sequences),
                    integers(ctx, given.label_counts, "label_lengths", sizes.sequences),
                    row_length_of(given.labels),
                    given.blank,
                    IndexRange::from_zero(ctx, sizes.frames + 1),
                    IndexRange::from_zero(ctx, sizes.labels + 1),
                    IndexRange::from_zero(ctx, sizes.classes),
                    labels_take_frames,
                    ctx.scratch_array<int64_t>(sizes.sequences),
                    ctx.scratch_array<int64_t>(sizes.sequences)};
  for_range(ctx, sizes.sequences, texts);
  return texts;
}

template <class Lattice>
struct WriteLoss {
  Lattice lattice;
  typename Lattice::Value* losses;

  __device__ void operator()(int64_t sequence) const {
    lattice.totals[sequence] = lattice.texts.frames[sequence] ? lattice.total(sequence) : 0;
    losses[sequence] = 0 - lattice.totals[sequence];
  }
};

template <class Lattice>
void write_loss(Context& ctx, const Lattice& lattice, const View& loss) {
  using A = typename Lattice::Value;
  const View losses = loss.dtype == kDType<A> ? loss : ctx.scratch(kDType<A>, loss.shape);
  for_range(ctx, loss.numel(), WriteLoss<Lattice>{lattice, losses.as<A>()});
  if (losses.dtype != loss.dtype) copy(ctx, losses, loss);
}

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

// Calls Visit{}(lattice, sequence, frame, position) for the cells that a sequence has.
template <class Lattice, class Visit>
struct AtEachCell {
  Lattice lattice;

  template <class Index>
  __device__ void operator()(Index cell) const {
    const Index states = lattice.states, frames = lattice.sizes.frames, row = cell / states;
    const int64_t sequence = row / frames, frame = row % frames, position = cell % states;
    if (frame >= lattice.texts.frames[sequence] || position >= lattice.width(sequence)) return;
    Visit{}(lattice, sequence, frame, position);
  }
};

template <class Visit, class Lattice>
void at_each_cell(Context& ctx, const Lattice& lattice) {
  for_range(ctx, lattice.sizes.sequences * lattice.sizes.frames * lattice.states,
            AtEachCell<Lattice, Visit>{lattice});
}

struct ReadEmission {
  template <class A>
  __device__ void operator()(const CtcLattice<A>& lattice, int64_t sequence, int64_t frame,
                             int64_t state) const {
    lattice.emissions[lattice.row(sequence, frame) + state] = lattice.entry(sequence, frame, state);
  }
};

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

// Cells are [sequence, frame, labels emitted so far], and fronts are their diagonals.
template <class A>
struct TransducerLattice {
  using Value = A;
  Texts texts;
  Sizes sizes;
  int64_t states;
  const A* log_probs;
  A* slopes;
  A label_weight;
  // Of reaching the cell, and of going on from it to the end.
  Score *forward, *backward, *totals;

  __device__ int64_t width(int64_t sequence) const { return texts.lengths[sequence] + 1; }
  __device__ int64_t fronts(int64_t sequence) const {
    return texts.frames[sequence] + texts.lengths[sequence];
  }
  __device__ int64_t cell_at(int64_t sequence, int64_t frame, int64_t emitted) const {
    return (sequence * sizes.frames + frame) * states + emitted;
  }
  __device__ int64_t blank_entry(int64_t cell) const { return cell * sizes.classes + texts.blank; }
  __device__ int64_t label_entry(int64_t cell, int64_t sequence, int64_t emitted) const {
    return cell * sizes.classes + texts.label(sequence, emitted);
  }

  // The two ways to go on from a cell.
  __device__ Score by_blank(int64_t sequence, int64_t frame, int64_t emitted) const {
    const int64_t cell = cell_at(sequence, frame, emitted);
    const Score at_end = emitted == texts.lengths[sequence] ? 0 : kImpossible;
    return log_probs[blank_entry(cell)] +
           (frame + 1 < texts.frames[sequence] ? backward[cell + states] : at_end);
  }
  __device__ Score by_label(int64_t sequence, int64_t frame, int64_t emitted) const {
    if (emitted == texts.lengths[sequence]) return kImpossible;
    const int64_t cell = cell_at(sequence, frame, emitted);
    return log_probs[label_entry(cell, sequence, emitted)] + backward[cell + 1];
  }

  __device__ void advance(int64_t sequence, bool backwards, int64_t front, int64_t emitted) const {
    const int64_t frame = (backwards ? fronts(sequence) - 1 - front : front) - emitted;
    if (frame < 0 || frame >= texts.frames[sequence]) return;
    const int64_t cell = cell_at(sequence, frame, emitted);
    if (backwards) {
      backward[cell] =
          log_add<A>(by_blank(sequence, frame, emitted), by_label(sequence, frame, emitted));
      return;
    }
    Score waited = front == 0 ? 0 : kImpossible, spoke = kImpossible;
    if (frame > 0) waited = forward[cell - states] + log_probs[blank_entry(cell - states)];
    if (emitted > 0)
      spoke = forward[cell - 1] + log_probs[label_entry(cell - 1, sequence, emitted - 1)];
    forward[cell] = log_add<A>(waited, spoke);
  }
  __device__ Score total(int64_t sequence) const { return backward[cell_at(sequence, 0, 0)]; }
};

struct WriteSlopes {
  template <class A>
  __device__ void operator()(const TransducerLattice<A>& lattice, int64_t sequence, int64_t frame,
                             int64_t emitted) const {
    const int64_t cell = lattice.cell_at(sequence, frame, emitted);
    const Score before = lattice.forward[cell], all = lattice.totals[sequence];
    lattice.slopes[lattice.blank_entry(cell)] -=
        share_of<A>(before + lattice.by_blank(sequence, frame, emitted), all);
    if (emitted == lattice.texts.lengths[sequence]) return;
    lattice.slopes[lattice.label_entry(cell, sequence, emitted)] -=
        lattice.label_weight *
        share_of<A>(before + lattice.by_label(sequence, frame, emitted), all);
  }
};

struct PerFrame {
  static constexpr int kLanes = 1;
  template <class A>
  __device__ A operator()(A dloss, A frames) const {
    return frames > 0 ? dloss / frames : 0;
  }
};

View wide_or_itself(Context& ctx, const View& out) {
  return is_half(out.dtype) ? ctx.scratch(DType::kFloat32, out.shape) : out;
}

}  // namespace

void ops::ctc_loss(Context& ctx, const View& logits, const Transcripts& transcripts,
                   const View& loss, const View& slopes) {
  const Sizes sizes{logits.shape[1], logits.shape[0], row_length_of(transcripts.labels),
                    logits.shape[2]};
  const Texts texts = checked_texts(ctx, transcripts, sizes, true);
  const View table = wide_or_itself(ctx, slopes);
  log_softmax(ctx, converted(ctx, logits, table.dtype), 2, table);
  dispatch<ComputeTypes>(table.dtype, [&](auto zero) {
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
    map<ComputeTypes>(ctx, PerFrame{}, wide, converted(ctx, scales, wide.dtype),
                      converted(ctx, frame_counts->reshape(scales.shape), wide.dtype));
    scales = wide;
  }
  multiply(ctx, slopes, converted(ctx, scales, slopes.dtype), dlogits);
}

void ops::transducer_loss(Context& ctx, const View& log_probs, const Transcripts& transcripts,
                          double fast_emit, const View& loss, const View& slopes) {
  const int64_t states = log_probs.shape[2];
  require(states > 0, "the input's third axis must be 1 longer than the labels, but its shape is ",
          log_probs.shape);
  const Sizes sizes{log_probs.shape[0], log_probs.shape[1],
                    std::min(states - 1, row_length_of(transcripts.labels)), log_probs.shape[3]};
  const Texts texts = checked_texts(ctx, transcripts, sizes, false);
  const View wide = wide_or_itself(ctx, slopes);
  fill(ctx, 0, wide);
  dispatch<ComputeTypes>(wide.dtype, [&](auto zero) {
    using A = decltype(zero);
    const int64_t cells = sizes.sequences * sizes.frames * states;
    const TransducerLattice<A> lattice{
        texts,
        sizes,
        states,
        densified(ctx, converted(ctx, log_probs, wide.dtype)).as<A>(),
        wide.as<A>(),
        A(1 + fast_emit),
        ctx.scratch_array<Score>(cells),
        ctx.scratch_array<Score>(cells),
        ctx.scratch_array<Score>(sizes.sequences)};
    sweep(ctx, lattice, sizes.sequences, states);
    write_loss(ctx, lattice, loss);
    at_each_cell<WriteSlopes>(ctx, lattice);
  });
  if (wide.dtype != slopes.dtype) copy(ctx, wide, slopes);
}

void ops::transducer_loss_grad(Context& ctx, const View& slopes, const View& dloss,
                               const View& dlog_probs) {
  multiply(ctx, slopes, dloss.reshape({slopes.shape[0], 1, 1, 1}), dlog_probs);
}

}  // namespace nvgpu
