#pragma once

// Attention's tensors as our own kernels see them.

#include <algorithm>

#include "kernels/device/numbers/math.cuh"
#include "kernels/device/sizes.h"
#include "kernels/nn/attention/paths.h"
#include "kernels/primitives/base/index_width.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/dispatch.cuh"

namespace nvgpu::attending {

// [batch, position, head, width], where every row starts a pack.
template <class T>
struct Rows {
  T* data;
  int64_t batch_stride, position_stride, head_stride;
  int length, width;
  const int* counts;

  Rows(Context& ctx, const View& tensor, const OptionalView& counts = {})
      : Rows(with_aligned_rows(ctx, tensor), counts) {}
  explicit Rows(const View& aligned, const OptionalView& counts = {})
      : data(aligned.as<T>()),
        batch_stride(aligned.strides[0]),
        position_stride(aligned.strides[1]),
        head_stride(aligned.strides[2]),
        length(aligned.shape[1]),
        width(aligned.shape[3]),
        counts(counts ? counts->as<int>() : nullptr) {}

  // Later rows are read as zeros.
  __device__ int present(int batch) const { return counts ? counts[batch] : length; }

  __device__ T* at(int batch, int position, int head) const {
    return data + batch * batch_stride + position * position_stride + head * head_stride;
  }
};

template <class T>
class Mask {
 public:
  Mask(Context& ctx, const Attention& problem) {
    if (!problem.mask) return;
    is_bool_ = problem.mask->dtype == DType::kBool;
    const View stored = is_bool_ ? *problem.mask : converted(ctx, *problem.mask, kDType<T>);
    const View mask = stored.broadcast_to(problem.scores_shape());
    data_ = mask.data;
    std::copy(mask.strides.begin(), mask.strides.end(), strides_);
  }

  // If there is a mask, calls use(term), where term(query, key) is what it adds to that score.
  template <class Use>
  __device__ void visit(int batch, int head, Use use) const {
    const int64_t start = batch * strides_[0] + head * strides_[1];
    // Padding hides the same keys from all queries, which then share their loads.
    if (strides_[2] == 0 && strides_[3] == 1) {
      return visit_from(start, [](int, int key) { return key; }, use);
    }
    visit_from(
        start, [&](int query, int key) { return query * strides_[2] + key * strides_[3]; }, use);
  }

  __device__ float term(int batch, int head, int query, int key) const {
    float result = 0;
    const auto offset = [&](int, int) { return query * strides_[2] + key * strides_[3]; };
    visit_from(batch * strides_[0] + head * strides_[1], offset,
               [&](auto term) { result = term(query, key); });
    return result;
  }

 private:
  template <class Offset, class Use>
  __device__ void visit_from(int64_t start, Offset offset, Use use) const {
    if (is_bool_) {
      const bool* const visible = static_cast<const bool*>(data_) + start;
      use([&](int query, int key) { return visible[offset(query, key)] ? 0 : -infinity<float>(); });
    } else if (data_) {
      const T* const terms = static_cast<const T*>(data_) + start;
      use([&](int query, int key) { return widen(terms[offset(query, key)]); });
    }
  }

  const void* data_ = nullptr;
  bool is_bool_ = false;
  int64_t strides_[4] = {};
};

template <class T>
struct Inputs {
  Rows<T> q, k, v;
  Mask<T> mask;
  int heads, group_size;
  bool causal;
  float scale;

  Inputs(Context& ctx, const Attention& problem)
      : q(ctx, problem.q, problem.query_counts),
        k(problem.cache ? problem.k : with_aligned_rows(ctx, problem.k), problem.key_counts),
        v(ctx, problem.v, problem.key_counts),
        mask(ctx, problem),
        heads(problem.heads()),
        group_size(problem.group_size()),
        causal(problem.causal),
        scale(problem.scale()) {}

  __device__ int keys_seen_by(int query) const {
    return causal ? min(k.length, query + 1) : k.length;
  }
};

// Whether rows are whole packs, none wider than `widest`, and positions fit an int with room for
// a step past the end.
inline bool suits_kernels(const Attention& problem, int widest) {
  const auto suits = [&](const View& tensor) {
    const int64_t width = tensor.shape[3];
    return width > 0 && width <= widest && width * size_of(tensor.dtype) % kPackBytes == 0 &&
           *std::max_element(tensor.shape.begin(), tensor.shape.end()) <= narrow_offset_limit() / 2;
  };
  return suits(problem.q) && suits(problem.v);
}

// -infinity for a query that sees no key.
__device__ inline float log_sum(float peak, float total) { return peak + logf(total); }

// A running softmax starts from this peak, since -infinity would give NaN for a hidden key.
constexpr float kLowestPeak = std::numeric_limits<float>::lowest();

}  // namespace nvgpu::attending
