"""Each order of derivative against finite differences of the one before.

Eager mode composes some of them from other ops, so only a static graph reaches every kernel.
"""

import numpy as np
import paddle
import paddle.nn.functional as F

from tests.support.device import DeviceCase, dtype_of, on_cpu, to_device, to_host
from tests.support.dtypes import COMPLEXES, stored, widened
from tests.support.graphs import running

STEP = 1e-6


class Tower:
    """An op, its gradients, their gradients, and so on. Each level's weights are inputs too."""

    def __init__(self, op, shapes, order, dtype):
        self.op, self.shapes, self.order, self.dtype = op, shapes, order, dtype

    def build(self, new_input, gradients):
        inputs = [new_input(shape) for shape in self.shapes]
        levels = [[self.op(*inputs)]]
        for level in range(1, self.order + 1):
            results = [result for result in levels[-1] if result is not None]
            weights = [new_input(result.shape) for result in results]
            live = [i for i, result in enumerate(results) if not result.stop_gradient]
            chosen = [results[i] for i in live], list(inputs), [weights[i] for i in live]
            levels.append(gradients(*chosen, level < self.order))
            inputs += weights
        return levels


class EagerTower(Tower):
    def run(self, value_of):
        """`value_of(position, shape)` gives each input."""
        inputs = []

        def new_input(shape):
            inputs.append(to_device(value_of(len(inputs), shape), self.dtype, grad=True))
            return inputs[-1]

        def gradients(results, wanted, weights, more):
            return paddle.grad(results, wanted, weights, True, more, allow_unused=True)

        levels = self.build(new_input, gradients)
        return [[None if t is None else to_host(t) for t in level] for level in levels]


class StaticTower(Tower):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.program, self.inputs = paddle.static.Program(), []
        self.executor = paddle.static.Executor(paddle.CustomPlace("nvgpu", 0))

        def new_input(shape):
            self.inputs.append(paddle.static.data(f"v{len(self.inputs)}", shape, self.dtype))
            self.inputs[-1].stop_gradient = False
            return self.inputs[-1]

        with paddle.static.program_guard(self.program):
            self.levels = self.build(new_input, lambda *a: paddle.static.gradients(*a[:3]))

    def run(self, value_of):
        feed = {
            f"v{i}": stored(value_of(i, v.shape), self.dtype) for i, v in enumerate(self.inputs)
        }
        wanted = [value for level in self.levels for value in level if value is not None]
        arrays = iter(self.executor.run(self.program, feed, wanted))
        return [
            [None if value is None else widened(next(arrays), self.dtype) for value in level]
            for level in self.levels
        ]


def power(exponent):
    return lambda x: paddle._C_ops.pow(x, exponent)


# The op, the highest order that it has a kernel for, and whether that takes complex numbers.
UNARY = [
    ("abs", paddle.abs, 2, False),
    ("relu", F.relu, 2, False),
    ("leaky_relu", lambda x: F.leaky_relu(x, 0.25), 2, False),
    ("elu", lambda x: F.elu(x, 1.5), 2, False),
    ("celu", lambda x: F.celu(x, 1.5), 2, False),
    ("softplus", lambda x: F.softplus(x, 2, 3), 2, True),
    ("log", paddle.log, 2, True),
    ("sqrt", paddle.sqrt, 2, True),
    ("rsqrt", paddle.rsqrt, 2, False),
    ("square", paddle.square, 2, True),
    ("pow", power(2.5), 3, True),
    ("pow", power(2), 3, False),
    ("sin", paddle.sin, 3, True),
    ("cos", paddle.cos, 3, True),
    ("tanh", paddle.tanh, 3, True),
    ("sigmoid", F.sigmoid, 3, True),
]
BINARY = [
    ("add", paddle.add, 3, True),
    ("subtract", paddle.subtract, 2, True),
    ("multiply", paddle.multiply, 3, True),
    ("divide", paddle.divide, 2, True),
]
CASES = [(*case, [(2, 9)]) for case in UNARY] + [
    (*case, shapes) for case in BINARY for shapes in ([(2, 5)] * 2, [(3, 1, 4), (2, 4)])
]
POSITIVE_ONLY = ("log", "sqrt", "rsqrt", "pow")


class TowerCase(DeviceCase):
    def drawing(self, name, dtype):
        """A `value_of` that gives the same values each time, which every dtype holds exactly."""
        drawn = {}

        def value_of(position, shape):
            if position not in drawn:
                signs = 1 if name in POSITIVE_ONLY else self.rng.choice([-1, 1], shape)
                # Odd multiples of 1/64 miss every corner.
                drawn[position] = signs * (2 * self.rng.integers(16, 64, shape) + 1) / 64
                if dtype in COMPLEXES:
                    drawn[position] = drawn[position] + 1j * self.rng.integers(-8, 8, shape) / 16
            return drawn[position]

        return value_of

    def check_against_differences(self, tower, name):
        value_of = self.drawing(name, tower.dtype)
        levels = tower.run(value_of)
        for position in range(len(levels[-1])):
            direction = self.drawing("", tower.dtype)(0, value_of(position, None).shape)
            ahead, behind = (
                tower.run(lambda i, s, p=position, d=step: value_of(i, s) + (d if i == p else 0))
                for step in (STEP * direction, -STEP * direction)
            )
            for order in range(2, len(levels)):
                gradients = levels[order]
                if position >= len(gradients):
                    continue
                pairs = zip(ahead[order - 1], behind[order - 1], strict=True)
                slopes = [(a - b) / (2 * STEP) for a, b in pairs if a is not None]
                want = sum(
                    np.vdot(value_of(len(gradients) + i, None), slope).real
                    for i, slope in enumerate(slopes)
                )
                gradient = gradients[position]
                got = 0 if gradient is None else np.vdot(gradient, direction).real
                np.testing.assert_allclose(got, want, 1e-6, 1e-6, err_msg=f"{order=} {position=}")


class TestStatic(TowerCase):
    def setUp(self):
        super().setUp()
        paddle.enable_static()
        self.addCleanup(paddle.disable_static, paddle.CustomPlace("nvgpu", 0))

    def test_against_differences(self):
        for name, op, order, takes_complex, shapes in CASES:
            kernels = [f"{name}_double_grad", f"{name}_triple_grad"][: order - 1]
            for dtype in ("float64", "complex128")[: 1 + takes_complex]:
                with self.subTest(name, shapes=shapes, dtype=dtype), running(*kernels):
                    self.check_against_differences(StaticTower(op, shapes, order, dtype), name)


class TestLegacyAxis(DeviceCase):
    def test_an_operand_that_starts_at_the_first_axis(self):
        """The sum of (x y + y)^2 has the second derivative 2 (x + 1)^2 in y, summed over a row."""
        x, y, static = self.rng.normal(size=(3, 3)), self.rng.normal(size=3), paddle.static
        with paddle.pir_utils.OldIrGuard(), static.program_guard(program := static.Program()):

            def along_rows(kind, matrix, column):
                block = program.global_block()
                out = block.create_var(dtype="float64")
                inputs = {"X": matrix, "Y": column}
                block.append_op(type=kind, inputs=inputs, outputs={"Out": out}, attrs={"axis": 0})
                return out

            matrix, column = static.data("x", [3, 3], "float64"), static.data("y", [3], "float64")
            column.stop_gradient = False
            out = along_rows(
                "elementwise_add", along_rows("elementwise_mul", matrix, column), column
            )
            second = static.gradients(static.gradients(paddle.square(out), column), column)
            executor = static.Executor(paddle.CustomPlace("nvgpu", 0))
            [got] = executor.run(program, {"x": x, "y": y}, second)
        np.testing.assert_allclose(got, 2 * ((x + 1) ** 2).sum(1))


class TestEager(TowerCase):
    def test_against_differences(self):
        for name, op, order, _, shapes in CASES:
            with self.subTest(name, shapes=shapes):
                self.check_against_differences(EagerTower(op, shapes, order, "float64"), name)

    def test_narrow_dtypes_against_float64(self):
        for name, op, order, _, shapes in CASES:
            value_of = self.drawing(name, "float64")
            exact = EagerTower(op, shapes, order, "float64").run(value_of)[-1]
            for dtype, tolerance in (("float32", 2e-5), ("float16", 2e-2), ("bfloat16", 0.12)):
                narrow = EagerTower(op, shapes, order, dtype).run(value_of)[-1]
                for got, want in zip(narrow, exact, strict=True):
                    if want is not None:
                        allowed = tolerance * np.abs(want).max()
                        np.testing.assert_allclose(got, want, 0, allowed, err_msg=f"{name} {dtype}")

    def derivatives(self, op, x, order):
        results = [op(x)]
        for level in range(1, order + 1):
            results += paddle.grad(results[-1], x, create_graph=level < order)
        return results[1:]

    def test_whole_powers_at_zero(self):
        for exponent, want in ((1, [1, 0, 0]), (2, [0, 2, 0]), (3, [0, 0, 6])):
            got = self.derivatives(power(exponent), to_device(0.0, grad=True), 3)
            self.assertEqual([float(each) for each in got], want)

    def test_softplus_far_out(self):
        x = to_device([-200, 15, 200], "float32", grad=True)
        got = self.derivatives(lambda x: F.softplus(x, 1, 1000), x, 2)[-1]
        self.assert_close(got, [0, 0.25 / np.cosh(7.5) ** 2, 0], scale=0)

    def test_integers(self):
        got = self.derivatives(power(3), to_device([2, -3], "int64", grad=True), 3)
        self.assertEqual([each.tolist() for each in got], [[12, 27], [12, -18], [6, 6]])

    def test_empty(self):
        for op in (paddle.sin, lambda x: x / x):
            got = self.derivatives(op, to_device(np.ones((0, 3)), grad=True), 2)[-1]
            self.assertEqual(got.shape, [0, 3])

    def test_abs_of_complex_numbers(self):
        x, weight = to_device([3 + 4j, 0], grad=True), to_device([2.0, 1.0], grad=True)
        (dx,) = paddle.grad(x.abs(), x, weight, create_graph=True)
        dx.backward(to_device([1 + 2j, 1j]))
        self.assertEqual(dtype_of(weight.grad), "float64")
        self.assert_close(weight.grad, [2.2, 0])


class TestTraining(DeviceCase):
    def train(self, activation, loss_of, inputs, steps):
        """The losses of a small network, from the same start on any device."""
        rng = np.random.default_rng(0)
        width = inputs.shape[1]
        layers = [paddle.nn.Linear(*size) for size in ((width, 16), (16, 16), (16, 1))]
        for layer in layers:
            layer.weight.set_value(stored(rng.normal(0, 0.4, layer.weight.shape), "float32"))
        network = paddle.nn.Sequential(layers[0], activation, layers[1], activation, layers[2])
        optimizer = paddle.optimizer.Adam(0.02, parameters=network.parameters())
        losses = []
        for _ in range(steps):
            loss = loss_of(network, to_device(inputs, "float32", grad=True))
            loss.backward()
            optimizer.step()
            optimizer.clear_grad()
            losses.append(float(loss))
        return losses

    def assert_trains(self, *problem):
        losses = self.train(*problem, steps=60)
        self.assertLess(losses[-1], losses[0] / 20)
        with on_cpu():
            np.testing.assert_allclose(losses[:5], self.train(*problem, steps=5), rtol=1e-3)

    def test_gradient_penalty(self):
        def penalty(critic, x):
            (slope,) = paddle.grad(critic(x), x, create_graph=True)
            return ((slope.square().sum(1).sqrt() - 1) ** 2).mean()

        self.assert_trains(paddle.nn.ELU(), penalty, self.rng.normal(size=(32, 3)))

    def test_physics_informed_loss(self):
        def residual(network, x):
            """Of u'' = -pi^2 sin(pi x), with u held to 0 at both ends."""
            (slope,) = paddle.grad(x * (1 - x) * network(x), x, create_graph=True)
            (curvature,) = paddle.grad(slope, x, create_graph=True)
            return (curvature + np.pi**2 * paddle.sin(np.pi * x)).square().mean()

        self.assert_trains(paddle.nn.Tanh(), residual, np.linspace(0, 1, 32)[:, None])
