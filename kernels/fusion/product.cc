// Describes a convolution or a matrix product to kernels/device/fusion/product.cuh.

#include "headers/flags.h"
#include "kernels/fusion/source.h"
#include "kernels/fusion/tiling.h"
#include "kernels/primitives/base/architecture.h"

namespace nvgpu::fusion {
namespace {

constexpr int kCacheLine = 128;
// More would push each other out of the cache before they were used.
constexpr int64_t kMostPrefetchedBytes = 16 << 20;

// Dense, with the terms of each column's sum last.
View weight_rows(const Job& job) {
  const View& weight = job.operands[1];
  switch (job.group.anchor.kind) {
    case Anchor::Kind::kMatmul: return weight.transpose(0, 1);
    case Anchor::Kind::kConv: return weight.permute({0, 2, 3, 1});
    default: return weight.permute({2, 3, 1, 0});
  }
}

bool rounds_to_tf32(const Job& job) {
  if (job.group.anchor.dtype != DType::kFloat32) return false;
  if (job.group.anchor.kind != Anchor::Kind::kMatmul) return job.policy.allow_tf32;
  return environment_flag("FLAGS_cublas_allow_tf32", false);
}

// Everything but the memory and the tiling.
ProductArguments describe_product(const Job& job, const View& x) {
  const Anchor& anchor = job.group.anchor;
  const View& weight = job.operands[1];
  const bool is_conv = anchor.kind == Anchor::Kind::kConv;
  const Dims positions = (is_conv ? with_channels_last(anchor, job.out) : x).shape.range(0, 3);
  ProductArguments product{};
  product.window = {{1, 1}, {1, 1}, {0, 0}, {1, 1}};
  product.rows = positions.product();
  product.out_height = FastDivisor(positions[1]), product.out_width = FastDivisor(positions[2]);
  product.columns = weight.shape[1], product.depth = weight.shape[0];
  product.spread_height = 1;
  if (is_conv) {
    product.window = window_of(anchor, x.move_axis(3, 1), weight);
    product.columns = product.part_columns = weight.shape[0] / anchor.groups;
    product.depth = weight.shape.range(1, 4).product();
    product.channels = FastDivisor(weight.shape[1]);
    product.window_width = FastDivisor(weight.shape[3]);
    product.parts = FastDivisor(anchor.groups);
  } else if (anchor.kind == Anchor::Kind::kTransposedConv) {
    product.parts = FastDivisor(weight.shape[2] * weight.shape[3]);
    product.spread_height = weight.shape[2], product.spread_width = FastDivisor(weight.shape[3]);
  }
  return product;
}

bool has_window(const Job& job) {
  const Anchor& anchor = job.group.anchor;
  return anchor.kind == Anchor::Kind::kConv &&
         (job.operands[1].shape.range(2, 4) != Dims{1, 1} ||
          !(anchor.padding.empty() || anchor.padding == Dims::filled(4, 0)));
}

}  // namespace

Outcome try_product(const Job& job) {
  Context& ctx = job.ctx;
  const Anchor& anchor = job.group.anchor;
  const bool is_matmul = anchor.kind == Anchor::Kind::kMatmul;
  const View rows = weight_rows(job);
  // The library takes a matrix as it lies, which is quicker than turning it in each run.
  if (architecture_of(ctx.device) < kAmpere || job.out.rank() > 4 ||
      (is_matmul && (!rows.is_dense() || rows.dtype != anchor.dtype)) || !is_narrow(rows) ||
      !is_narrow(job.out) || !is_narrow(job.operands[0]) || !is_floating(job.operands[0].dtype)) {
    return Outcome::kUnsuited;
  }
  View x = with_channels_last(anchor, job.operands[0]);
  ProductArguments product = describe_product(job, x);
  const EpilogueOf epilogue(job, product.columns);
  if (!epilogue.is_suitable()) return Outcome::kUnsuited;

  const bool is_tf32 = rounds_to_tf32(job), is_windowed = has_window(job);
  const ProductSize size{product.rows,  product.columns,
                         product.depth, product.parts.divisor(),
                         anchor.dtype,  anchor.dtype == DType::kFloat32 && !is_tf32,
                         is_matmul};
  if (library_is_faster(size, architecture_of(ctx.device))) return Outcome::kUnsuited;

  const int64_t channels = x.shape[3] / anchor.groups;
  const int run = std::min<int64_t>(channels & -channels, kPackBytes / size_of(anchor.dtype));
  const bool is_whole = size.depth * size_of(anchor.dtype) % kStepBytes == 0;
  const auto kernel_for = [&](const Tiling& tiling) -> const jit::Kernel& {
    const Tile& tile = tiling.tile;
    const Kernels::Key key = job.key({run, is_whole, is_windowed, is_tf32, tile.rows, tile.columns,
                                      tile.steps_ahead, epilogue.packing()});
    return job.kernel(key, [&] {
      const std::string form =
          alias("X", jit::type_name(x.dtype)) + alias("W", jit::type_name(anchor.dtype)) +
          constant("kRun", run) + constant("kIsWhole", is_whole) +
          constant("kHasWindow", is_windowed) + constant("kRoundsToTf32", is_tf32) +
          constant("kRows", tile.rows) + constant("kColumns", tile.columns) +
          constant("kStepsAhead", tile.steps_ahead) +
          constant("kMostThreads", tile.most_warps * kWarpSize);
      return jit::Source{includes("product") + epilogue.text() + "struct Form {\n" + form + "};\n",
                         "product_kernel<Form, Finish>"};
    });
  };
  const auto [best, other] = tilings_for(size, ctx.sm_count);
  const std::optional<Tiling> tiling = ready_form(best, other, kernel_for);
  if (!tiling) return Outcome::kStillCompiling;

  if (run > 1 && !is_packed(x, run)) x = aligned_and_dense(ctx, x, x.dtype);
  const View weights = aligned_and_dense(ctx, rows, anchor.dtype);
  product.x = strided(x), product.weights = weights.data;
  if (anchor.groups > 1) product.x_part_stride = channels * product.x.strides[3];
  const int64_t weight_bytes = dense_bytes(weights.dtype, weights.shape);
  if (weight_bytes <= kMostPrefetchedBytes) product.lines_to_prefetch = weight_bytes / kCacheLine;
  product.steps = epilogue.arguments();

  product.column_blocks = FastDivisor(tiling->column_blocks(size));
  product.row_warps = tiling->row_warps;
  product.column_shift = tiling->column_shift, product.depth_shift = tiling->depth_shift;
  const size_t shared_bytes =
      tiling->warps() * tiling->tile.rows * tiling->tile.columns * sizeof(float);
  void* arguments[] = {&product};
  kernel_for(*tiling).launch(
      ctx, {tiling->blocks(size), tiling->warps() * kWarpSize, shared_bytes, true}, arguments);
  return Outcome::kDone;
}

}  // namespace nvgpu::fusion
