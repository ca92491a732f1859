#pragma once

// Attention's spans as kernels see them, with a summary of each tile of keys by which they skip
// the tiles of queries that see none of it.

#include <climits>

#include "headers/nn/attention_kernel.h"
#include "kernels/device/group.cuh"
#include "kernels/device/numbers/math.cuh"

namespace nvgpu::attending {

constexpr int kKeysPerSummary = 64;

struct Span {
  int start, end;

  __device__ bool is_empty() const { return start >= end; }
  __device__ bool holds(int query) const { return query >= start && query < end; }
  __device__ bool holds(const Span& other) const {
    return start <= other.start && other.end <= end;
  }
  __device__ bool meets(const Span& other) const { return start < other.end && other.start < end; }
};

// The queries that do not see a key. Two spans that touch are both stored as their union.
struct alignas(kPackBytes) Hidden {
  Span early, late;

  __device__ static Hidden all() { return {{0, INT_MAX}, {0, INT_MAX}}; }
  __device__ bool from(int query) const { return early.holds(query) || late.holds(query); }
  __device__ bool from_all(const Span& queries) const {
    return early.holds(queries) || late.holds(queries);
  }
  __device__ bool from_any(const Span& queries) const {
    return early.meets(queries) || late.meets(queries);
  }
  __device__ Hidden shared_with(const Hidden& other) const {
    return {{max(early.start, other.early.start), min(early.end, other.early.end)},
            {max(late.start, other.late.start), min(late.end, other.late.end)}};
  }

  // The first tile of `step` queries, from `first` on, of which some may see the key.
  __device__ int next_tile(int first, int step, int queries) const {
    while (first < queries) {
      const Span tile{first, min(first + step, queries)};
      if (!from_all(tile)) break;
      first =
          max(first + step, min(early.holds(tile) ? early.end : late.end, queries) / step * step);
    }
    return first;
  }
};

// What all keys of a tile hide, and what holds all that any hides.
struct Summary {
  Hidden surely, perhaps;
};

// Of one head of one entry of the batch.
struct SpanPlane {
  const Hidden* keys;
  const Summary* summaries;
  int length;

  __device__ explicit operator bool() const { return keys; }
  __device__ Hidden of(int key) const { return key < length ? keys[key] : Hidden::all(); }
  __device__ Summary around(int key) const {
    return key < length ? summaries[key / kKeysPerSummary] : Summary{Hidden::all(), Hidden::all()};
  }

  // From the first key that those queries may see to past the last. A whole block calls it.
  __device__ Span keys_for(const Span& queries) const {
    Span found{length, 0};
    for (int key = threadIdx.x * kKeysPerSummary; key < length;
         key += blockDim.x * kKeysPerSummary) {
      if (around(key).surely.from_all(queries)) continue;
      found = {min(found.start, key), min(key + kKeysPerSummary, length)};
    }
    return group_reduce(found, blockDim.x, [](const Span& a, const Span& b) {
      return Span{min(a.start, b.start), max(a.end, b.end)};
    });
  }

  __device__ int next_key(int key, int step, int end, const Span& queries) const {
    while (keys && key < end && around(key).surely.from_all(queries)) key += step;
    return key;
  }
};

class SpanPlanes {
 public:
  // Launches the kernel that summarises them, if the problem has any.
  SpanPlanes(Context& ctx, const Attention& problem);

  __device__ SpanPlane of(int batch, int head) const {
    if (!keys_) return {};
    const int64_t plane = int64_t{batch} * planes_ + head / heads_per_plane_;
    return {keys_ + plane * length_, summaries_ + plane * tiles_, length_};
  }

 private:
  const Hidden* keys_ = nullptr;
  Summary* summaries_ = nullptr;
  int planes_ = 0, heads_per_plane_ = 1, length_ = 0, tiles_ = 0;
};

}  // namespace nvgpu::attending
