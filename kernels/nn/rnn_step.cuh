#pragma once

// The elementwise part of one step of a recurrent layer, forward and back. Both directions advance
// together: of T steps, step s is time s going forward, and time T - 1 - s going back.

#include "headers/nn/rnn_kernel.h"
#include "kernels/device/numbers/logistic.cuh"

namespace nvgpu::recurrent {

// Values that an LSTM or GRU unit keeps from each step for its gradient.
constexpr int kKeptGates = 4;

// What one layer leaves behind.
struct Trace {
  View states[2];  // [direction, step + 1, batch, width]: hidden and cell, from the initial ones on
  View gates;      // [direction, step, batch, kKeptGates * width]
  View output;     // [time, batch, direction * width], after dropout; empty for the last layer
  View kept;       // that dropout's mask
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
  bool active;  // false past the sequence's length
};

// The step that a layer has reached. Each thread takes one of its units.
template <class A>
struct Position {
  Recurrence::Cell cell;
  int gate_count, directions;
  int64_t steps, batch, width;
  const int64_t* lengths;
  A *hidden, *cells, *gates;
  int64_t step = 0;

  Position(const Recurrence& network, const Trace& trace, const int64_t* lengths)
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
struct StepForward {
  Position<A> at;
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

  __device__ A next_hidden(const Unit& u) const {
    if (at.cell == Recurrence::kLstm) return lstm(u);
    if (at.cell == Recurrence::kGru) return gru(u);
    return at.cell == Recurrence::kTanh ? tanh(sum(u, 0)) : maximum(sum(u, 0), A(0));
  }

  __device__ void operator()(int64_t i) const {
    const Unit u = at.unit(i);
    if (!u.active) {
      at.hidden[u.after] = at.hidden[u.before];
      if (at.cell == Recurrence::kLstm) at.cells[u.after] = at.cells[u.before];
      output[u.output] = 0;
      return;
    }
    output[u.output] = at.hidden[u.after] = next_hidden(u);
  }
};

// Leaves in `dhidden` only the share that does not pass through the hidden weight.
template <class A>
struct StepBack {
  Position<A> at;
  const A* doutput;
  A *dhidden, *dcell;  // [direction, batch, width]
  A* dfrom_input;      // [time, batch, direction, gate, width]
  A* dfrom_hidden;     // [direction, step, batch, gate, width]

  // A GRU's reset gate scales the candidate's hidden term, and not its input term.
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

}  // namespace nvgpu::recurrent
