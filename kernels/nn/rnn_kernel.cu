// A layer multiplies all its inputs at once. Each step is then one product with the hidden state,
// and one kernel of rnn_step.cuh.

#include "headers/nn/dropout_kernel.h"
#include "headers/nn/rnn_kernel.h"
#include "kernels/libraries/gemm.h"
#include "kernels/nn/rnn_step.cuh"
#include "kernels/primitives/copy.h"
#include "kernels/primitives/for_range.cuh"
#include "kernels/primitives/sum_to.h"

namespace nvgpu {
namespace {

using namespace recurrent;

// What cuBLAS's fastest kernels ask of a matrix.
constexpr int kAlignment = 256;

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

View as_matrix(const View& view, int row_axes) {
  return view.reshape(
      {view.shape.range(0, row_axes).product(), view.shape.range(row_axes, view.rank()).product()});
}

// `view` itself if it is dense and has that dtype, and otherwise a copy that is.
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
    dispatch<WideFloats>(dtype_, [&](auto zero) {
      using A = decltype(zero);
      StepForward<A> op{{network_, trace, lengths_},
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
    dispatch<WideFloats>(dtype_, [&](auto zero) {
      using A = decltype(zero);
      StepBack<A> op{{network_, trace, lengths_},  doutput.as<A>(),  dhidden.as<A>(),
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
      const View dstate = dstates.select(0, i);
      dfinal[i] ? copy(ctx, layers.of_layer(*dfinal[i], layer), dstate) : fill(ctx, 0, dstate);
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
