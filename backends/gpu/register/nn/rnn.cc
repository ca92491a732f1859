#include "backends/gpu/register/kernel.h"
#include "backends/gpu/register/random_stream.h"
#include "headers/nn/rnn_kernel.h"
#include "headers/tensor/copy_kernel.h"
#include "paddle/phi/kernels/cudnn_lstm_grad_kernel.h"
#include "paddle/phi/kernels/cudnn_lstm_kernel.h"
#include "paddle/phi/kernels/rnn_grad_kernel.h"
#include "paddle/phi/kernels/rnn_kernel.h"

namespace nvgpu {
namespace {

Recurrence::Cell cell_named(const std::string& mode) {
  if (mode == "LSTM") return Recurrence::kLstm;
  if (mode == "GRU") return Recurrence::kGru;
  if (mode == "RNN_TANH") return Recurrence::kTanh;
  require(mode == "RNN_RELU", "mode must be LSTM, GRU, RNN_TANH or RNN_RELU, not ", mode);
  return Recurrence::kRelu;
}

void check_parameters(const Recurrence& network, int64_t features) {
  require(static_cast<int>(network.parameters.size()) == 4 * network.layers * network.directions,
          network.parameters.size(), " weights and biases do not make ", network.layers,
          " layers in ", network.directions, " directions");
  const int64_t rows = network.gates() * network.width;
  for (int layer = 0; layer < network.layers; ++layer) {
    const int64_t inputs = layer == 0 ? features : network.directions * network.width;
    const Dims shapes[] = {{rows, inputs}, {rows, network.width}, {rows}, {rows}};
    for (int i = 0; i < 4 * network.directions; ++i) {
      const auto parameter = static_cast<Recurrence::Parameter>(i % 4);
      const Dims& shape = network.parameters[network.position(parameter, layer, i / 4)].shape;
      require(shape == shapes[parameter], "layer ", layer, " gets ", inputs,
              " features, so it needs a parameter of shape ", shapes[parameter], " and not ",
              shape);
    }
  }
}

Recurrence network_for(const View& x, const Tensors& initial, const Tensors& parameters,
                       const OptionalTensor& lengths, double dropout, bool both_ways, int width,
                       int layers, const std::string& mode) {
  const Recurrence network{cell_named(mode),  layers,         both_ways ? 2 : 1, width,
                           views(parameters), views(initial), view(lengths),     dropout};
  require(x.rank() == 3, "x must have 3 dimensions, but has shape ", x.shape);
  require(layers > 0, "num_layers must be positive, but is ", layers);
  require(dropout >= 0 && dropout <= 1, "dropout must be in [0, 1], but is ", dropout);
  require(initial.size() == (network.cell == Recurrence::kLstm ? 2u : 1u), mode,
          " cannot start from ", initial.size(), " states");
  const Dims states{layers * network.directions, x.shape[1], width};
  for (const View& state : network.initial) {
    require(state.shape == states, "an initial state must have shape ", states, ", not ",
            state.shape);
  }
  if (lengths) {
    require(network.lengths->shape == Dims{x.shape[1]}, "sequence_length of shape ",
            network.lengths->shape, " does not fit a batch of ", x.shape[1]);
  }
  check_parameters(network, x.shape[2]);
  return network;
}

// A stream for each layer's dropout, with consecutive offsets.
RandomStream dropout_streams(Call& call, const Recurrence& network, int seed) {
  if (network.dropout == 0 || network.layers == 1) return {};
  const RandomStream first = random_stream(call, seed);
  for (int layer = 2; layer < network.layers; ++layer) random_stream(call, seed);
  return first;
}

// The dropout masks go in `reserve` and not in the layer's one `dropout_state`, where a second
// call would overwrite them before the first one's gradient.
void Rnn(Call& call, const Tensor& x, const Tensors& initial, const Tensors& parameters,
         const OptionalTensor& lengths, float dropout, bool both_ways, int, int width, int layers,
         const std::string& mode, int seed, bool is_test, Tensor* out, Tensor* dropout_state,
         std::vector<Tensor*> final, Tensor* reserve) {
  const View input = view(x);
  const Recurrence network = network_for(input, initial, parameters, lengths, is_test ? 0 : dropout,
                                         both_ways, width, layers, mode);
  std::vector<View> final_states;
  for (Tensor* state : final) {
    final_states.push_back(call.allocate(state, network.initial[0].shape, input.dtype));
  }
  if (dropout_state && !dropout_state->initialized()) {
    ops::full(call, 0, call.allocate(dropout_state, {1}, DType::kUInt8));
  }
  void* memory = nullptr;
  if (reserve) {
    const int64_t size = is_test ? 0 : ops::rnn_reserve_size(network, input);
    const View bytes = call.allocate(reserve, {std::max<int64_t>(size, 1)}, DType::kUInt8);
    if (!is_test) memory = bytes.data;
  }
  ops::rnn(call, network, dropout_streams(call, network, seed), input,
           call.allocate(out, input.shape.with(2, network.directions * width)), final_states,
           memory);
}

std::vector<OptionalView> allocate_wanted(Call& call, const std::vector<Tensor*>& gradients,
                                          const std::vector<View>& inputs) {
  std::vector<OptionalView> result(inputs.size());
  for (size_t i = 0; i < gradients.size(); ++i) {
    if (gradients[i]) result.at(i) = call.allocate(gradients[i], inputs[i].shape, inputs[i].dtype);
  }
  return result;
}

void RnnGrad(Call& call, const Tensor& x, const Tensors& initial, const Tensors& parameters,
             const OptionalTensor& lengths, const Tensor&, const Tensor&, const Tensor& reserve,
             const Tensor& dout, const Tensors& dfinal, float dropout, bool both_ways, int,
             int width, int layers, const std::string& mode, int, bool is_test, Tensor* dx,
             std::vector<Tensor*> dinitial, std::vector<Tensor*> dparameters) {
  const View input = view(x), incoming = view(dout);
  const Recurrence network = network_for(input, initial, parameters, lengths, is_test ? 0 : dropout,
                                         both_ways, width, layers, mode);
  std::vector<OptionalView> dstates(initial.size());
  for (size_t i = 0; i < dfinal.size(); ++i) {
    if (dfinal[i] && dfinal[i]->initialized()) dstates.at(i) = view(*dfinal[i]);
  }
  ops::rnn_grad(call, network, input, is_test ? nullptr : view(reserve).data, incoming, dstates,
                {dx ? OptionalView(call.allocate(dx, input.shape)) : std::nullopt,
                 allocate_wanted(call, dinitial, network.initial),
                 allocate_wanted(call, dparameters, network.parameters)});
}

// The parameters of an LSTM, which old models keep one after another in a single tensor.
std::vector<Tensor> unpacked(const Tensor& packed, int64_t features, int64_t width, int layers,
                             int ways) {
  std::vector<Dims> shapes;
  for (int i = 0; i < layers * ways; ++i) {
    shapes.push_back({4 * width, i < ways ? features : ways * width});
    shapes.push_back({4 * width, width});
  }
  shapes.resize(2 * shapes.size(), {4 * width});
  int64_t needed = 0;
  for (const Dims& shape : shapes) needed += shape.product();
  require(width > 0 && features > 0 && packed.numel() == needed, "w must have ", needed,
          " elements, but has ", packed.numel());
  std::vector<Tensor> parts;
  size_t offset = packed.meta().offset;
  for (const Dims& shape : shapes) {
    phi::DenseTensorMeta meta(packed.dtype(),
                              common::make_ddim(std::vector<int64_t>(shape.begin(), shape.end())));
    meta.offset = offset;
    parts.emplace_back(packed.Holder(), meta);
    offset += shape.product() * phi::SizeOf(packed.dtype());
  }
  return parts;
}

void CudnnLSTM(Call& call, const Tensor& x, const Tensor& hidden, const Tensor& cell,
               const OptionalTensor& packed, const paddle::optional<Tensors>& listed,
               const OptionalTensor& lengths, float dropout, bool both_ways, int width, int layers,
               bool is_test, int seed, Tensor* out, Tensor* last_hidden, Tensor* last_cell,
               Tensor* reserve, Tensor* dropout_state) {
  Tensors parameters = listed ? *listed : Tensors{};
  std::vector<Tensor> parts;
  if (parameters.empty()) {
    require(packed && packed->initialized(), "it needs w or weight_list");
    parts = unpacked(*packed, shape_of(x).back(), width, layers, both_ways ? 2 : 1);
    for (const Tensor& part : parts) parameters.push_back(&part);
  }
  Rnn(call, x, {&hidden, &cell}, parameters, lengths, dropout, both_ways, 0, width, layers, "LSTM",
      seed, is_test, out, dropout_state, {last_hidden, last_cell}, reserve);
}

void CudnnLSTMGrad(Call& call, const Tensor& x, const Tensor& hidden, const Tensor& cell,
                   const paddle::optional<Tensors>& parameters, const OptionalTensor& lengths,
                   const Tensor& out, const Tensor& reserve, const Tensor& dropout_state,
                   const Tensor& dout, const Tensor& dlast_hidden, const Tensor& dlast_cell,
                   float dropout, bool both_ways, int width, int layers, bool is_test, int seed,
                   Tensor* dx, Tensor* dhidden, Tensor* dcell, std::vector<Tensor*> dparameters) {
  require(parameters && !parameters->empty(), "the gradient needs weight_list");
  RnnGrad(call, x, {&hidden, &cell}, *parameters, lengths, out, dropout_state, reserve, dout,
          {&dlast_hidden, &dlast_cell}, dropout, both_ways, 0, width, layers, "LSTM", seed, is_test,
          dx, {dhidden, dcell}, std::move(dparameters));
}

}  // namespace
}  // namespace nvgpu

NVGPU_KERNEL(rnn, Rnn, kFloats) {
  for (int output : {1, 3}) kernel->OutputAt(output).SetDataType(phi::DataType::UINT8);
}
NVGPU_KERNEL(rnn_grad, RnnGrad, kFloats) {}
NVGPU_KERNEL(cudnn_lstm, CudnnLSTM, kFloats) {
  for (int output : {3, 4}) kernel->OutputAt(output).SetDataType(phi::DataType::UINT8);
}
NVGPU_KERNEL(cudnn_lstm_grad, CudnnLSTMGrad, kFloats) {}
