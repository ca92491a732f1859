// Attention that the compiler has found among plain ops.

#include <cmath>

#include "kernels/fusion/source.h"
#include "kernels/nn/attention/paths.h"
#include "kernels/primitives/base/architecture.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/scratch_output.h"

namespace nvgpu::fusion {
namespace {

// What fits a warp's registers.
constexpr int kWidestHead = 128;
// With more blocks than this for each multiprocessor, tiles in shared memory are faster.
constexpr int kMostBlocksEach = 4;

bool try_small(const Job& job) {
  const std::vector<View>& operands = job.operands;
  const Dims &queries = operands[0].shape, &values = operands[2].shape;
  const View out = job.out.transpose(1, 2);
  bool suits = architecture_of(job.ctx.device) >= kAmpere && is_narrow(out) &&
               std::max(queries[3], values[3]) <= kWidestHead;
  for (const View& operand : operands) suits &= !operand.empty() && is_narrow(operand);
  if (!suits) return false;

  // As many as have room for their sums in shared memory.
  const int warps = values[3] <= kWidestHead / 2 ? 8 : 4;
  const bool packed[] = {is_packed(operands[0], kLanes), is_packed(operands[1], kLanes),
                         is_packed(operands[2], kLanes)};
  const Kernels::Key key =
      job.key({int(queries[3]), int(values[3]), packed[0], packed[1], packed[2]});
  const jit::Kernel& kernel = job.kernel(key, [&] {
    const auto access = [&](int i) { return access_type(operands[i].dtype, packed[i]); };
    const std::string form =
        alias("Q", access(0)) + alias("K", access(1)) + alias("V", access(2)) +
        alias("Mask", operands.size() > 3 ? jit::type_name(operands[3].dtype) : "void") +
        alias("Out", jit::type_name(out.dtype)) + constant("kWarps", warps) +
        constant("kKeyWidth", queries[3]) + constant("kValueWidth", values[3]);
    return jit::Source{includes("attention") + "struct Form {\n" + form + "};\n",
                       "attention_kernel<Form>"};
  });
  const int64_t query_blocks = ceil_div(queries[2], kAttentionQueries);
  const int64_t blocks = queries[0] * queries[1] * query_blocks;
  const bool suits_tiles = queries[3] * size_of(operands[0].dtype) % kPackBytes == 0;
  if (suits_tiles && blocks > kMostBlocksEach * job.ctx.sm_count) {
    kernel.is_ready(jit::background::Need::kLater);
    return false;
  }
  if (!kernel.is_ready()) return false;

  AttentionArguments attention{strided(operands[0]),
                               strided(operands[1]),
                               strided(operands[2]),
                               operands.size() > 3 ? strided(operands[3]) : Strided{},
                               strided(out),
                               int(queries[2]),
                               int(values[2]),
                               FastDivisor(queries[1]),
                               FastDivisor(query_blocks),
                               job.group.anchor.scale};
  void* arguments[] = {&attention};
  kernel.launch(job.ctx, {blocks, warps * kWarpSize, 0, true}, arguments);
  return true;
}

struct ScratchOutput final : LateOutput {
  explicit ScratchOutput(Context& ctx) : ctx(ctx) {}
  View allocate(const Dims& shape) const override { return ctx.scratch(DType::kFloat32, shape); }
  Context& ctx;
};

}  // namespace

// Not by cuDNN, which takes long over the plan for each new length.
void attend(const Job& job) {
  if (try_small(job)) return;
  Context& ctx = job.ctx;
  if (job.operands[1].shape[2] == 0) return fill(ctx, 0, job.out);
  // A mask in half precision could overflow, so one in float keeps all of it in float.
  DType dtype = job.operands[0].dtype;
  for (const View& operand : job.operands) {
    if (operand.dtype != dtype) dtype = DType::kFloat32;
  }
  const auto by_position = [&](int i) {
    const View& operand = job.operands[i];
    const View stored = converted(ctx, operand.without_broadcast(), dtype);
    return stored.broadcast_to(operand.shape).transpose(1, 2);
  };
  Attention problem;
  problem.q = by_position(0), problem.k = by_position(1), problem.v = by_position(2);
  problem.given_scale = job.group.anchor.scale;
  if (job.operands.size() > 3) problem.mask = by_position(3).transpose(1, 2);
  const bool is_direct = job.out.dtype == dtype && job.out.is_dense();
  const View out = is_direct ? job.out : ctx.scratch(dtype, job.out.shape);
  const ScratchOutput stats(ctx);
  if (!try_decoding_attention(ctx, problem, out, stats)) {
    (suits_tiled_attention(ctx, problem) ? tiled_attention : plain_attention)(ctx, problem, out,
                                                                              stats);
  }
  if (!is_direct) copy(ctx, out, job.out);
}

}  // namespace nvgpu::fusion
