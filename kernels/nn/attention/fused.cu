// Brings attention's tensors into the shapes and strides that cuDNN takes.

#include <algorithm>
#include <mutex>
#include <set>
#include <vector>

#include "kernels/libraries/cudnn_attention.h"
#include "kernels/nn/attention/paths.h"
#include "kernels/primitives/base/architecture.h"
#include "kernels/primitives/base/cards.h"
#include "kernels/primitives/rows.cuh"

namespace nvgpu {
namespace {

using namespace cudnn;

constexpr int kHalvesPerPack = kLanesOf<float16>;
constexpr int64_t kMostWidth = 256;
constexpr int64_t kMostBatches = 65535;  // a grid's y or z
constexpr int64_t kKeysPerTile = 128;

// cuDNN compiles a kernel for each shape, so lengths that change are padded to one of a few.
constexpr int64_t kSmallestLengthStep = 64;
constexpr int64_t kLengthsPerDoubling = 4;
// Padding costs copies. Most models meet only a few lengths, so the first ones are left as they
// are.
constexpr size_t kMostUnpaddedShapes = 4;

int64_t rounded_length(int64_t length) {
  int64_t step = kSmallestLengthStep;
  while (length > 2 * kLengthsPerDoubling * step) step *= 2;
  return round_up(length, step);
}

// The answer for a shape never changes, since the gradient must be laid out as the result was.
std::pair<int64_t, int64_t> planned_lengths(const Attention& problem) {
  const std::pair exact{problem.queries(), problem.keys()};
  const std::pair rounded{rounded_length(exact.first), rounded_length(exact.second)};
  if (rounded == exact) return exact;
  static std::mutex mutex;
  static std::set<std::pair<int64_t, int64_t>> unpadded;
  const std::lock_guard lock(mutex);
  if (unpadded.size() < kMostUnpaddedShapes) unpadded.insert(exact);
  return unpadded.count(exact) ? exact : rounded;
}

// Makes each row's largest term 0, which leaves the softmax as it is. cuDNN's gradient recovers the
// weights from a float logarithm of their sum, which a row of -1e9 would round away.
struct CentreMask {
  template <class Row>
  __device__ void operator()(Row& row) const {
    const float peak = row.reduce(Larger{}, [](auto, float term) { return term; });
    const float shift = peak == -infinity<float>() ? 0 : peak;
    row.write([=](auto, float term) { return term - shift; });
  }
};

bool may_fuse(const Context& ctx, const Attention& problem) {
  const auto fits = [](const View& tensor) {
    const int64_t width = tensor.shape[3];
    return width > 0 && width % kHalvesPerPack == 0 && width <= kMostWidth &&
           tensor.numel() <= INT32_MAX;
  };
  // cuDNN's dropout gives four neighbouring lanes the same random numbers, whatever the seed.
  return !kEmulated && architecture_of(ctx.device) >= kAmpere && !problem.spans &&
         !problem.avoids_cudnn && problem.dropout == 0 && is_half(problem.q.dtype) &&
         problem.batch() <= kMostBatches && problem.queries() > 1 && problem.keys() > 1 &&
         fits(problem.q) && fits(problem.k) && fits(problem.v);
}

// One run of a cuDNN graph.
class FusedCall {
 public:
  FusedCall(Context& ctx, const Attention& problem) : ctx_(ctx), problem_(problem) {
    std::tie(queries_, keys_) = planned_lengths(problem);
    call_.causal = problem.causal;
    call_.deterministic = problem.deterministic;
    call_.scale = problem.scale();
    read(kQ, problem.q);
    read(kK, problem.k);
    read(kV, problem.v);
    call_.tensors[kStats] = View::dense(nullptr, DType::kFloat32, stats_shape());
    if (problem.mask) call_.tensors[kBias] = bias(*problem.mask);
    if (is_padded()) state_lengths();
  }

  void state_lengths() {
    call_.tensors[kQueryCount] = for_each_batch(problem_.queries());
    call_.tensors[kKeyCount] = for_each_batch(problem_.keys());
  }

  // Unless it is told the lengths, the gradient may give the keys that fill up its last tile a
  // score of 0. Beside very negative scores their weights overflow, and dq becomes NaN.
  void hide_rest_of_last_tile() {
    if (!is_padded() && keys_ % kKeysPerTile != 0) state_lengths();
  }

  Dims stats_shape() const { return {problem_.batch(), problem_.heads(), queries_, 1}; }
  bool is_padded() const { return queries_ != problem_.queries() || keys_ != problem_.keys(); }

  void read(AttentionTensor which, const View& tensor) {
    const int64_t length = tensor.shape[1], padding = length_of(which) - length;
    if (padding == 0) return set(which, with_aligned_rows(ctx_, tensor));
    const View padded = ctx_.scratch(tensor.dtype, tensor.shape.with(1, length_of(which)));
    copy(ctx_, tensor, padded.slice(1, 0, length));
    fill(ctx_, 0, padded.slice(1, length, padding));
    set(which, padded);
  }

  void write(AttentionTensor which, const View& tensor) {
    if (length_of(which) == tensor.shape[1]) return set(which, tensor);
    const View padded = ctx_.scratch(tensor.dtype, tensor.shape.with(1, length_of(which)));
    results_.emplace_back(padded.slice(1, 0, tensor.shape[1]), tensor);
    set(which, padded);
  }

  bool is_supported() const { return supports(ctx_, call_); }

  // Stands for the log-sum-exp where the queries are padded.
  View padded_stats() const {
    const View stats = ctx_.scratch(DType::kFloat32, stats_shape().range(0, 3));
    return fill(ctx_, 0, stats), stats;
  }

  bool run(const View& stats) {
    call_.tensors[kStats]->data = stats.data;
    if (!try_run(ctx_, call_)) return false;
    for (const auto& [padded, result] : results_) copy(ctx_, padded, result);
    return true;
  }

 private:
  int64_t length_of(AttentionTensor which) const {
    return which == kK || which == kV || which == kDK || which == kDV ? keys_ : queries_;
  }

  // cuDNN checks the stride of an axis of size 1 as well.
  static View heads_first(View tensor) {
    for (int axis = 2; axis >= 0; --axis) {
      if (tensor.shape[axis] > 1) continue;
      tensor.strides[axis] = tensor.strides[axis + 1] * tensor.shape[axis + 1];
    }
    return tensor.transpose(1, 2);
  }
  void set(AttentionTensor which, const View& tensor) {
    call_.tensors[which] = heads_first(tensor);
  }

  View for_each_batch(int64_t value) const {
    const View values = ctx_.scratch(DType::kInt32, {problem_.batch(), 1, 1, 1});
    fill(ctx_, value, values);
    return values;
  }

  // A mask that is the same for all queries stays one row.
  View bias(const View& mask) const {
    const View stored = mask.broadcast_to(problem_.scores_shape()).without_broadcast();
    const int64_t rows = stored.shape[2];
    const View whole = ctx_.scratch(
        problem_.q.dtype,
        stored.shape.with(2, rows > 1 ? queries_ : 1).with(3, round_up(keys_, kHalvesPerPack)));
    const View terms = whole.slice(2, 0, rows).slice(3, 0, problem_.keys());
    if (terms.numel() != whole.numel()) fill(ctx_, 0, whole);
    const bool is_ready = stored.dtype == terms.dtype && stored.shape == terms.shape;
    if (!is_ready) write_mask_terms(ctx_, stored, terms);
    if (stored.dtype != DType::kBool) {
      dispatch<Halves>(terms.dtype, [&](auto zero) {
        for_each_row<decltype(zero)>(ctx_, CentreMask{}, 3, terms, is_ready ? stored : terms);
      });
    }
    View result = whole.slice(3, 0, keys_);
    result.shape[2] = queries_;
    if (rows == 1) result.strides[2] = 0;
    return result;
  }

  Context& ctx_;
  const Attention& problem_;
  int64_t queries_, keys_;
  AttentionCall call_;
  std::vector<std::pair<View, View>> results_;
};

}  // namespace

bool try_fused_attention(Context& ctx, const Attention& problem, const View& out,
                         const LateOutput& stats) {
  if (!may_fuse(ctx, problem)) return false;
  FusedCall call(ctx, problem);
  call.write(kOut, out);
  if (!call.is_supported()) return false;
  const View saved = stats.allocate(problem.mask ? call.stats_shape() : problem.log_sums_shape());
  if (saved.shape[2] == call.stats_shape()[2]) {
    if (call.is_padded()) fill(ctx, 0, saved);
    return call.run(saved);
  }
  const View padded = call.padded_stats();
  return call.run(padded) && (copy(ctx, padded.slice(2, 0, problem.queries()), saved), true);
}

bool try_fused_attention_grad(Context& ctx, const Attention& problem, const View& out,
                              const View& stats, const View& dout,
                              const AttentionGradients& gradients) {
  constexpr int64_t kMostWidthOffHopper = 128;  // which cuDNN says itself, on the real card
  const bool is_too_wide = architecture_of(ctx.device) != kHopper &&
                           std::max(problem.q.shape[3], problem.v.shape[3]) > kMostWidthOffHopper;
  if (!may_fuse(ctx, problem) || (is_too_wide && imitated_card())) return false;
  FusedCall call(ctx, problem);
  if (problem.mask && stats.shape != call.stats_shape()) return false;
  call.hide_rest_of_last_tile();
  // cuDNN reads the two with one set of strides.
  call.read(kOut, densified(ctx, out));
  call.read(kDOut, densified(ctx, dout));
  call.write(kDQ, gradients.dq);
  call.write(kDK, gradients.dk);
  call.write(kDV, gradients.dv);
  if (!call.is_supported()) return false;
  if (stats.shape[2] == call.stats_shape()[2]) return call.run(stats);
  const View padded = call.padded_stats();
  copy(ctx, stats, padded.slice(2, 0, problem.queries()));
  return call.run(padded);
}

}  // namespace nvgpu
