#include "backends/gpu/register/random_stream.h"
#include "backends/gpu/register/undeclared.h"
#include "headers/sparse/entries_kernel.h"
#include "headers/sparse/sampling_kernel.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/sparse_rows.h"
#include "paddle/phi/kernels/graph_khop_sampler_kernel.h"
#include "paddle/phi/kernels/graph_reindex_kernel.h"
#include "paddle/phi/kernels/graph_sample_neighbors_kernel.h"
#include "paddle/phi/kernels/weighted_sample_neighbors_kernel.h"

namespace nvgpu {
namespace {

View listed(const Tensor& x) { return view(x).flatten(); }

View for_each_edge(const Tensor& x, const Tensor& rows, const char* name) {
  require(x.numel() == rows.numel(), name, " has ", x.numel(), " elements, but the graph has ",
          rows.numel(), " edges");
  return listed(x);
}

void give(Call& call, const View& values, DType dtype, Tensor* out) {
  if (out) copy(call, values, call.allocate(out, values.shape, dtype));
}

void give_of_edges(Call& call, const View& source, const View& edges, Tensor* out) {
  take_rows(call, source.unsqueeze(1), edges,
            call.allocate(out, edges.shape, source.dtype).unsqueeze(1));
}

void give_ids(Call& call, const Tensor& rows, const OptionalTensor& ids, bool are_wanted,
              const View& edges, Tensor* out) {
  require(ids || !are_wanted, "return_eids needs eids");
  if (are_wanted) give_of_edges(call, for_each_edge(*ids, rows, "eids"), edges, out);
}

void sample(Call& call, const Tensor& rows, const Adjacency& graph, const Tensor& nodes,
            const OptionalTensor& ids, int most, bool gives_ids, Tensor* out, Tensor* counts,
            Tensor* out_ids) {
  const SampledEdges sampled =
      ops::sample_edges(call, next_random_stream(call), graph, listed(nodes), most);
  give_of_edges(call, listed(rows), sampled.edges, out);
  give(call, sampled.counts, DType::kInt32, counts);
  give_ids(call, rows, ids, gives_ids, sampled.edges, out_ids);
}

void GraphSampleNeighbors(Call& call, const Tensor& rows, const Tensor& offsets,
                          const Tensor& nodes, const OptionalTensor& ids,
                          const OptionalTensor& /*perm_buffer*/, int most, bool gives_ids,
                          bool /*flag_perm_buffer*/, Tensor* out, Tensor* counts, Tensor* out_ids) {
  sample(call, rows, {listed(offsets), rows.numel()}, nodes, ids, most, gives_ids, out, counts,
         out_ids);
}

void GraphWeightedSampleNeighbors(Call& call, const Tensor& rows, const Tensor& offsets,
                                  const Tensor& weights, const Tensor& nodes,
                                  const OptionalTensor& ids, int most, bool gives_ids, Tensor* out,
                                  Tensor* counts, Tensor* out_ids) {
  sample(call, rows, {listed(offsets), rows.numel(), for_each_edge(weights, rows, "edge_weight")},
         nodes, ids, most, gives_ids, out, counts, out_ids);
}

// `counts` goes through the nodes once for each type of edge.
void GraphReindex(Call& call, const Tensor& x, const Tensor& neighbours, const Tensor& counts,
                  const OptionalTensor& /*hashtable_value*/,
                  const OptionalTensor& /*hashtable_index*/, Tensor* sources, Tensor* targets,
                  Tensor* nodes) {
  const int64_t given = x.numel(), edges = neighbours.numel();
  require(given > 0 && counts.numel() % given == 0, "count has ", counts.numel(), " elements for ",
          given, " nodes");
  const DType dtype = dtype_of(x.dtype());
  const auto [labels, distinct] =
      ops::relabelled(call, ops::joined(call, listed(x), listed(neighbours)));
  const View own =
      reshaped(call, labels.slice(0, 0, given).broadcast_to({counts.numel() / given, given}),
               {counts.numel()});
  give(call, labels.slice(0, given, edges), dtype, sources);
  give(call, ops::taken(call, own, ops::repeated_positions(call, listed(counts), edges)), dtype,
       targets);
  give(call, distinct, dtype, nodes);
}

// Each hop goes on from the neighbours that it did not start from.
void GraphKhopSampler(Call& call, const Tensor& rows, const Tensor& offsets, const Tensor& x,
                      const OptionalTensor& ids, const std::vector<int>& sizes, bool gives_ids,
                      Tensor* sources, Tensor* targets, Tensor* nodes, Tensor* own_labels,
                      Tensor* out_ids) {
  View frontier = ops::relabelled(call, listed(x)).values, edges = frontier.slice(0, 0, 0),
       owners = edges;
  for (size_t hop = 0; hop < sizes.size(); ++hop) {
    const SampledEdges sampled = ops::sample_edges(
        call, next_random_stream(call), {listed(offsets), rows.numel()}, frontier, sizes[hop]);
    edges = ops::joined(call, edges, sampled.edges),
    owners = ops::joined(call, owners, ops::taken(call, frontier, sampled.owners));
    if (hop + 1 == sizes.size()) break;
    const View seen =
        ops::relabelled(call,
                        ops::joined(call, frontier, ops::taken(call, listed(rows), sampled.edges)))
            .values;
    frontier = seen.slice(0, frontier.numel(), seen.numel() - frontier.numel());
  }
  const int64_t given = x.numel(), count = edges.numel();
  const DType dtype = dtype_of(rows.dtype());
  const auto [labels, distinct] =
      ops::relabelled(call, ops::joined(call, ops::joined(call, listed(x), owners),
                                        ops::taken(call, listed(rows), edges)));
  give(call, labels.slice(0, 0, given), dtype, own_labels);
  give(call, labels.slice(0, given, count).unsqueeze(1), dtype, targets);
  give(call, labels.slice(0, given + count, count).unsqueeze(1), dtype, sources);
  give(call, distinct, dtype, nodes);
  give_ids(call, rows, ids, gives_ids, edges, out_ids);
}

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(graph_sample_neighbors, GraphSampleNeighbors, kIndices) {
  outputs_are(kernel, phi::DataType::INT32, {1});
}
NVGPU_KERNEL(weighted_sample_neighbors, GraphWeightedSampleNeighbors, kIndices) {
  outputs_are(kernel, phi::DataType::INT32, {1});
}
NVGPU_KERNEL(graph_reindex, GraphReindex, kIndices) {}
NVGPU_KERNEL(graph_khop_sampler, GraphKhopSampler, kIndices) { output_dtype_varies(kernel, 2); }
