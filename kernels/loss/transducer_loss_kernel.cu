#include "headers/loss/transducer_loss_kernel.h"
#include "headers/math/arithmetic_kernel.h"
#include "kernels/loss/lattice.cuh"

namespace nvgpu {
namespace {

using namespace lattices;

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

}  // namespace

void ops::transducer_loss(Context& ctx, const View& log_probs, const Transcripts& transcripts,
                          double fast_emit, const View& loss, const View& slopes) {
  const int64_t states = log_probs.shape[2];
  require(states > 0, "the input's third axis must be 1 longer than the labels, but its shape is ",
          log_probs.shape);
  const int64_t longest = row_length_of(transcripts.labels, log_probs.shape[0]);
  const Sizes sizes{log_probs.shape[0], log_probs.shape[1], std::min(states - 1, longest),
                    log_probs.shape[3]};
  const Texts texts = checked_texts(ctx, transcripts, sizes, false);
  const View wide = in_compute_type(ctx, slopes);
  fill(ctx, 0, wide);
  dispatch<WideFloats>(wide.dtype, [&](auto zero) {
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
