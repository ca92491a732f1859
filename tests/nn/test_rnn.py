import numpy as np
import paddle
from paddle import _C_ops, nn
from scipy.special import expit

from tests.support.device import DeviceCase, on_cpu, to_device, to_host
from tests.support.graphs import running
from tests.support.inputs import Input, normal
from tests.support.op_case import OpCase

WIDTH = 3


def lstm(from_input, from_hidden, hidden, cell):
    i, f, g, o = np.split(from_input + from_hidden, 4, -1)
    cell = expit(f) * cell + expit(i) * np.tanh(g)
    return [expit(o) * np.tanh(cell), cell]


def gru(from_input, from_hidden, hidden):
    r, z, _ = np.split(expit(from_input + from_hidden), 3, -1)
    candidate = np.tanh(from_input + np.tile(r, 3) * from_hidden)[:, 2 * WIDTH :]
    return [z * hidden + (1 - z) * candidate]


# The gates, the states and the step of each mode.
CELLS = {
    "LSTM": (4, 2, lstm),
    "GRU": (3, 1, gru),
    "RNN_TANH": (1, 1, lambda a, b, _: [np.tanh(a + b)]),
    "RNN_RELU": (1, 1, lambda a, b, _: [np.maximum(a + b, 0)]),
}


def one_way(step, x, lengths, states, weights, biases, backwards):
    out = np.zeros((*x.shape[:2], WIDTH))
    for t in range(len(x))[:: -1 if backwards else 1]:
        new = step(x[t] @ weights[0].T + biases[0], states[0] @ weights[1].T + biases[1], *states)
        active = (t < lengths)[:, None]
        states = [np.where(active, *pair) for pair in zip(new, states, strict=True)]
        out[t] = np.where(active, states[0], 0)
    return out, states


class RnnCase(OpCase):
    """The inputs are x, the lengths, the initial states, the weights and the biases."""

    kernel = "rnn"
    shapes = [(4, 3, 2), (1, 1, 1), (3, 0, 2), (2, 90, 2)]
    options = [{"masked": False}, {"masked": True, "training": False}]
    slack = 4
    test_ties = test_special_values = None

    def __init_subclass__(cls):
        gates, cls.state_count, _ = CELLS[cls.mode]
        rows, count = gates * WIDTH, cls.layers * cls.ways
        lengths = Input(
            lambda rng, own, shape: rng.integers(0, shape[0] + 1, own),
            lambda shape: shape[1:2],
            "int32",
            grad=False,
        )
        cls.inputs = [normal(), lengths]
        cls.inputs += [normal(shape=lambda shape: (count, shape[1], WIDTH))] * cls.state_count
        for i in range(count):
            later = (i >= cls.ways) * cls.ways * WIDTH
            cls.inputs.append(normal(0.5, shape=lambda shape, n=later: (rows, n or shape[2])))
            cls.inputs.append(normal(0.5, shape=lambda _: (rows, WIDTH)))
        cls.inputs += [normal(0.5, shape=lambda _: (rows,))] * 2 * count
        cls.op, cls.reference = cls.run_kernel, cls.run_steps
        super().__init_subclass__()

    @classmethod
    def run_kernel(cls, x, lengths, *rest, masked, training=True, dropout=0.0):
        out, _, final = _C_ops.rnn(
            *(x, list(rest[: cls.state_count]), list(rest[cls.state_count :])),
            *(lengths if masked else None, paddle.zeros([0], "uint8"), dropout, cls.ways == 2),
            *(x.shape[2], WIDTH, cls.layers, cls.mode, 0, not training),
        )
        return [out, *final]

    @classmethod
    def run_steps(cls, x, lengths, *rest, masked, training=True):
        lengths = lengths if masked else np.full_like(lengths, len(x))
        initial, parameters = rest[: cls.state_count], rest[cls.state_count :]
        weights, biases = parameters[: len(parameters) // 2], parameters[len(parameters) // 2 :]
        final = []
        for layer in range(cls.layers):
            outs = []
            for way in range(cls.ways):
                i = layer * cls.ways + way
                own = [state[i] for state in initial], weights[2 * i :], biases[2 * i :]
                out, states = one_way(CELLS[cls.mode][2], x, lengths, *own, way)
                outs.append(out)
                final.append(states)
            x = np.concatenate(outs, -1)
        return [x, *(np.stack(states) for states in zip(*final, strict=True))]

    def directions(self, values):
        """One is enough for each of so many inputs."""
        return [self.rng.uniform(-1, 1, values.shape)]


class TestLstm(RnnCase):
    mode, layers, ways = "LSTM", 2, 2


class TestCudnnLstm(RnnCase):
    mode, layers, ways, kernel = "LSTM", 2, 2, "cudnn_lstm"
    test_result_dtypes_are_those_of_the_cpu = None  # whose kernel only raises

    @classmethod
    def run_kernel(cls, x, lengths, hidden, cell, *listed, masked, training=True, packed=None):
        return _C_ops.cudnn_lstm(
            *(x, hidden, cell, packed, list(listed) or None, lengths if masked else None),
            *(0.0, True, WIDTH, cls.layers, not training, 0),
        )[:3]

    def test_weights_in_one_tensor(self):
        values = [array for array, _ in self.draw((4, 3, 2), "float64")]
        packed = to_device(np.concatenate([each.ravel() for each in values[4:]]))
        inputs = [to_device(each) for each in values[:4]]
        got = self.run_kernel(*inputs, masked=True, training=False, packed=packed)
        for each, want in zip(got, self.run_steps(*values, masked=True), strict=True):
            self.assert_close(each, want, self.slack)
        with self.assertRaisesRegex(ValueError, f"w must have {packed.size} elements"):
            self.run_kernel(*inputs, masked=True, packed=packed[1:])


class TestGru(RnnCase):
    mode, layers, ways = "GRU", 3, 1

    def test_gradient_follows_the_dropout_masks(self):
        def reference(*values, **options):
            paddle.seed(5)
            return [to_host(each) for each in self.run_kernel(*map(to_device, values), **options)]

        def op(*tensors, **options):
            paddle.seed(5)
            results = self.run_kernel(*tensors, **options)
            self.run_kernel(*tensors, **options)  # draws other masks before the gradient is taken
            return results

        self.op, self.reference = op, reference
        self.check_gradients(self.draw((4, 3, 2), "float64"), {"masked": True, "dropout": 0.4})


class TestTanh(RnnCase):
    mode, layers, ways = "RNN_TANH", 1, 2


class TestRelu(RnnCase):
    mode, layers, ways = "RNN_RELU", 1, 1


class TestLayers(DeviceCase):
    def trained_once(self, layer, x, lengths):
        x = to_device(x, "float32", grad=True)
        out, _ = layer(x, sequence_length=to_device(lengths))
        (out * out).sum().backward()
        return [out, x.grad, *(parameter.grad for parameter in layer.parameters())]

    def test_agree_with_the_cpu_eagerly_and_in_a_graph(self):
        x, lengths = self.rng.normal(size=(3, 5, 4)), [5, 2, 4]
        for kind in (nn.LSTM, nn.GRU, nn.SimpleRNN):
            with on_cpu():
                model = kind(4, 6, num_layers=2, direction="bidirect")
                expected = [each.numpy() for each in self.trained_once(model, x, lengths)]
            for static in (False, True)[: 1 + (kind is nn.LSTM)]:
                ours = kind(4, 6, num_layers=2, direction="bidirect")
                ours.set_state_dict(model.state_dict())
                if static:
                    ours = paddle.jit.to_static(ours, full_graph=True, backend=None)
                with running("rnn", "rnn_grad"):
                    results = self.trained_once(ours, x, lengths)
                for got, want in zip(results, expected, strict=True):
                    self.assert_close(got, want, slack=10)

    def test_dropout_between_layers(self):
        """With identity weights, two layers' masks multiply, and the last layer has none."""
        layer = nn.SimpleRNN(8, 8, num_layers=3, dropout=0.5, activation="relu")
        for name, parameter in layer.named_parameters():
            value = paddle.eye(8) if "weight_ih" in name else paddle.zeros_like(parameter)
            parameter.set_value(value)
        x = paddle.ones([50, 10, 8])
        out = layer(x)[0].numpy()
        self.assertEqual(set(np.unique(out)), {0, 4})
        self.assertAlmostEqual(np.mean(out == 4), 0.25, delta=0.04)
        self.assertFalse(np.array_equal(layer(x)[0].numpy(), out))
        layer.eval()
        self.assert_close(layer(x)[0], np.ones(x.shape))

    def test_wrong_shapes(self):
        layer = nn.GRU(4, 6)
        with self.assertRaisesRegex(ValueError, r"gets 5 features.*\[18, 4\]"):
            layer(paddle.ones([2, 3, 5]))
        with self.assertRaisesRegex(ValueError, r"initial state must have shape \[1, 2, 6\]"):
            layer(paddle.ones([2, 3, 4]), [paddle.ones([1, 2, 5])])
