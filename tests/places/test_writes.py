"""Every way of writing into a tensor, with the values on the other side."""

import itertools

import numpy as np
import paddle

from tests.places.sides import CROSSINGS, SIDES, MixedCase, on

# Of a 3 x 3 x 3 tensor. The first three are dense.
WINDOWS = {
    "block": np.s_[0],
    "later block": np.s_[2],
    "all": np.s_[...],
    "columns": np.s_[:, :, 1],
}


def assigned(key):
    def write(target, source):
        target[key] = source[key]

    return write


def accumulate(target, source):
    target += source


def numpy_copy(target, source):
    target[...] = source


def mask(like):
    values = np.arange(np.prod(like.shape)).reshape(like.shape) % 2 == 0
    return values if isinstance(like, np.ndarray) else paddle.to_tensor(values, place=like.place)


def rows(like):
    return paddle.to_tensor([2, 0], place=like.place)


# What Paddle does to (target, source), and what NumPy does.
WRITES = {
    "add_": (paddle.Tensor.add_, accumulate),
    "subtract_": (paddle.Tensor.subtract_, lambda t, s: np.subtract(t, s, out=t)),
    "multiply_": (paddle.Tensor.multiply_, lambda t, s: np.multiply(t, s, out=t)),
    "divide_": (paddle.Tensor.divide_, lambda t, s: np.divide(t, s, out=t)),
    "copysign_": (paddle.Tensor.copysign_, lambda t, s: np.copysign(t, s, out=t)),
    "lerp_": (lambda t, s: t.lerp_(s, 0.25), lambda t, s: accumulate(t, (s - t) / 4)),
    "where_": (
        lambda t, s: paddle.where_(mask(s), t, s),
        lambda t, s: np.copyto(t, s, where=~mask(s)),
    ),
    "masked_fill_": (
        lambda t, s: t.masked_fill_(mask(s), 7.0),
        lambda t, s: np.copyto(t, 7, where=mask(s)),
    ),
    "index_add_": (
        lambda t, s: t.index_add_(rows(s), 0, s[:2]),
        lambda t, s: np.add.at(t, [2, 0], s[:2]),
    ),
    "index_put_": (
        lambda t, s: t.index_put_((rows(s),), s[:2]),
        lambda t, s: t.__setitem__([2, 0], s[:2]),
    ),
    "scatter_": (
        lambda t, s: t.scatter_(rows(s), s[:2]),
        lambda t, s: t.__setitem__([2, 0], s[:2]),
    ),
    "[...] =": (assigned(...), numpy_copy),
    "[1] =": (assigned(1), assigned(1)),
    "[:, ::2] =": (assigned(np.s_[:, ::2]), assigned(np.s_[:, ::2])),
    "[rows] =": (lambda t, s: assigned(rows(s))(t, s), assigned([2, 0])),
    "[list] =": (assigned([2, 0]), assigned([2, 0])),
    "[mask] =": (
        lambda t, s: t.__setitem__(mask(s), 7.0),
        lambda t, s: t.__setitem__(mask(s), 7.0),
    ),
    "[1] = number": (lambda t, s: t.__setitem__(1, 7.0),) * 2,
    "[1] = array": (lambda t, s: t.__setitem__(1, s.numpy()[1]), assigned(1)),
    "copy_": (lambda t, s: t.copy_(s), numpy_copy),
    "assign": (lambda t, s: paddle.assign(s, t), numpy_copy),
    "set_value": (lambda t, s: t.set_value(s), numpy_copy),
    "fill_": (lambda t, s: t.fill_(7.0), lambda t, s: t.fill(7)),
    "zero_": (lambda t, s: t.zero_(), lambda t, s: t.fill(0)),
    "out=": (lambda t, s: paddle.add(s, s, out=t), lambda t, s: np.add(s, s, out=t)),
    "out= itself": (lambda t, s: paddle.add(t, s, out=t), accumulate),
    "out= of two": (
        lambda t, s: paddle.topk(s, 3, out=(t, paddle.empty([0], "int64"))),
        lambda t, s: numpy_copy(t, -np.sort(-s)),
    ),
}


class TestWrites(MixedCase):
    def test_the_base_sees_each_write_and_stays_where_it_was(self):
        cases = itertools.product(SIDES, CROSSINGS, WINDOWS.items(), WRITES.items())
        for current, (home, other), (where, window), (how, (write, reference)) in cases:
            with self.subTest(current=current, home=home, window=where, write=how):
                paddle.set_device(current)
                want = self.normal(3, 3, 3)
                values = self.normal(*want[window].shape)
                base = on(home, want)
                target = base[window]
                write(target, on(other, values))
                reference(want[window], values)
                self.assert_holds(base, want, home)
                self.assert_holds(target, want[window], home)

    def test_an_array_goes_where_the_tensor_is(self):
        for (home, current), window in itertools.product(CROSSINGS, WINDOWS.values()):
            paddle.set_device(current)
            want = self.normal(3, 3, 3)
            base = on(home, want)
            want[window] = self.normal(*want[window].shape)
            base[window].set_value(want[window].copy())
            self.assert_holds(base, want, home)
            with self.assertRaisesRegex(AssertionError, "dtype not match"):
                base.set_value(want.astype("float64"))

    def test_a_result_of_another_dtype(self):
        for home, other in CROSSINGS:
            x = on(home, [1, 2])
            x.equal_(on(other, [1, 3]))
            self.assert_holds(x, [True, False], home)

    def test_set_shares_memory_across_sides(self):
        for home, other in CROSSINGS:
            base, source = on(home, [[1, 2]]), on(other, [3, 4])
            row = base[0].set_(source)
            source.scale_(2)
            self.assert_holds(row, [6, 8], other)
            self.assert_holds(base, [[1, 2]], home)

    def test_a_strided_out_on_the_device(self):
        x = on("nvgpu", [[1, 2], [3, 4]])
        paddle.add(x[:, 1], paddle.ones([2]), out=x[:, 1])
        self.assert_holds(x, [[1, 3], [3, 5]])

    def test_a_graph_writes_into_its_argument(self):
        def write(row):
            row[0] = 7
            return row * 1

        for (home, current), whole in itertools.product(CROSSINGS, (False, True)):
            paddle.set_device(current)
            base = on(home, [[1, 2], [3, 4]])
            paddle.jit.to_static(write, full_graph=whole)(base[0])
            self.assert_holds(base, [[7, 2], [3, 4]], home)

    def test_an_op_that_raises_leaves_nothing_behind(self):
        x = on("cpu", [1, 2])
        with self.assertRaises(ValueError):
            x.add_(paddle.ones([3]))
        other = on("nvgpu", [3, 4])
        x.get_tensor()._share_data_with(other.get_tensor())
        self.assert_holds(x.add_(paddle.ones([2])), [4, 5], "nvgpu")


class TestLayers(MixedCase):
    def test_optimizers_keep_parameters_where_they_are(self):
        kinds = ("SGD", "Momentum", "Adam", "AdamW", "Adagrad", "RMSProp", "Adamax", "Lamb")
        weights, inputs = self.normal(3, 2), self.normal(4, 3)

        def trained(kind, homes, data, current):
            paddle.set_device(current)
            parameters = [paddle.nn.Parameter(on(home, weights)) for home in homes]
            aliases = [each.detach()[1] for each in parameters]
            clip = paddle.nn.ClipGradByGlobalNorm(1.0)
            optimizer = getattr(paddle.optimizer, kind)(0.1, parameters=parameters, grad_clip=clip)
            for _ in range(3):
                sum((on(data, inputs) @ each).square().sum() for each in parameters).backward()
                optimizer.step()
                optimizer.clear_grad()
            return parameters, aliases

        for kind in kinds:
            want = trained(kind, ["cpu", "cpu"], "cpu", "cpu")[0][0].numpy()
            for *homes, data, current in itertools.product(SIDES, repeat=4):
                with self.subTest(kind, homes=homes, data=data, current=current):
                    for home, weight, row in zip(
                        homes, *trained(kind, homes, data, current), strict=True
                    ):
                        self.assert_holds(weight, want, home)
                        self.assert_holds(row, want[1], home)

    def test_adams_powers_still_move_to_the_device(self):
        weight = paddle.nn.Parameter(paddle.ones([2]))
        power = on("cpu", [0.5])
        states = [paddle.zeros([2]), paddle.zeros([2]), None, power, on("cpu", [0.5]), None, None]
        options = [0.5, 0.5, 1e-8, False, 1000, False, False, False]
        paddle._C_ops.adam_(weight.detach(), paddle.ones([2]), paddle.ones([]), *states, *options)
        self.assert_holds(power, [0.25], "nvgpu")

    def test_running_statistics(self):
        x = self.normal(8, 3) + 2
        ways = {
            "eager": lambda layer: layer,
            "traced": paddle.jit.to_static,
            "whole graph": lambda layer: paddle.jit.to_static(layer, full_graph=True),
        }
        for (way, convert), (home, data, current) in itertools.product(
            ways.items(),
            [("cpu", "nvgpu", "nvgpu"), ("cpu", "cpu", "nvgpu"), ("nvgpu", "cpu", "cpu")],
        ):
            with self.subTest(way, home=home, data=data, current=current):
                paddle.set_device(current)
                layer = paddle.nn.BatchNorm1D(3, momentum=0.5).to(home)
                run = convert(layer)
                for _ in range(2):
                    run(on(data, x)).sum().backward()
                self.assert_holds(layer._mean, 0.75 * x.mean(0), home)
                self.assert_holds(layer.bias.grad, [16] * 3, home)

    def test_loading_leaves_a_layer_where_it_is(self):
        weights = self.normal(2, 2)
        for home, other in CROSSINGS:
            paddle.set_device(other)
            for given in (weights, on(other, weights)):
                layer = paddle.nn.Linear(2, 2, bias_attr=False).to(home)
                layer.set_state_dict({"weight": given})
                self.assert_holds(layer.weight, weights, home)

    def test_a_recurrent_layer_keeps_its_weights_when_it_moves(self):
        x = self.normal(2, 5, 4)
        for home, other in CROSSINGS:
            paddle.set_device(home)
            layer = paddle.nn.LSTM(4, 6, num_layers=2, direction="bidirect")
            want = layer(on(home, x))[0].numpy()
            paddle.set_device(other)
            self.assert_holds(layer.to(other)(on(other, x))[0], want, other)
