#pragma once

// What the two decoding kernels share. A few queries cannot fill a GPU, so a long cache is cut into
// parts, and a second launch merges their results.

#include "kernels/device/group.cuh"
#include "kernels/nn/attention/operands.cuh"
#include "kernels/primitives/launch.cuh"

namespace nvgpu::attending {

// One element of the result, over some of the keys. The weights are relative to the largest score.
struct Partial {
  float peak, total, sum;
};

struct MergePartials {
  __device__ Partial operator()(const Partial& a, const Partial& b) const {
    const float peak = maximum(a.peak, b.peak);
    const float of_a = fast_exp(a.peak - peak), of_b = fast_exp(b.peak - peak);
    return {peak, of_a * a.total + of_b * b.total, of_a * a.sum + of_b * b.sum};
  }
};

template <class T>
struct Decoding : Inputs<T> {
  static constexpr int kLeastKeysPerPart = 128;
  T* out;
  float* log_sums;  // null with a mask
  int64_t elements, pack_stride = kLanesOf<T>;
  int most_keys, parts = 1;
  Partial* partials = nullptr;  // [element, part], if there are several
  const int* pages = nullptr;
  int pages_per_batch = 0, page_bits = 0;

  Decoding(Context& ctx, const Attention& problem, const View& result, const LateOutput& stats)
      : Inputs<T>(ctx, problem),
        out(result.as<T>()),
        log_sums(problem.mask ? nullptr
                              : stats.allocate(problem.log_sums_shape()).template as<float>()),
        elements(result.numel()),
        most_keys(problem.keys()) {
    if (!problem.cache) return;
    pack_stride = problem.cache->pack_stride;
    if (!problem.cache->pages) return;
    pages = problem.cache->pages->template as<int>();
    pages_per_batch = problem.cache->pages->shape[1];
    while (1 << page_bits < this->k.length) ++page_bits;
  }

  // Into as many parts as one wave of blocks holds, given how many blocks a part takes.
  void cut_cache(Context& ctx, int64_t blocks) {
    constexpr int kBlocksPerSm = 3;
    parts = std::max<int64_t>(kBlocksPerSm * ctx.sm_count / blocks, 1);
    parts = ceil_div(most_keys, keys_per_part(most_keys));
    if (parts > 1) partials = ctx.scratch_array<Partial>(elements * parts);
  }

  __host__ __device__ int keys_per_part(int keys) const {
    const int least = kLeastKeysPerPart;
    return parts == 1 ? keys : ((keys + parts - 1) / parts + least - 1) / least * least;
  }
  __device__ int keys_for(int batch, int query) const {
    const int present = this->k.counts ? this->k.counts[batch] : most_keys;
    return this->causal ? min(present, query + 1) : present;
  }

  // `column` starts a pack.
  __device__ const T* key_at(int batch, int position, int head, int column) const {
    return row_of(this->k, batch, position, head) + column / kLanesOf<T> * pack_stride;
  }
  __device__ const T* value_at(int batch, int position, int head, int column) const {
    return row_of(this->v, batch, position, head) + column;
  }
  __device__ const T* row_of(const Rows<T>& rows, int batch, int position, int head) const {
    if (!pages) return rows.at(batch, position, head);
    const int page = pages[int64_t{batch} * pages_per_batch + (position >> page_bits)];
    return rows.at(page, position & ((1 << page_bits) - 1), head);
  }

  __device__ void finish(int64_t element, const Partial& all) const {
    out[element] = convert<T>(all.total == 0 ? 0 : all.sum / all.total);
    if (!log_sums || element % this->v.width != 0) return;
    const int64_t row = element / this->v.width, position = row / this->heads;
    const int64_t head = position / this->q.length * this->heads + row % this->heads;
    log_sums[head * this->q.length + position % this->q.length] = log_sum(all.peak, all.total);
  }
  __device__ void deliver(int64_t element, int part, const Partial& partial) const {
    if (parts == 1) return finish(element, partial);
    partials[element * parts + part] = partial;
  }
};

// Launches nothing unless the cache was cut.
template <class T>
void merge_parts(Context& ctx, const Decoding<T>& job);

// For half types, where several queries or heads read the same keys.
bool try_decoding_together(Context& ctx, const Attention& problem, const View& out,
                           const LateOutput& stats);

}  // namespace nvgpu::attending
