// Convolution, pooling and batch norm. Paddle's `rulebook` holds both tables of neighbours.

#include "backends/gpu/register/nn/batch_norm.h"
#include "backends/gpu/register/nn/conv_policy.h"
#include "backends/gpu/register/nn/normalization.h"
#include "backends/gpu/register/sparse/entries/formats.h"
#include "headers/sparse/convolution_kernel.h"
#include "kernels/primitives/copy.h"

namespace nvgpu {
namespace {

using Numbers = std::vector<int>;

struct Layout {
  Tensor indices, table;
  Dims shape;  // of the result, without its channels
  bool is_coalesced;
};

Neighbours neighbours_in(const Tensor& table, int64_t inputs) {
  const View both = view(table);
  const int64_t outputs = both.shape[0] - inputs;
  return {both.slice(0, 0, outputs), both.slice(0, outputs, inputs)};
}

SparseWindow window_over(const Coo& x, const Dims& sizes, const Numbers& paddings,
                         const Numbers& dilations, const Numbers& strides) {
  const int rank = sizes.size();
  require((rank == 2 || rank == 3) && x.dims().size() == rank + 2 && dense_axes(x).size() == 1,
          "x must be [batch, ", rank,
          " spatial axes, channels] with only the channels dense, but has shape ", shape_of(x),
          " with dense axes ", dense_axes(x));
  const SparseWindow window{sizes, dims(paddings), dims(dilations), dims(strides)};
  for (const Dims* each : {&window.sizes, &window.dilations, &window.strides}) {
    require(each->size() >= rank && *std::min_element(each->begin(), each->end()) > 0,
            "sizes, dilations and strides need ", rank, " positive numbers, but one is ", *each);
  }
  require(window.paddings.size() >= rank, "there are too few paddings: ", window.paddings);
  return window;
}

Tensor table_of(Call& call, const Pattern& x, const View& reached, const Pattern& out) {
  Tensor table;
  call.allocate(&table, {out.count() + x.count(), reached.shape[1]}, DType::kInt32);
  ops::find_neighbours(call, x, reached, out, neighbours_in(table, x.count()));
  return table;
}

Layout spreading(Call& call, const Coo& x, const SparseWindow& window) {
  const Pattern pattern = pattern_of(call, x);
  Dims shape = pattern.shape;
  for (int d = 0; d < window.sizes.size(); ++d) {
    const int64_t room =
        shape[d + 1] + 2 * window.paddings[d] - window.dilations[d] * (window.sizes[d] - 1);
    require(room > 0, "a window of ", window.sizes, " does not fit shape ", shape_of(x));
    shape[d + 1] = (room - 1) / window.strides[d] + 1;
  }
  const View reached = ops::reached_keys(call, pattern, window, shape);
  const Pattern out = ops::reached_pattern(call, reached, shape);
  Tensor indices;
  ops::write_coordinates(call, out,
                         call.allocate(&indices, {shape.size(), out.count()}, index_dtype(x)));
  return {indices, table_of(call, pattern, reached, out), shape, true};
}

// The result has the input's entries. A table under `key` is used only for its own indices and
// window.
Layout submanifold(Call& call, const Coo& x, SparseWindow window, const std::string& key) {
  for (int d = 0; d < window.sizes.size(); ++d)
    window.paddings[d] = window.sizes[d] / 2 * window.dilations[d], window.strides[d] = 1;
  Layout layout{x.indices(), {}, shape_of(x).range(0, x.dims().size() - 1), x.coalesced()};
  const std::string name =
      describe(kDeviceType, " ", key, " ", layout.shape, window.sizes, window.dilations);
  const auto* const saved = key.empty() ? nullptr : x.IndicesPairs(name);
  if (saved && saved->second.Holder() == x.indices().Holder() &&
      saved->second.meta() == x.indices().meta())
    return layout.table = saved->first, layout;
  const Pattern pattern = pattern_of(call, x);
  layout.table =
      table_of(call, pattern, ops::reached_keys(call, pattern, window, pattern.shape), pattern);
  if (!key.empty()) const_cast<Coo&>(x).SaveIndicesPairs(name, {layout.table, x.indices()});
  return layout;
}

View allocate_result(Call& call, const Layout& layout, int64_t channels, DType dtype, Coo* out,
                     Tensor* rulebook, Tensor* counter) {
  Tensor values;
  const View result = call.allocate(&values, {shape_of(layout.indices).back(), channels}, dtype);
  set_parts(layout.indices, values, join(layout.shape, {channels}), layout.is_coalesced, out);
  if (rulebook) *rulebook = layout.table;
  if (counter) call.allocate(counter, {0}, DType::kInt32);
  return result;
}

// [taps, inputs, outputs].
View by_tap(const View& weights) {
  const int rank = weights.rank() - 2;
  return weights.reshape(
      join({weights.shape.range(0, rank).product()}, weights.shape.range(rank, rank + 2)));
}

void Conv(Call& call, const Coo& x, const Tensor& weights, const Numbers& paddings,
          const Numbers& dilations, const Numbers& strides, int groups, bool is_submanifold,
          const std::string& key, Coo* out, Tensor* rulebook, Tensor* counter) {
  refuse_if(groups != 1, "groups");
  const Dims shape = shape_of(weights);
  require(shape.size() >= 2 && shape[shape.size() - 2] == shape_of(x).back(), "a weight of shape ",
          shape, " does not fit x of shape ", shape_of(x));
  const SparseWindow window =
      window_over(x, shape.range(0, shape.size() - 2), paddings, dilations, strides);
  const Layout layout =
      is_submanifold ? submanifold(call, x, window, key) : spreading(call, x, window);
  const View values = values_of(x), result = allocate_result(call, layout, shape.back(),
                                                             values.dtype, out, rulebook, counter);
  if (is_submanifold) out->SetIndicesDict(x.GetIndicesDict());
  ops::sparse_convolution(call, neighbours_in(layout.table, values.shape[0]), values,
                          by_tap(converted(call, view(weights), values.dtype)),
                          conv_policy(false).allow_tf32, result);
}

void ConvImplicitGemm(Call& call, const Coo& x, const Tensor& weights, const Numbers& paddings,
                      const Numbers& dilations, const Numbers& strides, int groups,
                      bool is_submanifold, const std::string& key, Coo* out) {
  Conv(call, x, weights, paddings, dilations, strides, groups, is_submanifold, key, out, nullptr,
       nullptr);
}

void ConvGrad(Call& call, const Coo& x, const Tensor& weights, const Coo& out,
              const Tensor& rulebook, const Tensor& /*counter*/, const Coo& dout, const Numbers&,
              const Numbers&, const Numbers&, int, bool, const std::string&, Coo* dx,
              Tensor* dweights) {
  const View values = values_of(x), incoming = values_like(call, dout, out);
  ops::sparse_convolution_grad(call, neighbours_in(rulebook, values.shape[0]), values,
                               by_tap(converted(call, view(weights), values.dtype)), incoming,
                               conv_policy(false).allow_tf32,
                               dx ? OptionalView(allocate_like(call, x, dx)) : std::nullopt,
                               allocate_gradient(call, dweights, &weights));
}

void MaxPool(Call& call, const Coo& x, const Numbers& sizes, const Numbers& paddings,
             const Numbers& dilations, const Numbers& strides, Coo* out, Tensor* rulebook,
             Tensor* counter) {
  const Layout layout =
      spreading(call, x, window_over(x, dims(sizes), paddings, dilations, strides));
  const View values = values_of(x);
  ops::sparse_max_pool(
      call, neighbours_in(layout.table, values.shape[0]), values,
      allocate_result(call, layout, values.shape[1], values.dtype, out, rulebook, counter));
}

void MaxPoolGrad(Call& call, const Coo& x, const Tensor& rulebook, const Tensor& /*counter*/,
                 const Coo& out, const Coo& dout, const Numbers&, Coo* dx) {
  const View values = values_of(x), incoming = values_like(call, dout, out);
  ops::sparse_max_pool_grad(call, neighbours_in(rulebook, values.shape[0]), values, values_of(out),
                            incoming, allocate_like(call, x, dx));
}

// One with no memory yet, as Paddle would give a dense kernel.
Tensor output_like(const Tensor& model) {
  Tensor out;
  const phi::DenseTensorMeta meta(model.dtype(), model.dims());
  out.set_meta(meta);
  return out;
}

// The values are [entries, channels], whatever the layout is called.
void SparseBatchNorm(Call& call, const Coo& x, const Tensor& mean, const Tensor& variance,
                     const Tensor& scale, const Tensor& bias, bool is_test, float momentum,
                     float epsilon, const std::string&, bool use_global_stats,
                     bool trainable_statistics, Coo* out, Tensor* mean_out, Tensor* variance_out,
                     Tensor* saved_mean, Tensor* saved_variance, Tensor* reserve_space) {
  require(!dense_axes(x).empty(), "the channels of x must be a dense axis");
  Tensor values = output_like(x.values());
  BatchNorm(call, x.values(), mean, variance, scale, bias, is_test, momentum, epsilon, "NHWC",
            use_global_stats, trainable_statistics, &values, mean_out, variance_out, saved_mean,
            saved_variance, reserve_space);
  set_like(x, values, out);
}

void SparseBatchNormGrad(Call& call, const Coo& x, const Tensor& scale, const Tensor& bias,
                         const OptionalTensor& mean, const OptionalTensor& variance,
                         const Tensor& saved_mean, const Tensor& saved_variance,
                         const OptionalTensor& reserve_space, const Coo& dout, float momentum,
                         float epsilon, const std::string&, bool is_test, bool use_global_stats,
                         bool trainable_statistics, Coo* dx, Tensor* dscale, Tensor* dbias) {
  Coo incoming;
  share_indices(dout, x)
      ? set_like(x, dout.values(), &incoming)
      : copy(call, values_like(call, dout, x), allocate_like(call, x, &incoming));
  Tensor values = output_like(x.values());
  BatchNormGrad(call, x.values(), scale, bias, mean, variance, saved_mean, saved_variance,
                reserve_space, incoming.values(), momentum, epsilon, "NHWC", is_test,
                use_global_stats, trainable_statistics, dx ? &values : nullptr, dscale, dbias);
  if (dx) set_like(x, values, dx);
}

void has_rulebook(phi::Kernel* kernel) {
  output_dtype_varies(kernel);
  outputs_are(kernel, phi::DataType::INT32, {1, 2});
}

}  // namespace
}  // namespace nvgpu

NVGPU_UNDECLARED_KERNEL(conv3d_coo, Conv, kFloats) { has_rulebook(kernel); }
NVGPU_UNDECLARED_KERNEL(conv3d_coo_grad, ConvGrad, kFloats) {}
NVGPU_UNDECLARED_KERNEL(conv3d_implicit_gemm, ConvImplicitGemm, kFloats) {}
NVGPU_UNDECLARED_KERNEL(maxpool_coo, MaxPool, kFloats) { has_rulebook(kernel); }
NVGPU_UNDECLARED_KERNEL(maxpool_coo_grad, MaxPoolGrad, kFloats) {}
NVGPU_UNDECLARED_KERNEL(batch_norm_coo, SparseBatchNorm, kFloats) {
  later_output_dtypes_vary(kernel);
}
NVGPU_UNDECLARED_KERNEL(batch_norm_coo_grad, SparseBatchNormGrad, kFloats) {
  later_output_dtypes_vary(kernel);
}
