// A layer multiplies all its inputs at once. Each step is then one product and one kernel, in which
// both directions advance together: step s is time s going forward, and T - 1 - s going back.

#include "headers/nn/dropout_kernel.h"
#include "headers/nn/rnn_kernel.h"
#include "kernels/libraries/gemm.h"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/for_range.cuh"
#include "kernels/primitives/numbers/logistic.cuh"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace {

// Values that an LSTM or GRU unit keeps from each step for its gradient.
constexpr int kKeptGates = 4;

// What cuBLAS's fastest kernels ask of a matrix.
constexpr int kAlignment = 256;

// What one layer leaves behind.
struct Trace {
  View states[2];  // [direction, step + 1, batch, width]: hidden and cell, from the initial ones on
  View gates;      // [direction, step, batch, kKeptGates * width]
  View output;     // [time, batch, direction * width], after dropout; empty for the last layer
  View kept;       // that dropout's mask
};

// Lays the layers' traces out one after another.
class Reserve {
 public:
  Reserve(const Recurrence& network, const View& x, void* memory = nullptr)
      : network_(network), x_(x), memory_(reinterpret_cast<uintptr_t>(memory)) {}

  int64_t size() const { return size_; }

  Trace next(bool has_output) {
    const int64_t directions = network_.directions, steps = x_.shape[0], batch = x_.shape[1];
    const Dims states{directions, steps + 1, batch, network_.width};
    const Dims output{steps, batch, directions * network_.width};
    const DType dtype = compute_dtype(x_.dtype);
    return {{take(true, dtype, states), take(network_.cell == Recurrence::kLstm, dtype, states)},
            take(network_.gates() > 1, dtype, {directions, steps, batch, kKeptGates * states[3]}),
            take(has_output, dtype, output),
            take(has_output && network_.dropout > 0, DType::kUInt8, output)};
  }

  std::vector<Trace> all() {
    std::vector<Trace> traces;
    for (int left = network_.layers; left > 0; --left) traces.push_back(next(left > 1));
    return traces;
  }

 private:
  View take(bool needed, DType dtype, const Dims& shape) {
    const View taken =
        View::dense(reinterpret_cast<void*>(memory_ + size_), dtype, needed ? shape : Dims{0});
    size_ += round_up(taken.numel() * size_of(dtype), kAlignment);
    return taken;
  }

  const Recurrence& network_;
  const View& x_;
  uintptr_t memory_;
  int64_t size_ = 0;
};

// Where one unit of one sequence has its values at one step.
struct Unit {
  int64_t own;     // in [direction, batch, width]
  int64_t before;  // in a trace's states
  int64_t after;
  int64_t output;    // in [time, batch, direction, width]
  int64_t by_time;   // its first gate in [time, batch, direction, gate, width]
  int64_t step_row;  // in [direction, step, batch]
  int64_t direction, sequence, column;
  bool active;
};

template <class A>
struct Step {
  Recurrence::Cell cell;
  int gate_count, directions;
  int64_t steps, batch, width;
  const int64_t* lengths;
  A *hidden, *cells, *gates;
  int64_t step = 0;

  Step(const Recurrence& network, const Trace& trace, const int64_t* lengths)
      : cell(network.cell),
        gate_count(network.gates()),
        directions(network.directions),
        steps(trace.states[0].shape[1] - 1),
        batch(trace.states[0].shape[2]),
        width(network.width),
        lengths(lengths),
        hidden(trace.states[0].as<A>()),
        cells(trace.states[1].as<A>()),
        gates(trace.gates.as<A>()) {}

  int64_t unit_count() const { return directions * batch * width; }

  __device__ Unit unit(int64_t i) const {
    const int64_t row = i / width, column = i - row * width;
    const int64_t direction = row >= batch, sequence = row - direction * batch;
    const int64_t time = direction ? steps - 1 - step : step;
    const int64_t before = ((direction * (steps + 1) + step) * batch + sequence) * width + column;
    const int64_t time_row = (time * batch + sequence) * directions + direction;
    return {i,
            before,
            before + batch * width,
            time_row * width + column,
            time_row * gate_count * width + column,
            (direction * steps + step) * batch + sequence,
            direction,
            sequence,
            column,
            !lengths || time < lengths[sequence]};
  }

  __device__ A& kept(const Unit& u, int gate) const {
    return gates[(u.step_row * kKeptGates + gate) * width + u.column];
  }
};

template <class A>
struct Advance {
  Step<A> at;
  const A* from_input;   // [time, batch, direction, gate, width], with its bias
  const A* from_hidden;  // [direction, batch, gate, width]
  const A* hidden_bias;  // [direction, gate, width]
  A* output;

  __device__ A input_term(const Unit& u, int gate) const {
    return from_input[u.by_time + gate * at.width];
  }
  __device__ A hidden_term(const Unit& u, int gate) const {
    const int64_t within = gate * at.width + u.column, row = at.gate_count * at.width;
    return from_hidden[(u.direction * at.batch + u.sequence) * row + within] +
           hidden_bias[u.direction * row + within];
  }
  __device__ A sum(const Unit& u, int gate) const {
    return input_term(u, gate) + hidden_term(u, gate);
  }

  __device__ A lstm(const Unit& u) const {
    const A in = logistic(sum(u, 0)), forget = logistic(sum(u, 1)), candidate = tanh(sum(u, 2)),
            out = logistic(sum(u, 3)), cell = forget * at.cells[u.before] + in * candidate;
    at.kept(u, 0) = in, at.kept(u, 1) = forget, at.kept(u, 2) = candidate, at.kept(u, 3) = out;
    at.cells[u.after] = cell;
    return out * tanh(cell);
  }

  __device__ A gru(const Unit& u) const {
    const A reset = logistic(sum(u, 0)), update = logistic(sum(u, 1)), recalled = hidden_term(u, 2),
            candidate = tanh(input_term(u, 2) + reset * recalled);
    at.kept(u, 0) = reset, at.kept(u, 1) = update, at.kept(u, 2) = candidate;
    at.kept(u, 3) = recalled;
    return candidate + update * (at.hidden[u.before] - candidate);
  }

  __device__ void operator()(int64_t i) const {
    const Unit u = at.unit(i);
    if (!u.active) {
      at.hidden[u.after] = at.hidden[u.before];
      if (at.cell == Recurrence::kLstm) at.cells[u.after] = at.cells[u.before];
      output[u.output] = 0;
      return;
    }
    output[u.output] = at.hidden[u.after] = at.cell == Recurrence::kLstm  ? lstm(u)
                                            : at.cell == Recurrence::kGru ? gru(u)
                                            : at.cell == Recurrence::kTanh
                                                ? tanh(sum(u, 0))
                                                : maximum(sum(u, 0), A(0));
  }
};

// Leaves in `dhidden` only the share that does not pass through the hidden weight.
template <class A>
struct Retreat {
  Step<A> at;
  const A* doutput;
  A *dhidden, *dcell;  // [direction, batch, width]
  A* dfrom_input;      // [time, batch, direction, gate, width]
  A* dfrom_hidden;     // [direction, step, batch, gate, width]

  __device__ void store(const Unit& u, int gate, A dsum, A hidden_factor = 1) const {
    dfrom_input[u.by_time + gate * at.width] = dsum;
    dfrom_hidden[(u.step_row * at.gate_count + gate) * at.width + u.column] = dsum * hidden_factor;
  }

  __device__ void lstm(const Unit& u, A dh) const {
    const A in = at.kept(u, 0), forget = at.kept(u, 1), candidate = at.kept(u, 2),
            out = at.kept(u, 3), previous = at.cells[u.before], squashed = tanh(at.cells[u.after]);
    const A dc = dcell[u.own] + dh * out * (1 - squashed * squashed);
    store(u, 0, dc * candidate * in * (1 - in));
    store(u, 1, dc * previous * forget * (1 - forget));
    store(u, 2, dc * in * (1 - candidate * candidate));
    store(u, 3, dh * squashed * out * (1 - out));
    dcell[u.own] = dc * forget;
  }

  __device__ void gru(const Unit& u, A dh) const {
    const A reset = at.kept(u, 0), update = at.kept(u, 1), candidate = at.kept(u, 2),
            recalled = at.kept(u, 3), previous = at.hidden[u.before];
    const A dsum = dh * (1 - update) * (1 - candidate * candidate);
    store(u, 0, dsum * recalled * reset * (1 - reset));
    store(u, 1, dh * (previous - candidate) * update * (1 - update));
    store(u, 2, dsum, reset);
    dhidden[u.own] = dh * update;
  }

  __device__ void operator()(int64_t i) const {
    const Unit u = at.unit(i);
    if (!u.active) {
      for (int gate = 0; gate < at.gate_count; ++gate) store(u, gate, 0);
      return;
    }
    const A dh = dhidden[u.own] + doutput[u.output], h = at.hidden[u.after];
    dhidden[u.own] = 0;
    switch (at.cell) {
      case Recurrence::kLstm: return lstm(u, dh);
      case Recurrence::kGru: return gru(u, dh);
      case Recurrence::kTanh: return store(u, 0, dh * (1 - h * h));
      case Recurrence::kRelu: return store(u, 0, h > 0 ? dh : 0);
    }
  }
};

using ComputeTypes = Types<float, double>;

View as_matrix(const View& view, int row_axes) {
  return view.reshape(
      {view.shape.range(0, row_axes).product(), view.shape.range(row_axes, view.rank()).product()});
}

// `view` as dense memory of the type that it computes in.
View prepared(Context& ctx, const View& view, DType dtype) {
  if (view.dtype == dtype && view.is_dense()) return View::dense(view.data, dtype, view.shape);
  const View result = ctx.scratch(dtype, view.shape);
  copy(ctx, view, result);
  return result;
}

// Runs the layers of a network one at a time. They share its scratch memory.
class Layers {
 public:
  Layers(Context& ctx, const Recurrence& network, const View& x)
      : ctx_(ctx),
        network_(network),
        dtype_(compute_dtype(x.dtype)),
        steps_(x.shape[0]),
        directions_(network.directions),
        by_time_(ctx.scratch(dtype_,
                             {steps_, x.shape[1], directions_, network.gates() * network.width})),
        by_step_shape_{directions_, steps_, x.shape[1], by_time_.shape[3]} {
    if (network.lengths) lengths_ = prepared(ctx, *network.lengths, DType::kInt64).as<int64_t>();
  }

  // `output` may be `input`.
  void forward(int layer, const View& input, const Trace& trace, const View& output) {
    for (size_t i = 0; i < network_.initial.size(); ++i) {
      copy(ctx_, of_layer(network_.initial[i], layer), trace.states[i].select(1, 0));
    }
    gemm(ctx_, as_matrix(input, 2),
         as_matrix(stacked(Recurrence::kInputWeight, layer), 2).transpose(0, 1),
         as_matrix(by_time_, 2), {stacked(Recurrence::kInputBias, layer).flatten()});

    const View weight = stacked(Recurrence::kHiddenWeight, layer).transpose(1, 2);
    const View bias = stacked(Recurrence::kHiddenBias, layer);
    const View product = ctx_.scratch(dtype_, by_step_shape_.with(1, 1)).select(1, 0);
    dispatch<ComputeTypes>(dtype_, [&](auto zero) {
      using A = decltype(zero);
      Advance<A> op{{network_, trace, lengths_},
                    by_time_.as<A>(),
                    product.as<A>(),
                    bias.as<A>(),
                    output.as<A>()};
      for (; op.at.step < steps_; ++op.at.step) {
        gemm(ctx_, trace.states[0].select(1, op.at.step), weight, product);
        for_range(ctx_, op.at.unit_count(), op);
      }
    });
  }

  // `dstates` goes from the gradients of the final states to those of the initial ones.
  void backward(int layer, const View& input, const Trace& trace, const View& doutput,
                const View& dstates, const OptionalView& dinput,
                const std::vector<OptionalView>& dparameters) {
    if (!by_step_) by_step_ = ctx_.scratch(dtype_, by_step_shape_);
    const View weight = stacked(Recurrence::kHiddenWeight, layer), dhidden = dstates.select(0, 0);
    dispatch<ComputeTypes>(dtype_, [&](auto zero) {
      using A = decltype(zero);
      Retreat<A> op{{network_, trace, lengths_},  doutput.as<A>(),  dhidden.as<A>(),
                    dstates.select(0, 1).as<A>(), by_time_.as<A>(), by_step_->as<A>()};
      for (op.at.step = steps_ - 1; op.at.step >= 0; --op.at.step) {
        for_range(ctx_, op.at.unit_count(), op);
        gemm(ctx_, by_step_->select(1, op.at.step), weight, dhidden, {std::nullopt, true});
      }
    });

    for (int d = 0; d < directions_; ++d) {
      const auto wanted = [&](Recurrence::Parameter parameter) {
        return dparameters[network_.position(parameter, layer, d)];
      };
      affine_grad(as_matrix(input, 2), as_matrix(by_time_.select(2, d), 2),
                  wanted(Recurrence::kInputWeight), wanted(Recurrence::kInputBias));
      affine_grad(as_matrix(trace.states[0].select(0, d).slice(0, 0, steps_), 2),
                  as_matrix(by_step_->select(0, d), 2), wanted(Recurrence::kHiddenWeight),
                  wanted(Recurrence::kHiddenBias));
    }
    if (!dinput) return;
    gemm(ctx_, as_matrix(by_time_, 2), as_matrix(stacked(Recurrence::kInputWeight, layer), 2),
         as_matrix(*dinput, 2));
  }

  View of_layer(const View& states, int layer) const {
    return states.slice(0, layer * directions_, directions_);
  }

 private:
  // [direction, ...]
  View stacked(Recurrence::Parameter parameter, int layer) const {
    const View* first = &network_.parameters[network_.position(parameter, layer, 0)];
    if (directions_ == 1) return prepared(ctx_, *first, dtype_).unsqueeze(0);
    const View both = ctx_.scratch(dtype_, join({2}, first->shape));
    copy(ctx_, *first, both.select(0, 0));
    copy(ctx_, network_.parameters[network_.position(parameter, layer, 1)], both.select(0, 1));
    return both;
  }

  // For rows @ weight^T + bias.
  void affine_grad(const View& rows, const View& dresult, const OptionalView& dweight,
                   const OptionalView& dbias) const {
    if (dbias) sum_to(ctx_, dresult, *dbias);
    if (!dweight) return;
    const View product = dweight->dtype == dtype_ ? *dweight : ctx_.scratch(dtype_, dweight->shape);
    gemm(ctx_, dresult.transpose(0, 1), rows, product);
    copy(ctx_, product, *dweight);
  }

  Context& ctx_;
  const Recurrence& network_;
  DType dtype_;
  int64_t steps_, directions_;
  View by_time_;  // the gates' terms from the input, and later their gradients
  Dims by_step_shape_;
  OptionalView by_step_;  // the gradients of their terms from the hidden state
  const int64_t* lengths_ = nullptr;
};

double dropout_scale(const Recurrence& network) {
  return network.dropout < 1 ? 1 / (1 - network.dropout) : 0;
}

// Without a reserve, all layers share one trace.
std::vector<Trace> shared_traces(Context& ctx, const Recurrence& network, const View& x) {
  Reserve measured(network, x);
  measured.next(network.layers > 1);
  Reserve reserve(network, x, ctx.scratch_bytes(measured.size()));
  return std::vector<Trace>(network.layers, reserve.next(network.layers > 1));
}

}  // namespace

int64_t ops::rnn_reserve_size(const Recurrence& network, const View& x) {
  Reserve reserve(network, x);
  reserve.all();
  return reserve.size();
}

void ops::rnn(Context& ctx, const Recurrence& network, RandomStream random, const View& x,
              const View& out, const std::vector<View>& final, void* reserve) {
  const DType dtype = compute_dtype(x.dtype);
  const std::vector<Trace> traces =
      reserve ? Reserve(network, x, reserve).all() : shared_traces(ctx, network, x);
  const View result = out.dtype == dtype ? out : ctx.scratch(dtype, out.shape);
  Layers layers(ctx, network, x);
  for (int layer = 0; layer < network.layers; ++layer) {
    const Trace& trace = traces[layer];
    const bool last = layer == network.layers - 1, drops = !last && network.dropout > 0;
    layers.forward(layer, layer == 0 ? prepared(ctx, x, dtype) : traces[layer - 1].output, trace,
                   last || drops ? result : trace.output);
    for (size_t i = 0; i < final.size(); ++i) {
      copy(ctx, trace.states[i].select(1, x.shape[0]), layers.of_layer(final[i], layer));
    }
    if (!drops) continue;
    dropout(ctx, random, result, network.dropout, dropout_scale(network), trace.output, trace.kept);
    ++random.offset;
  }
  copy(ctx, result, out);
}

void ops::rnn_grad(Context& ctx, const Recurrence& network, const View& x, void* reserve,
                   const View& dout, const std::vector<OptionalView>& dfinal,
                   const RnnGradients& gradients) {
  const DType dtype = compute_dtype(x.dtype);
  if (!reserve) {
    reserve = ctx.scratch_bytes(rnn_reserve_size(network, x));
    rnn(ctx, network, {}, x, ctx.scratch(dtype, dout.shape), {}, reserve);
  }
  const std::vector<Trace> traces = Reserve(network, x, reserve).all();
  const View dstates = ctx.scratch(dtype, {2, network.directions, x.shape[1], network.width});
  const View between = ctx.scratch(dtype, network.layers > 1 ? dout.shape : Dims{0});
  OptionalView dx = gradients.x;
  if (dx && dx->dtype != dtype) dx = ctx.scratch(dtype, x.shape);

  Layers layers(ctx, network, x);
  for (int layer = network.layers - 1; layer >= 0; --layer) {
    const bool last = layer == network.layers - 1;
    for (size_t i = 0; i < dfinal.size(); ++i) {
      if (dfinal[i]) copy(ctx, layers.of_layer(*dfinal[i], layer), dstates.select(0, i));
      if (!dfinal[i]) fill(ctx, 0, dstates.select(0, i));
    }
    if (!last && network.dropout > 0) {
      scale_kept(ctx, between, traces[layer].kept, dropout_scale(network), between);
    }
    layers.backward(layer, layer == 0 ? prepared(ctx, x, dtype) : traces[layer - 1].output,
                    traces[layer], last ? prepared(ctx, dout, dtype) : between, dstates,
                    layer == 0 ? dx : between, gradients.parameters);
    for (size_t i = 0; i < gradients.initial.size(); ++i) {
      if (!gradients.initial[i]) continue;
      copy(ctx, dstates.select(0, i), layers.of_layer(*gradients.initial[i], layer));
    }
  }
  if (dx) copy(ctx, *dx, *gradients.x);
}

}  // namespace nvgpu
