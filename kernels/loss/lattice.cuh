#pragma once

// CTC and the transducer sum over the paths through a lattice. One sweep runs forwards and one
// backwards, and the two together give the share of all paths that pass through each cell.
//
// A Lattice has `texts`, `sizes`, `states` cells for each frame, `totals` and these functions:
//   fronts(sequence), width(sequence)       how many fronts a sweep has, and how many cells each
//   advance(sequence, backwards, front, i)  scores one cell from those of earlier fronts
//   total(sequence)                         the score of all paths, after the sweeps

#include "headers/loss/transcripts.h"
#include "kernels/device/group.cuh"
#include "kernels/device/numbers/math.cuh"
#include "kernels/loss/labels.cuh"
#include "kernels/primitives/for_range.cuh"

namespace nvgpu::lattices {

// The logarithm of a probability. It falls into the thousands along a sequence, where a float
// would leave the gradient three digits. Differences of scores are small, so exp and log can work
// in the compute type A.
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

// One block for each sequence and direction.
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

  // Fills in `frames` and `lengths` from the given ones.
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

inline const int64_t* counts_of(Context& ctx, const View& counts, const char* name,
                                int64_t sequences) {
  require(counts.numel() == sequences, "there are ", sequences, " sequences, but ", name,
          " has shape ", counts.shape);
  return dense_integers(ctx, counts, name).as<int64_t>();
}

inline int64_t row_length_of(const View& labels, int64_t sequences) {
  require(labels.rank() == 2 && labels.shape[0] == sequences, "there are ", sequences,
          " sequences, and labels must have a row for each, but has shape ", labels.shape);
  return labels.shape[1];
}

inline Texts checked_texts(Context& ctx, const ops::Transcripts& given, const Sizes& sizes,
                           bool labels_take_frames) {
  require(given.blank >= 0 && given.blank < sizes.classes, "blank is ", given.blank,
          ", but there are ", sizes.classes, " classes");
  const Texts texts{dense_integers(ctx, given.labels, "labels").as<int64_t>(),
                    counts_of(ctx, given.frame_counts, "input_lengths", sizes.sequences),
                    counts_of(ctx, given.label_counts, "label_lengths", sizes.sequences),
                    row_length_of(given.labels, sizes.sequences),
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

// Where to compute `out`: in itself, or in float32 scratch memory if it has a half type.
inline View in_compute_type(Context& ctx, const View& out) {
  return is_half(out.dtype) ? ctx.scratch(DType::kFloat32, out.shape) : out;
}

}  // namespace nvgpu::lattices
