#include "backends/gpu/paddle_internals/graph_mends.h"
#include "backends/gpu/paddle_internals/trick.h"
#include "paddle/phi/core/compat/op_utils.h"

namespace nvgpu {
namespace {

constexpr const char* kAttribute = "fuse_relu_before_depthwise_conv";

// Each op of the old IR, and its kernel. The last has none, so Paddle raises.
constexpr std::pair<const char*, const char*> kKernels[] = {
    {"depthwise_conv2d", "relu_depthwise_conv2d"},
    {"depthwise_conv2d_grad", "relu_depthwise_conv2d_grad"},
    {"depthwise_conv2d_grad_grad", "relu_depthwise_conv2d_double_grad"}};

phi::ArgumentMappingFn* mapping_of(const char* op) {
  return const_cast<phi::ArgumentMappingFn*>(phi::OpUtilsMap::Instance().GetArgumentMappingFn(op));
}

const Trick trick("folded_relu", "keeps a relu that was folded into a depthwise convolution", [] {
  return std::all_of(std::begin(kKernels), std::end(kKernels),
                     [](const auto& each) { return mapping_of(each.first); });
});

}  // namespace

void keep_folded_relu() {
  if (!trick.works()) return;
  for (const auto& [op, kernel] : kKernels) {
    phi::ArgumentMappingFn& mapping = *mapping_of(op);
    mapping = [usual = mapping, kernel = kernel](const phi::ArgumentMappingContext& arguments) {
      phi::KernelSignature signature = usual(arguments);
      if (arguments.HasAttr(kAttribute) && paddle::any_cast<bool>(arguments.Attr(kAttribute))) {
        signature.name = kernel;
      }
      return signature;
    };
  }
}

}  // namespace nvgpu
