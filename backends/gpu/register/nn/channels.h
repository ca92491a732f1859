#pragma once

// Ops in headers/nn index activations [batch, channel, positions...], whatever Paddle's
// `data_format` says.

#include <string>

#include "backends/gpu/register/kernel.h"
#include "backends/gpu/register/moved_axis.h"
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

// An output that lies in memory as `model` does, if its shape and Paddle allow.
inline View allocate_ordered(Call& call, Tensor* out, const View& model) {
  return call.allocate_moving(out, model.rank() == out->dims().size() ? MovedAxis::of(model) : -1);
}

// An output with its channels second, which lies in memory in `order` if Paddle allows.
inline View allocate_activation(Call& call, Tensor* out, const DataFormat& format,
                                ChannelOrder order) {
  const bool moves = !format.channels_last() && order == ChannelOrder::kLast;
  return format(call.allocate_moving(out, moves ? 1 : -1));
}

}  // namespace nvgpu
