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
  T* out;
  int64_t elements;
  int parts = 1, keys_per_part;
  Partial* partials = nullptr;  // [element, part], if there are several

  Decoding(Context& ctx, const Attention& problem, const View& result)
      : Inputs<T>(ctx, problem),
        out(result.as<T>()),
        elements(result.numel()),
        keys_per_part(problem.keys()) {}

  // Into as many parts as one wave of blocks holds, given how many blocks a part takes.
  void cut_cache(Context& ctx, int64_t blocks) {
    constexpr int kBlocksPerSm = 3, kLeastKeysPerPart = 128;
    const int64_t wanted = std::max<int64_t>(kBlocksPerSm * ctx.sm_count / blocks, 1);
    keys_per_part = round_up(ceil_div(this->k.length, wanted), kLeastKeysPerPart);
    parts = ceil_div(this->k.length, keys_per_part);
    if (parts > 1) partials = ctx.scratch_array<Partial>(elements * parts);
  }

  __device__ void finish(int64_t element, const Partial& all) const {
    out[element] = convert<T>(all.total == 0 ? 0 : all.sum / all.total);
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
bool try_decoding_together(Context& ctx, const Attention& problem, const View& out);

}  // namespace nvgpu::attending
