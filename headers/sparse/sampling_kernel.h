#pragma once

// Sampling a graph's edges. Results are int64 in scratch memory, and each function waits once.

#include "headers/context.h"
#include "headers/random_stream.h"

namespace nvgpu {

// The edges of node n are those from offsets[n] up to offsets[n + 1].
struct Adjacency {
  View offsets;
  int64_t edges;
  // An edge is then drawn in proportion to its weight.
  OptionalView weights = std::nullopt;
};

struct SampledEdges {
  View counts;  // for each node
  View edges;   // those of each node in turn
  View owners;  // for each edge, where its node is in the list
};

struct Relabelled {
  View labels;  // for each value
  View values;  // for each label
};

namespace ops {

// At most `most` different edges of each of `nodes`, or all if that is negative.
SampledEdges sample_edges(Context& ctx, RandomStream random, const Adjacency& graph,
                          const View& nodes, int64_t most);

// Numbers the distinct values in the order in which they first appear.
Relabelled relabelled(Context& ctx, const View& values);

// 0 to counts.size - 1, each as often as it says. There must be `total` in all.
View repeated_positions(Context& ctx, const View& counts, int64_t total);

}  // namespace ops
}  // namespace nvgpu
