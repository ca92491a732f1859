#include "backends/gpu/paddle_internals/graph_mends.h"
#include "backends/gpu/paddle_internals/redirection.h"
#include "backends/gpu/paddle_internals/trick.h"
#include "paddle/fluid/pir/dialect/operator/utils/op_yaml_info_util.h"

namespace nvgpu {
namespace {

using namespace paddle::dialect;
using Description = std::tuple<std::vector<OpInputInfo>, std::vector<OpAttributeInfo>,
                               std::vector<OpOutputInfo>, OpRunTimeInfo, std::string>;

const Redirection<Description()> plain("libpaddle.so",
                                       "_ZN6paddle7dialect18DequantizeLinearOp9GetOpInfoB5cxx11Ev"),
    in_place("libpaddle.so", "_ZN6paddle7dialect19DequantizeLinear_Op9GetOpInfoB5cxx11Ev");

template <const Redirection<Description()>& kOp>
Description corrected() {
  Description description = kOp.original()();
  std::get<OpRunTimeInfo>(description).kernel_func = "dequantize_linear";
  return description;
}

const Trick trick("dequantize_kernel", "has dequantize_linear dequantise in a graph",
                  [] { return plain && in_place; });

}  // namespace

void correct_dequantize_kernel() {
  if (!trick.works()) return;
  plain.point_at(corrected<plain>);
  in_place.point_at(corrected<in_place>);
}

}  // namespace nvgpu
