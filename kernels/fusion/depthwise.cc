// Describes a convolution to kernels/device/fusion/depthwise.cuh.

#include "kernels/fusion/source.h"

namespace nvgpu::fusion {
namespace {

constexpr int kThreads = 128;
// The packs of one row of x that a thread may hold, and the pixels times rows that it loads at
// once.
constexpr int kWidestSpan = 40, kMostUnrolled = 12;
// Until each multiprocessor has so many threads, they take fewer pixels and end sooner.
constexpr int kFewestPixels = 2, kMostPixels = 4, kFewestThreadsEach = 512;
// About a cache line of channels.
constexpr int kFewestNearRuns = 4, kMostNearRuns = 12;

int near_runs_of(int runs) {
  for (int near = kMostNearRuns; near >= kFewestNearRuns; --near) {
    if (runs % near == 0 && (near % 2 == 0 || runs % 2 != 0)) return near;
  }
  return runs;
}

}  // namespace

Outcome try_depthwise(const Job& job) {
  const Anchor& anchor = job.group.anchor;
  const View& weight = job.operands[1];
  if (anchor.kind != Anchor::Kind::kConv || weight.shape.range(0, 2) != Dims{anchor.groups, 1}) {
    return Outcome::kUnsuited;
  }
  View x = with_channels_last(anchor, job.operands[0]);
  const int height = weight.shape[2], width = weight.shape[3];
  const int64_t span =
      (kMostPixels - 1) * anchor.strides[1] + (width - 1) * anchor.dilations[1] + 1;
  const EpilogueOf epilogue(job, anchor.groups);
  if (anchor.groups == 1 || span > kWidestSpan || !epilogue.is_suitable() || !is_narrow(x) ||
      !is_floating(x.dtype)) {
    return Outcome::kUnsuited;
  }

  const bool packs = anchor.groups % kLanes == 0;
  const auto kernel_for = [&](int pixels) -> const jit::Kernel& {
    return job.kernel(job.key({-1, pixels, height, width, epilogue.packing()}), [&] {
      const std::string form =
          alias("X", access_type(x.dtype, packs)) +
          alias("Weights", access_type(DType::kFloat32, packs)) + constant("kHeight", height) +
          constant("kWidth", width) + constant("kStride", anchor.strides[1]) +
          constant("kDilation", anchor.dilations[1]) + constant("kPixels", pixels) +
          constant("kRowsUnrolled", pixels * height <= kMostUnrolled ? height : 1) +
          constant("kThreads", kThreads);
      return jit::Source{
          includes("depthwise") + epilogue.text() + "struct Form {\n" + form + "};\n",
          "depthwise_kernel<Form, Finish>"};
    });
  };
  const bool is_large =
      job.out.numel() >= kLanes * kMostPixels * kFewestThreadsEach * job.ctx.sm_count;
  const std::optional<int> ready = is_large ? ready_form(kMostPixels, kFewestPixels, kernel_for)
                                            : ready_form(kFewestPixels, kMostPixels, kernel_for);
  if (!ready) return Outcome::kStillCompiling;

  DepthwiseArguments depthwise{};
  depthwise.window = window_of(anchor, x.move_axis(3, 1), weight);
  if (packs && !is_packed(x, kLanes)) x = aligned_and_dense(job.ctx, x, x.dtype);
  depthwise.x = strided(x);
  depthwise.weights =
      aligned_and_dense(job.ctx, weight.permute({2, 3, 0, 1}), DType::kFloat32).as<float>();
  const Dims shape = with_channels_last(anchor, job.out).shape;
  const int64_t pixel_runs = ceil_div(shape[2], *ready), channel_runs = ceil_div(shape[3], kLanes);
  depthwise.threads = shape[0] * shape[1] * pixel_runs * channel_runs;
  depthwise.channels = shape[3], depthwise.out_width = shape[2];
  depthwise.near_runs = FastDivisor(near_runs_of(channel_runs));
  depthwise.far_runs = FastDivisor(channel_runs / depthwise.near_runs.divisor());
  depthwise.pixel_runs = FastDivisor(pixel_runs);
  depthwise.out_height = FastDivisor(shape[1]);
  depthwise.steps = epilogue.arguments();
  void* arguments[] = {&depthwise};
  kernel_for(*ready).launch(job.ctx, {ceil_div(depthwise.threads, kThreads), kThreads, 0, true},
                            arguments);
  return Outcome::kDone;
}

}  // namespace nvgpu::fusion
