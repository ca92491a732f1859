#pragma once

// Stacks of recurrent layers over sequences [time, batch, features]. Half types compute in float.

#include <vector>

#include "headers/context.h"
#include "headers/random_stream.h"

namespace nvgpu {

struct Recurrence {
  enum Cell { kLstm, kGru, kTanh, kRelu };
  enum Parameter { kInputWeight, kHiddenWeight, kInputBias, kHiddenBias };

  Cell cell;
  int layers, directions;
  int64_t width;
  // The two weights of each layer and direction, and then all the biases in that order.
  std::vector<View> parameters;
  // [layers * directions, batch, width]: the hidden state, and for an LSTM the cell state.
  std::vector<View> initial;
  // Past its length a sequence keeps its state and gives zeros.
  OptionalView lengths;
  double dropout;  // between layers

  int gates() const { return cell == kLstm ? 4 : cell == kGru ? 3 : 1; }
  // Where a parameter is in `parameters`.
  int position(Parameter parameter, int layer, int direction) const {
    return 2 * ((parameter / 2 * layers + layer) * directions + direction) + parameter % 2;
  }
};

namespace ops {

// The bytes in which `rnn` leaves what the gradient needs.
int64_t rnn_reserve_size(const Recurrence& network, const View& x);

// `out` is dense. `reserve` may be null.
void rnn(Context& ctx, const Recurrence& network, RandomStream random, const View& x,
         const View& out, const std::vector<View>& final, void* reserve);

struct RnnGradients {
  OptionalView x;
  std::vector<OptionalView> initial, parameters;
};

// Without a `reserve` it runs the network again, which must then have no dropout.
void rnn_grad(Context& ctx, const Recurrence& network, const View& x, void* reserve,
              const View& dout, const std::vector<OptionalView>& dfinal,
              const RnnGradients& gradients);

}  // namespace ops
}  // namespace nvgpu
