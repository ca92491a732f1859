#pragma once

#include <algorithm>

#include "backends/gpu/register/nn/channels.h"
#include "backends/gpu/register/nn/conv_policy.h"
#include "backends/gpu/register/predictor.h"
#include "headers/nn/conv_kernel.h"

namespace nvgpu {

// The arguments that every convolution has.
struct ConvLayer {
  ConvLayer(const Tensor& input, const View& filter, const std::vector<int>& strides,
            const std::vector<int>& paddings, const std::string& padding_algorithm, int groups,
            const std::vector<int>& dilations, const std::string& data_format)
      : format(data_format),
        x(format(view(input))),
        weight(filter),
        how{dims(strides), {}, dims(dilations), groups, conv_policy(in_predictor)} {
    const int axes = x.rank() - 2;
    const auto positive = [&](const Dims& values) {
      return values.size() == axes && *std::min_element(values.begin(), values.end()) > 0;
    };
    require((axes == 2 || axes == 3) && weight.rank() == x.rank(), "a weight of shape ",
            weight.shape, " does not fit an input of shape ", shape_of(input));
    require(positive(how.strides) && positive(how.dilations) && groups > 0, "strides ", how.strides,
            ", dilations ", how.dilations, " and groups ", groups, " must be positive, for ", axes,
            " axes");
    const int per_axis = paddings.size() / axes;
    require(per_axis == 1 || per_axis == 2, "paddings ", dims(paddings), " do not fit ", axes,
            " axes");

    for (int d = 0; d < axes; ++d) {
      how.padding.push_back(padding_algorithm == "VALID" ? 0 : paddings[d * per_axis]);
      if (padding_algorithm != "SAME") continue;
      // Paddle ignores the dilation here, and pads a transposed convolution by its input's size.
      const int64_t size = x.shape[2 + d], last_start = (size - 1) / strides[d] * strides[d];
      how.padding[d] = std::max<int64_t>(last_start + weight.shape[2 + d] - size, 0) / 2;
      how.dilations[d] = 1;
    }
  }

  // Tensor cores work channels-last, so half types stay that way in memory between layers, under
  // the shape that the user expects.
  View allocate_output(Call& call, Tensor* out) const {
    return allocate_activation(call, out, format, conv_order(x));
  }

  DataFormat format;
  View x, weight;
  Convolution how;
};

}  // namespace nvgpu
