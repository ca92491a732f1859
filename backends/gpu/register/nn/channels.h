#pragma once

// Ops in headers/nn index activations [batch, channel, positions...], whatever Paddle's
// `data_format` says.

#include <string>

#include "backends/gpu/register/kernel.h"
#include "headers/nn/channel_order.h"

namespace nvgpu {

class DataFormat {
 public:
  // "NHWC", "NDHWC" and "NLC" put the channels last. Paddle reads any other name as channels first.
  explicit DataFormat(const std::string& name) : last_(name.size() > 2 && name.back() == 'C') {}

  bool channels_last() const { return last_; }

  View operator()(const View& view) const {
    return last_ && view.rank() > 2 ? view.move_axis(view.rank() - 1, 1) : view;
  }
  OptionalView operator()(const OptionalView& view) const {
    return view ? OptionalView((*this)(*view)) : std::nullopt;
  }
  Dims operator()(const Dims& shape) const {
    return (*this)(View::dense(nullptr, DType::kUInt8, shape)).shape;
  }

 private:
  bool last_;
};

// Dense with the channels last, and not also dense with them first.
inline bool is_channels_last_activation(const View& view) {
  return (view.rank() == 4 || view.rank() == 5) && !view.is_dense() &&
         view.move_axis(1, view.rank() - 1).is_dense();
}

// Paddle leaves an output's strides unset only when it calls a STRIDED kernel, in eager mode.
// Static graphs, and eager mode with FLAGS_use_stride_kernel=0, take every tensor to be dense.
inline bool may_choose_strides(const Tensor& out) {
  return !out.has_allocation() && out.strides().size() != out.dims().size();
}

// An output whose dimensions lie in memory in the order of these strides, if Paddle allows.
inline View allocate_ordered(Call& call, Tensor* out, const Dims& model_strides) {
  const bool free_to_choose = may_choose_strides(*out);
  View result = call.allocate(out);
  if (free_to_choose && !result.empty()) {
    result.strides = dense_strides_ordered_like(result.shape, model_strides);
    out->set_strides(phi::DDim(result.strides.begin(), result.rank()));
  }
  return result;
}

// An output with its channels second, which lies in memory in `order` if Paddle allows.
inline View allocate_activation(Call& call, Tensor* out, const DataFormat& format,
                                ChannelOrder order) {
  if (format.channels_last() || order == ChannelOrder::kFirst) return format(call.allocate(out));
  return allocate_ordered(call, out, strides_in(order, Dims::filled(out->dims().size(), 2)));
}

}  // namespace nvgpu
