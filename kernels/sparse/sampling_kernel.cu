#include "headers/sparse/entries_kernel.h"
#include "headers/sparse/sampling_kernel.h"
#include "kernels/device/binary_search.cuh"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/for_range.cuh"
#include "kernels/primitives/index_range.cuh"
#include "kernels/primitives/random.cuh"
#include "kernels/primitives/running_sum.h"
#include "kernels/primitives/sort.h"

namespace nvgpu {
namespace {

View numbers(Context& ctx, int64_t count) { return ctx.scratch(DType::kInt64, {count}); }

struct Span {
  int64_t first, degree;
};

// The graph's offsets are read as they are, since a batch touches few of them.
struct Measure {
  const void* offsets;
  bool is_narrow;
  const int64_t* nodes;
  int64_t edges, most;
  Span* spans;
  int64_t* counts;
  IndexRange range;
  ValueCheck check;

  __device__ int64_t offset(int64_t node) const {
    return is_narrow ? static_cast<const int32_t*>(offsets)[node]
                     : static_cast<const int64_t*>(offsets)[node];
  }
  __device__ void operator()(int64_t i) const {
    Span span{0, 0};
    if (int64_t node = nodes[i]; range.resolve(node)) {
      const int64_t first = offset(node), end = offset(node + 1);
      if (check(first >= 0, first) && check(first <= end && end <= edges, end))
        span = {first, end - first};
    }
    spans[i] = span, counts[i] = most < 0 ? span.degree : min(most, span.degree);
  }
};

struct Owner {
  const int64_t* ends;
  int64_t count;
  int64_t* owners;
  __device__ void operator()(int64_t i) const {
    owners[i] = count_leading(count - 1, [&](int64_t at) { return ends[at] <= i; });
  }
};

struct Lists {
  const Span* spans;
  const int64_t *counts, *ends;
  int64_t* edges;
};

struct ListFirst : Lists {
  const int64_t* owners;
  __device__ void operator()(int64_t i) const {
    const int64_t node = owners[i];
    edges[i] = spans[node].first + i - (ends[node] - counts[node]);
  }
};

// Floyd's algorithm for a few edges of many, and otherwise one pass over them all.
struct Draw : Lists {
  RandomStream random;

  __device__ void operator()(int64_t i) const {
    const auto [first, degree] = spans[i];
    const int64_t count = counts[i];
    if (count == degree) return;
    int64_t* const own = edges + ends[i] - count;
    RandomSequence sequence(random, i);
    const auto below = [&](int64_t bound) {
      return min(static_cast<int64_t>(sequence.uniform<double>() * bound), bound - 1);
    };
    constexpr int kComparisonsPerDraw = 32;
    if (count * count > kComparisonsPerDraw * degree) {
      for (int64_t edge = 0, found = 0; found < count; ++edge) {
        if (below(degree - edge) < count - found) own[found++] = first + edge;
      }
      return;
    }
    for (int64_t found = 0; found < count; ++found) {
      const int64_t last = degree - count + found, edge = first + below(last + 1);
      bool is_taken = false;
      for (int64_t j = 0; j < found; ++j) is_taken |= own[j] == edge;
      own[found] = is_taken ? first + last : edge;
    }
  }
};

// The earliest of exponential clocks is each in proportion to its rate.
struct StartClock {
  RandomStream random;
  float* rates_then_times;
  ValueCheck check;

  __device__ void operator()(int64_t i) const {
    const float rate = rates_then_times[i];
    check(rate >= 0, rate);
    rates_then_times[i] = -log(RandomSequence(random, i).uniform<float>()) / fabs(rate);
  }
};

struct TakeEarliest : Lists {
  const int64_t *owners, *all_ends, *ranked;
  __device__ void operator()(int64_t i) const {
    const int64_t node = owners[i];
    edges[i] = ranked[all_ends[node] - spans[node].degree + i - (ends[node] - counts[node])];
  }
};

struct Listing : SampledEdges {
  Lists lists;
};

// The first edges of each node.
Listing listed(Context& ctx, const Adjacency& graph, const View& nodes, int64_t most) {
  const int64_t count = nodes.numel();
  const View counts = numbers(ctx, count);
  Span* const spans = ctx.scratch_array<Span>(count);
  require(!graph.offsets.empty(), "colptr is empty, but must have an entry more than the nodes");
  require(graph.offsets.dtype == DType::kInt32 || graph.offsets.dtype == DType::kInt64,
          "colptr must be int32 or int64, but is ", graph.offsets.dtype);
  for_range(ctx, count,
            Measure{graph.offsets.data,
                    graph.offsets.dtype == DType::kInt32,
                    converted(ctx, nodes, DType::kInt64).as<int64_t>(),
                    graph.edges,
                    most,
                    spans,
                    counts.as<int64_t>(),
                    IndexRange::from_zero(ctx, graph.offsets.numel() - 1),
                    {ctx, "colptr must rise from 0 to the count of edges, but has"}});
  const int64_t* const ends = running_sums(ctx, counts, 0).as<int64_t>();
  const View edges = numbers(ctx, count == 0 ? 0 : ctx.download(ends + count - 1)),
             owners = numbers(ctx, edges.numel());
  const Lists lists{spans, counts.as<int64_t>(), ends, edges.as<int64_t>()};
  for_range(ctx, edges.numel(), Owner{ends, count, owners.as<int64_t>()});
  for_range(ctx, edges.numel(), ListFirst{lists, owners.as<int64_t>()});
  return {{counts, edges, owners}, lists};
}

// Each value's first position: that of the first of its run, since the sort is stable.
struct FindFirst {
  const int64_t *rising, *order;
  int64_t *firsts, *is_first;

  __device__ void operator()(int64_t i) const {
    const int64_t start = count_leading(i, [&](int64_t at) { return rising[at] < rising[i]; });
    firsts[order[i]] = order[start], is_first[order[i]] = start == i;
  }
};

struct Label {
  const int64_t *given, *seen;
  int64_t *firsts_then_labels, *values;

  __device__ void operator()(int64_t i) const {
    const int64_t first = firsts_then_labels[i], label = firsts_then_labels[i] = seen[first] - 1;
    if (first == i) values[label] = given[i];
  }
};

struct CheckCounts {
  const int64_t *counts, *ends;
  int64_t last, total;
  ValueCheck check;
  __device__ void operator()(int64_t i) const {
    check(counts[i] >= 0, counts[i]) && check(i < last || ends[i] == total, ends[i]);
  }
};

}  // namespace

SampledEdges ops::sample_edges(Context& ctx, RandomStream random, const Adjacency& graph,
                               const View& nodes, int64_t most) {
  const Listing chosen = listed(ctx, graph, nodes, most);
  if (most < 0 || chosen.edges.empty()) return chosen;
  if (!graph.weights) return for_range(ctx, nodes.numel(), Draw{chosen.lists, random}), chosen;
  const Listing all = listed(ctx, graph, nodes, -1);
  const View times = converted(ctx, taken(ctx, *graph.weights, all.edges), DType::kFloat32);
  for_range(ctx, times.numel(),
            StartClock{
                random, times.as<float>(), {ctx, "an edge's weight must not be negative, but is"}});
  const View by_time = sorted(ctx, times, 0).positions,
             by_owner = sorted(ctx, taken(ctx, all.owners, by_time), 0).positions;
  const View ranked = taken(ctx, all.edges, taken(ctx, by_time, by_owner));
  for_range(ctx, chosen.edges.numel(),
            TakeEarliest{chosen.lists, chosen.owners.as<int64_t>(), all.lists.ends,
                         ranked.as<int64_t>()});
  return chosen;
}

Relabelled ops::relabelled(Context& ctx, const View& values) {
  const int64_t count = values.numel();
  const View given = converted(ctx, values, DType::kInt64), labels = numbers(ctx, count),
             seen = numbers(ctx, count);
  if (count == 0) return {labels, labels};
  const auto [rising, order] = sorted(ctx, values, 0);
  for_range(ctx, count,
            FindFirst{converted(ctx, rising, DType::kInt64).as<int64_t>(), order.as<int64_t>(),
                      labels.as<int64_t>(), seen.as<int64_t>()});
  running_sum(ctx, seen, 0, seen);
  const View distinct = numbers(ctx, ctx.download(seen.as<int64_t>() + count - 1));
  for_range(
      ctx, count,
      Label{given.as<int64_t>(), seen.as<int64_t>(), labels.as<int64_t>(), distinct.as<int64_t>()});
  return {labels, distinct};
}

View ops::repeated_positions(Context& ctx, const View& counts, int64_t total) {
  require(total == 0 || !counts.empty(), "there are no counts for ", total, " neighbours");
  const View wide = converted(ctx, counts, DType::kInt64), ends = running_sums(ctx, wide, 0),
             positions = numbers(ctx, total);
  for_range(ctx, wide.numel(),
            CheckCounts{wide.as<int64_t>(),
                        ends.as<int64_t>(),
                        wide.numel() - 1,
                        total,
                        {ctx, "the counts must sum to the number of neighbours, but reach"}});
  for_range(ctx, total, Owner{ends.as<int64_t>(), ends.numel(), positions.as<int64_t>()});
  return positions;
}

}  // namespace nvgpu
