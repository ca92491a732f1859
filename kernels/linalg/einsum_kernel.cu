// Two operands become one batched matrix product: their labels are sorted into those of the batch,
// the rows, the columns and the inner dimension, and each group is viewed as one axis.

#include <algorithm>

#include "headers/linalg/einsum_kernel.h"
#include "headers/math/arithmetic_kernel.h"
#include "headers/math/matmul_kernel.h"
#include "kernels/libraries/gemm.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace {

using Labels = std::string;

bool has(const Labels& labels, char label) { return labels.find(label) != Labels::npos; }

Labels filter(Labels labels, const Labels& others, bool among_others) {
  const auto is_unwanted = [&](char label) { return has(others, label) != among_others; };
  labels.erase(std::remove_if(labels.begin(), labels.end(), is_unwanted), labels.end());
  return labels;
}
Labels among(const Labels& labels, const Labels& others) { return filter(labels, others, true); }
Labels except(const Labels& labels, const Labels& others) { return filter(labels, others, false); }

// Each label once, and no axis of size 1, so that a tensor broadcasts along the labels it lacks.
Labelled simplified(const Labelled& tensor) {
  const View& view = tensor.view;
  require(static_cast<int>(tensor.labels.size()) == view.rank(), "'", tensor.labels,
          "' does not name the axes of shape ", view.shape);
  Labelled result{"", {view.data, view.dtype, {}, {}}};
  for (int axis = 0; axis < view.rank(); ++axis) {
    const char label = tensor.labels[axis];
    require(view.shape[axis] == view.shape[tensor.labels.find(label)], "'", tensor.labels,
            "' repeats a label on axes of different sizes in shape ", view.shape);
    if (view.shape[axis] == 1) continue;
    if (has(result.labels, label)) {
      result.view.strides[result.labels.find(label)] += view.strides[axis];
    } else {
      result.labels += label;
      result.view.shape.push_back(view.shape[axis]);
      result.view.strides.push_back(view.strides[axis]);
    }
  }
  return result;
}

// One axis for each of `labels`, of size 1 where the tensor lacks it.
View arranged(const Labelled& tensor, const Labels& labels) {
  View result{tensor.view.data, tensor.view.dtype, {}, {}};
  for (const char label : labels) {
    const size_t axis = tensor.labels.find(label);
    result.shape.push_back(axis == Labels::npos ? 1 : tensor.view.shape[axis]);
    result.strides.push_back(axis == Labels::npos ? 0 : tensor.view.strides[axis]);
  }
  return result;
}

Labelled scratch_for(Context& ctx, const Labelled& model, const Labels& labels) {
  return {labels, ctx.scratch(model.view.dtype, arranged(model, labels).shape)};
}

// Sums over the labels that nothing else has.
Labelled keeping(Context& ctx, const Labelled& tensor, const Labels& needed) {
  const Labels kept = among(tensor.labels, needed);
  if (kept == tensor.labels) return tensor;
  const Labelled sums = scratch_for(ctx, tensor, kept);
  sum_to(ctx, tensor.view, arranged(sums, tensor.labels));
  return sums;
}

// Every label belongs to at least two of the three.
void multiply_out(Context& ctx, const Labelled& a, const Labelled& b, const Labelled& out) {
  const Labels inner = except(a.labels, out.labels);
  if (inner.empty()) {
    return ops::multiply(ctx, arranged(a, out.labels), arranged(b, out.labels), out.view);
  }
  require(arranged(a, inner).shape == arranged(b, inner).shape, "the axes '", inner,
          "' have sizes ", arranged(a, inner).shape, " and ", arranged(b, inner).shape);
  const Labels rows = except(out.labels, b.labels), columns = except(out.labels, a.labels);
  // The library writes rows.
  if (!rows.empty() && !columns.empty() && out.labels.back() == rows.back()) {
    return multiply_out(ctx, b, a, out);
  }
  const Labels batch = except(out.labels, rows + columns);
  const auto shape_of = [&](const Labelled& tensor, const Labels& first, const Labels& second) {
    return join(arranged(out, batch).shape,
                {arranged(tensor, first).numel(), arranged(tensor, second).numel()});
  };
  const View left = reshaped(ctx, arranged(a, batch + rows + inner), shape_of(a, rows, inner));
  const View right =
      reshaped(ctx, arranged(b, batch + inner + columns), shape_of(b, inner, columns));
  const View target = arranged(out, batch + rows + columns);
  const Dims shape = shape_of(out, rows, columns);
  if (const OptionalView direct = target.try_reshape(shape)) return gemm(ctx, left, right, *direct);
  const View product = ctx.scratch(target.dtype, shape);
  gemm(ctx, left, right, product);
  copy(ctx, product.reshape(target.shape), target);
}

}  // namespace

void ops::einsum(Context& ctx, const std::vector<Labelled>& operands, const Labelled& out) {
  const DType first = operands.front().view.dtype, last = operands.back().view.dtype;
  require(first == last, "cannot multiply ", first, " by ", last);
  if (out.view.empty()) return;
  const Labelled target = simplified(out), a = simplified(operands.front());
  const bool is_pair = operands.size() == 2;
  const Labelled b = is_pair ? simplified(operands.back()) : Labelled{};
  const bool has_no_terms = a.view.empty() || b.view.empty();
  if (has_no_terms || target.view.numel() < out.view.numel()) fill(ctx, 0, out.view);
  if (has_no_terms) return;

  const Labelled left = keeping(ctx, a, b.labels + target.labels);
  if (!is_pair) return copy(ctx, arranged(left, target.labels), target.view);
  const Labelled right = keeping(ctx, b, a.labels + target.labels);
  const Labels computed = among(target.labels, a.labels + b.labels);
  if (computed == target.labels) return multiply_out(ctx, left, right, target);
  const Labelled product = scratch_for(ctx, target, computed);
  multiply_out(ctx, left, right, product);
  copy(ctx, arranged(product, target.labels), target.view);
}

void ops::einsum_grad(Context& ctx, const std::vector<Labelled>& operands, const Labelled& dout,
                      size_t position, const View& gradient) {
  const DType dtype = dout.view.dtype;
  std::vector<Labelled> factors{dout};
  if (operands.size() == 2) {
    const Labelled& other = operands[1 - position];
    factors.push_back({other.labels, converted(ctx, conjugated(ctx, other.view), dtype)});
  }
  const View whole = gradient.dtype == dtype ? gradient : ctx.scratch(dtype, gradient.shape);
  einsum(ctx, factors, {operands[position].labels, whole});
  copy(ctx, whole, gradient);  // a real operand keeps the real part
}

void ops::bilinear(Context& ctx, const View& x, const View& y, const View& weight,
                   const OptionalView& bias, const View& out) {
  const Labelled half{"noj", ctx.scratch(x.dtype, join(out.shape, {y.shape[1]}))};
  einsum(ctx, {{"ni", x}, {"oij", weight}}, half);
  einsum(ctx, {half, {"nj", y}}, {"no", out});
  if (bias) add(ctx, out, *bias, out);
}

void ops::bilinear_grad(Context& ctx, const View& x, const View& y, const View& weight,
                        const View& dout, const OptionalView& dx, const OptionalView& dy,
                        const OptionalView& dweight, const OptionalView& dbias) {
  const auto times_dout = [&](const Labelled& input) {
    const Labelled product{Labels("no") + input.labels[1],
                           ctx.scratch(dout.dtype, join(dout.shape, {input.view.shape[1]}))};
    einsum(ctx, {{"no", dout}, input}, product);
    return product;
  };
  if (dx) einsum(ctx, {times_dout({"nj", y}), {"oij", weight}}, {"ni", *dx});
  if (dy || dweight) {
    const Labelled scaled = times_dout({"ni", x});
    if (dy) einsum(ctx, {scaled, {"oij", weight}}, {"nj", *dy});
    if (dweight) einsum(ctx, {scaled, {"nj", y}}, {"oij", *dweight});
  }
  if (dbias) sum_to(ctx, dout, *dbias);
}

}  // namespace nvgpu
