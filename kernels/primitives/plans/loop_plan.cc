#include "kernels/primitives/plans/loop_plan.h"

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "kernels/device/sizes.h"
#include "kernels/primitives/base/index_width.h"
#include "kernels/primitives/copy.h"

namespace nvgpu {
namespace {

// One pack a thread is too little in flight to hide the memory's latency while threads also
// compute. Prefetching this far ahead makes up for it; with two streamed inputs it only costs.
constexpr int kLookaheadBytesPerSm = 24 * 1024;

bool is_written(Use use) { return use == Use::kWrite || use == Use::kUpdate; }
bool is_loaded_or_stored(Use use) { return use == Use::kRead || is_written(use); }

bool pack_aligned(const View& view, int lanes) {
  const int alignment = std::min(size_of(view.dtype) * lanes, kPackBytes);
  return view.is_aligned_to(alignment);
}

Access choose_access(const View& merged, Use use, int lanes) {
  if (merged.rank() == 0) return Access::kScattered;
  const bool whole_packs = merged.rank() == 1 || merged.shape.back() % lanes == 0;
  if (!whole_packs) return Access::kScattered;
  if (merged.strides.back() == 0) return is_written(use) ? Access::kScattered : Access::kConstant;
  if (merged.strides.back() != 1) return Access::kScattered;
  if (is_loaded_or_stored(use)) {
    const bool rows_aligned = std::all_of(merged.strides.begin(), merged.strides.end() - 1,
                                          [&](int64_t stride) { return stride % lanes == 0; });
    if (!rows_aligned || !pack_aligned(merged, lanes)) return Access::kScattered;
  }
  return merged.rank() == 1 ? Access::kDensePack : Access::kStridedPack;
}

Walk make_walk(View view, Use use, int lanes) {
  merge_dimensions(view.shape, view.strides);
  Walk walk{view.as<char>(), choose_access(view, use, lanes), 0, 0, 0, {}, {}};
  if (view.rank() == 0) return walk;
  walk.inner_rank = view.rank() - 1;
  walk.outer_stride = static_cast<int32_t>(view.strides[0]);
  for (int d = 0; d < walk.inner_rank; ++d) {
    walk.sizes[d] = FastDivisor(view.shape[walk.inner_rank - d]);
    walk.strides[d] = static_cast<int32_t>(view.strides[walk.inner_rank - d]);
  }
  return walk;
}

// A piece with room for its walks, which are left unset since most loops need only a few.
struct Piece {
  explicit Piece(int64_t count) : count(static_cast<uint32_t>(count)) {}

  uint32_t count;
  bool interleaved = false;
  union {
    Walk walks[kMaxOperands];
  };
};

class Loop {
 public:
  Loop(Context& ctx, const LoopOperand* operands, int count, int lanes, PieceLauncher launch_piece,
       const void* op)
      : ctx_(ctx),
        operands_(operands),
        count_(count),
        lanes_(lanes),
        launch_piece_(launch_piece),
        op_(op) {}

  void run() const {
    for (int i = 0; i < count_; ++i) {
      require(operand(i).dtype == operands_[i].dtype, "expected a tensor of ", operands_[i].dtype,
              " but got one of ", operand(i).dtype);
    }
    if (is_one_dense_run()) return launch_dense_run();

    const View& first = operand(0);
    std::vector<View> views;
    views.reserve(count_);
    for (int i = 0; i < count_; ++i) views.push_back(operand(i).broadcast_to(first.shape));
    if (first.empty()) return;
    copy_inputs_that_outputs_overwrite(views);
    simplify_together(views.data(), count_);
    run_in_pieces(views);
  }

 private:
  const View& operand(int i) const { return *operands_[i].view; }

  // The usual case. It needs no planning, which would be a tenth of a tiny op's time.
  bool is_one_dense_run() const {
    const View& first = operand(0);
    if (first.empty() || first.numel() > narrow_offset_limit()) return false;
    for (int i = 0; i < count_; ++i) {
      const View& view = operand(i);
      if (!is_loaded_or_stored(operands_[i].use) || view.shape != first.shape || !view.is_dense() ||
          !pack_aligned(view, lanes_)) {
        return false;
      }
      for (int other = 0; is_written(operands_[i].use) && other < count_; ++other) {
        if (may_overlap(view, operand(other)) && !same_elements(view, operand(other))) return false;
      }
    }
    return true;
  }

  void launch_dense_run() const {
    Piece piece(operand(0).numel());
    for (int i = 0; i < count_; ++i) {
      piece.walks[i] = {operand(i).as<char>(), Access::kDensePack, 0, 0, 1, {}, {}};
    }
    prefetch_a_lone_stream(piece);
    launch_piece_(ctx_, {piece.count, piece.interleaved, piece.walks}, op_);
  }

  // A thread may overwrite the element that it has just read, but not another thread's.
  void copy_inputs_that_outputs_overwrite(std::vector<View>& views) const {
    for (int out = 0; out < count_; ++out) {
      if (!is_written(operands_[out].use)) continue;
      for (int in = 0; in < count_; ++in) {
        if (operands_[in].use != Use::kRead || same_elements(views[in], views[out])) continue;
        views[in] = unaliased(ctx_, views[in], views[out]);
      }
    }
  }

  // The axis to cut along, or -1 if 32-bit indices cover the whole loop.
  int axis_to_cut(const std::vector<View>& views) const {
    const Dims& shape = views[0].shape;
    if (shape.size() > Walk::kMaxRank) {
      return std::min_element(shape.begin(), shape.end()) - shape.begin();
    }
    if (shape.product() > narrow_offset_limit()) return 0;
    for (const View& view : views) {
      Dims reach = shape;
      int64_t total = 0;
      for (int d = 0; d < shape.size(); ++d) {
        total += reach[d] = (shape[d] - 1) * std::abs(view.strides[d]);
      }
      if (total > narrow_offset_limit()) {
        return std::max_element(reach.begin(), reach.end()) - reach.begin();
      }
    }
    return -1;
  }

  void run_in_pieces(const std::vector<View>& views) const {
    const int axis = axis_to_cut(views);
    if (axis < 0) return launch(views);
    const int64_t size = views[0].shape[axis];
    // Cutting at a multiple of the widest pack keeps the second half aligned.
    const int64_t half = size > 2 * kPackBytes ? round_up(size / 2, kPackBytes) : size / 2;
    for (const auto& [start, length] : {std::pair{int64_t{0}, half}, {half, size - half}}) {
      std::vector<View> part;
      for (const View& view : views) part.push_back(view.slice(axis, start, length));
      simplify_together(part.data(), count_);
      run_in_pieces(part);
    }
  }

  void launch(const std::vector<View>& views) const {
    Piece piece(views[0].numel());
    for (int i = 0; i < count_; ++i) {
      piece.walks[i] = make_walk(views[i], operands_[i].use, lanes_);
      // Scattered loads are served by L1, but each scattered store would go to L2 alone.
      const bool stores = is_written(operands_[i].use) ||
                          (operands_[i].use == Use::kAddress && !is_written(operands_[0].use));
      const Access access = piece.walks[i].access;
      piece.interleaved |=
          stores && (access == Access::kScattered ||
                     (operands_[i].use == Use::kAddress && access != Access::kConstant));
    }
    for (int i = 0; piece.interleaved && i < count_; ++i) {
      piece.walks[i].access = Access::kScattered;
    }
    prefetch_a_lone_stream(piece);
    launch_piece_(ctx_, {piece.count, piece.interleaved, piece.walks}, op_);
  }

  void prefetch_a_lone_stream(Piece& piece) const {
    int streams = 0, last = 0;
    for (int i = 0; i < count_; ++i) {
      const bool loaded = operands_[i].use == Use::kRead || operands_[i].use == Use::kUpdate;
      if (loaded && piece.walks[i].access == Access::kDensePack) ++streams, last = i;
    }
    if (streams != 1) return;
    piece.walks[last].lookahead =
        ctx_.sm_count * kLookaheadBytesPerSm / size_of(operands_[last].dtype);
  }

  Context& ctx_;
  const LoopOperand* operands_;
  int count_, lanes_;
  PieceLauncher launch_piece_;
  const void* op_;
};

}  // namespace

void simplify_together(View* views, int count) {
  const View& first = views[0];
  if (!first.is_dense()) {
    const Dims ranking = dense_strides_ordered_like(first.shape, first.strides);
    Dims order;
    for (int axis = 0; axis < first.rank(); ++axis) order.push_back(axis);
    std::sort(order.begin(), order.end(),
              [&](int64_t a, int64_t b) { return ranking[a] > ranking[b]; });
    for (int i = 0; i < count; ++i) views[i] = views[i].permute(order);
  }
  for (int axis = first.rank() - 1; axis >= 0; --axis) {
    const int next = axis + 1;
    const bool continues =
        next < first.rank() &&
        std::all_of(
            views, views + count,
            [&](auto& v) { return v.strides[axis] == v.strides[next] * v.shape[next]; });
    if (!continues && first.shape[axis] != 1) continue;
    for (int i = 0; i < count; ++i) {
      if (continues) views[i].shape[next] *= views[i].shape[axis];
      views[i].shape.erase(axis);
      views[i].strides.erase(axis);
    }
  }
}

void run_loop(Context& ctx, const LoopOperand* operands, int count, int lanes,
              PieceLauncher launch_piece, const void* op) {
  Loop(ctx, operands, count, lanes, launch_piece, op).run();
}

}  // namespace nvgpu
