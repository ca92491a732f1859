#include "headers/loss/hsigmoid_loss_kernel.h"
#include "headers/loss/pointwise_loss_kernel.h"
#include "headers/math/arithmetic_kernel.h"
#include "kernels/loss/labels.cuh"
#include "kernels/primitives/for_range.cuh"
#include "kernels/primitives/indexing.h"
#include "kernels/primitives/map.cuh"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace {

// Fills in one row of Steps.
struct WalkTree {
  const int64_t *labels, *given_nodes, *given_turns;
  int64_t classes, depth;
  IndexRange class_range;
  int64_t* nodes;
  float *turns, *taken;

  __device__ void operator()(int64_t row) const {
    // In a complete tree, place p has the children 2p and 2p + 1, and the root has place 1.
    int64_t label = labels[row];
    int64_t place = !given_nodes && class_range.resolve(label) ? classes + label : 0;
    bool ended = false;
    for (int64_t i = row * depth; i < (row + 1) * depth; ++i, place /= 2) {
      const int64_t node = given_nodes ? given_nodes[i] : place / 2 - 1;
      const bool turn = given_nodes ? given_turns[i] : place % 2;
      ended |= node < 0;
      nodes[i] = ended ? 0 : node;
      turns[i] = ended ? 0.5f : turn;
      taken[i] = !ended;
    }
  }
};

// Each is [rows, depth]. `taken` is 1 along a path and 0 past its end. There the logit is 0 and the
// turn 1/2, which costs log 2 and has no gradient.
struct Steps {
  View nodes, turns, taken;

  Steps(Context& ctx, const View& x, const View& weight, const ops::TreePaths& paths) {
    require(x.rank() == 2 && weight.rank() == 2 && x.shape[1] == weight.shape[1],
            "an input of shape ", x.shape, " does not fit a weight of shape ", weight.shape);
    const Dims shape{x.shape[0], paths.depth()};
    require(paths.label.numel() == shape[0], "there are ", shape[0],
            " rows, but the label has shape ", paths.label.shape);
    require(!paths.nodes || (paths.nodes->shape == shape && paths.turns->shape == shape),
            "path_table and path_code must both have shape ", shape);
    nodes = ctx.scratch(DType::kInt64, shape);
    turns = ctx.scratch(DType::kFloat32, shape);
    taken = ctx.scratch(DType::kFloat32, shape);
    const auto integers = [&](const OptionalView& values, const char* name) {
      return values ? dense_integers(ctx, *values, name).as<int64_t>() : nullptr;
    };
    for_range(ctx, shape[0],
              WalkTree{integers(paths.label, "label"), integers(paths.nodes, "path_table"),
                       integers(paths.turns, "path_code"), paths.classes, shape[1],
                       IndexRange::from_zero(ctx, paths.classes), nodes.as<int64_t>(),
                       turns.as<float>(), taken.as<float>()});
  }

  View index() const { return nodes.reshape({nodes.numel(), 1}); }

  // The row of `table` at each step, as [rows, depth, columns] in the compute type.
  View look_up(Context& ctx, const View& table) const {
    const View found = ctx.scratch(table.dtype, {nodes.numel(), table.shape[1]});
    gather(ctx, table, 0, index(), found);
    return converted(ctx, found, compute_dtype(table.dtype))
        .reshape(join(nodes.shape, {table.shape[1]}));
  }

  // The gradient of look_up.
  void add_up(Context& ctx, const View& terms, const View& table) const {
    const View rows = converted(ctx, terms.reshape({nodes.numel(), table.shape[1]}), table.dtype);
    scatter(ctx, constant(ctx, 0, table.dtype), 0, index(), rows, ScatterMode::kAdd, table);
  }
};

// softplus
struct CostOfNoTurn {
  template <class A>
  __device__ A operator()(A logit) const {
    return maximum(logit, A(0)) + log1p(exp(-fabs(logit)));
  }
};

// The sigmoid of the logit is 1 - exp(-cost).
struct LogitGrad {
  template <class A>
  __device__ A operator()(A cost, A turn, A dloss) const {
    return turn == A(0.5) ? 0 : dloss * (turn == 1 ? -exp(-cost) : -expm1(-cost));
  }
};

View as_column(const View& values) { return values.reshape({values.numel(), 1}); }

}  // namespace

int64_t ops::TreePaths::depth() const {
  require(nodes.has_value() == turns.has_value(), "path_table and path_code go together");
  if (nodes) return nodes->at_least_1d().shape.back();
  int64_t levels = 0;
  while ((int64_t{1} << levels) < classes) ++levels;
  return levels;
}

void ops::hsigmoid_loss(Context& ctx, const View& x, const View& weight, const OptionalView& bias,
                        const TreePaths& paths, const View& loss, const View& costs) {
  const Steps steps(ctx, x, weight, paths);
  const View products = steps.look_up(ctx, weight);
  const DType wide = products.dtype;
  multiply(ctx, products, converted(ctx, x, wide).unsqueeze(1), products);
  const View terms = ctx.scratch(wide, costs.shape);
  sum_to(ctx, products, terms.unsqueeze(2));
  if (bias) add(ctx, terms, steps.look_up(ctx, as_column(*bias)).select(2, 0), terms);
  multiply(ctx, terms, converted(ctx, steps.taken, wide), terms);
  const View wide_costs = ctx.scratch(wide, terms.shape);
  map<WideFloats>(ctx, CostOfNoTurn{}, wide_costs, terms);
  copy(ctx, wide_costs, costs);
  sigmoid_cross_entropy(ctx, terms, {steps.turns}, terms);
  sum_to(ctx, terms, loss);
}

void ops::hsigmoid_loss_grad(Context& ctx, const View& x, const View& weight,
                             const TreePaths& paths, const View& costs, const View& dloss,
                             const OptionalView& dx, const OptionalView& dweight,
                             const OptionalView& dbias) {
  const Steps steps(ctx, x, weight, paths);
  const View terms = steps.look_up(ctx, weight);
  const DType wide = terms.dtype;
  const View dlogits = ctx.scratch(wide, costs.shape);
  map<WideFloats>(ctx, LogitGrad{}, dlogits, converted(ctx, costs, wide),
                  converted(ctx, steps.turns, wide), converted(ctx, dloss, wide));
  if (dbias) steps.add_up(ctx, dlogits, as_column(*dbias));
  if (dx) {
    multiply(ctx, terms, dlogits.unsqueeze(2), terms);
    sum_to(ctx, terms, dx->unsqueeze(1));
  }
  if (dweight) {
    multiply(ctx, converted(ctx, x, wide).unsqueeze(1), dlogits.unsqueeze(2), terms);
    steps.add_up(ctx, terms, *dweight);
  }
}

}  // namespace nvgpu
