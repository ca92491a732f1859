"""Each rule's result against NumPy, and its gradient against differences of that."""

import numpy as np
import paddle
import paddle.nn.functional as F
from scipy import special

from tests.support.device import to_device
from tests.support.training import (
    run_both_passes,
    seed_for,
    static,
)
from tests.support.training_rules import RuleCase


def gelu_by_tanh(x):
    return x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))


UNARY = [
    (F.relu, lambda x: np.maximum(x, 0)),
    (F.relu6, lambda x: np.clip(x, 0, 6)),
    (lambda x: F.leaky_relu(x, 0.2), lambda x: np.maximum(x, 0.2 * x)),
    (F.hardsigmoid, lambda x: np.clip(x / 6 + 0.5, 0, 1)),
    (F.hardswish, lambda x: x * np.clip(x / 6 + 0.5, 0, 1)),
    (F.gelu, lambda x: x * special.ndtr(x)),
    (lambda x: F.gelu(x, approximate=True), gelu_by_tanh),
    (F.sigmoid, special.expit),
    (F.silu, lambda x: x * special.expit(x)),
    (F.swish, lambda x: x * special.expit(x)),
    (F.mish, lambda x: x * np.tanh(np.logaddexp(0, x))),
    (paddle.tanh, np.tanh),
    (paddle.erf, special.erf),
    (paddle.sin, np.sin),
    (paddle.cos, np.cos),
    (paddle.abs, np.abs),
    (paddle.square, np.square),
    (lambda x: x.clip(-1, 2), lambda x: x.clip(-1, 2)),
    (lambda x: x**3, lambda x: x**3),
    (lambda x: x.pow(2), np.square),
]
OF_POSITIVES = [
    (paddle.exp, np.exp),
    (paddle.log, np.log),
    (paddle.sqrt, np.sqrt),
    (paddle.rsqrt, lambda x: x**-0.5),
    (paddle.reciprocal, np.reciprocal),
    (lambda x: x**1.7, lambda x: x**1.7),
]


class TestElementwise(RuleCase):
    def check_each(self, pairs, make):
        self.check(
            lambda *xs: [op(x) for (op, _), x in zip(pairs, xs, strict=True)],
            lambda *xs: [op(x) for (_, op), x in zip(pairs, xs, strict=True)],
            *(make() for _ in pairs),
        )

    def test_activations(self):
        self.check_each(UNARY, lambda: 4 * self.normal(16))

    def test_powers_and_logarithms(self):
        self.check_each(OF_POSITIVES, lambda: abs(self.normal(16)) + 0.3)

    def test_ops_that_broadcast_both_operands(self):
        def both(api, x, y):
            return (
                x + y,
                x - y,
                x * y,
                x / (y * y + 1),
                api.maximum(x, y),
                api.minimum(x, y),
                api.where(x > y, x + y, x * y),
            )

        arrays = self.normal(3, 1, 4), self.normal(5, 1)
        self.check(lambda *xs: both(paddle, *xs), lambda *xs: both(np, *xs), *arrays)

    def test_learnt_slopes(self):
        for shape, count, data_format in (
            ((2, 3, 4), 3, "NCL"),
            ((2, 2, 2, 3), 3, "NHWC"),
            ((4, 3), 1, "NC"),
            ((4, 3), 3, "NC"),
        ):
            ones = (1,) * (data_format == "NCL")
            self.check(
                lambda x, slopes, f=data_format: F.prelu(x, slopes, f),
                lambda x, slopes, ones=ones: np.where(x > 0, x, x * slopes.reshape(-1, *ones)),
                self.normal(*shape),
                self.normal(count),
            )

    def test_a_learnt_fill(self):
        self.check(
            lambda x, fill: x.masked_fill(x[0] > 0, fill),
            lambda x, fill: np.where(x[0] > 0, fill, x),
            self.normal(3, 8),
            self.normal(1),
            unfused=["cast"],
        )

    def test_a_flat_activation_stops_an_infinite_gradient(self):
        x = np.array([-1, 0, 4], "float32")
        self.assertEqual(
            run_both_passes(static(lambda x: F.relu(x).sqrt()), [x])[1][:2].tolist(), [0, 0]
        )


class TestViewsAndSums(RuleCase):
    def test_sums_and_means(self):
        def ours(x):
            return x.sum(), x.mean([0, 2]), x.sum(1, keepdim=True), x.mean(-1) * 2

        def theirs(x):
            return x.sum(), x.mean((0, 2)), x.sum(1, keepdims=True), x.mean(-1) * 2

        self.check(ours, theirs, self.normal(3, 4, 5))

    def test_expanding(self):
        self.check(
            lambda x: [x.expand([2, 3, 5, -1]).sin(), x.expand(x.shape)],
            lambda x: [np.sin(np.broadcast_to(x, (2, 3, 5, 4))), x],
            self.normal(3, 1, 4),
        )

    def test_the_mean_of_all(self):
        self.check(
            lambda x: paddle._C_ops.mean_all(x * x), lambda x: np.mean(x * x), self.normal(3, 1, 4)
        )

    def test_a_chain_of_views(self):
        def ours(x):
            return x.exp().transpose([2, 0, 1]).flatten(1).unsqueeze(0).reshape([4, 6]).sin()

        self.check(
            ours, lambda x: np.sin(np.exp(x).transpose(2, 0, 1).reshape(4, 6)), self.normal(2, 3, 4)
        )

    def test_a_gate_from_two_halves(self):
        def ours(x):
            gate, values = x.tanh().chunk(2, -1)
            return F.sigmoid(gate) * values

        self.check(
            ours, lambda x: special.expit(np.tanh(x[:, :4])) * np.tanh(x[:, 4:]), self.normal(3, 8)
        )


class TestJoins(RuleCase):
    def test_equal_parts_along_each_axis(self):
        for axis in (0, 1, -2, 3):

            def both(join, stack, x, y, axis=axis):
                return join([x * y, y, x], axis) * 2, stack([x, x * y], axis)

            self.check(
                lambda *xs, both=both: both(paddle.concat, paddle.stack, *xs),
                lambda *xs, both=both: both(np.concatenate, np.stack, *xs),
                *self.normal(2, 2, 3, 2, 4),
            )

    def test_slices_of_each_axis(self):
        def pieces(x):
            x = x * x
            return x[0] * x[1], x[:, 2:] - x[:, :2], x[:, :, -1] * 3, x[..., 1]

        self.check(pieces, pieces, self.normal(2, 4, 3, 2))

    def test_a_result_is_stored_as_it_is_read(self):
        def pieces(api, x):
            turned = api.transpose(api.stack([x * x, x * 3]), [1, 2, 0, 3])
            return api.transpose(x * 2, [1, 0, 2]).reshape([3, 8]) * 5, turned.reshape([6, 8]) * 7

        self.check(lambda x: pieces(paddle, x), lambda x: pieces(np, x), self.normal(2, 3, 4))

    def test_a_large_operand_that_is_transposed(self):
        x, y = arrays = self.normal(2, 264, 512), self.normal(2, 512, 264)
        out, of_x, of_y = run_both_passes(static(lambda x, y: x * y.transpose([0, 2, 1])), arrays)
        seed, turned = seed_for(out), y.swapaxes(1, 2)
        self.assert_near(
            [out, of_x, of_y], [x * turned, seed * turned, (seed * x).swapaxes(1, 2)], 1e-6
        )


class TestSoftmax(RuleCase):
    def test_rows_of_each_width(self):
        for length in (2, 12, 67, 264):
            x, terms = 10 * self.normal(2, length), self.normal(length)
            self.check(
                lambda x, terms: F.softmax(x / 8 + terms) * 2,
                lambda x, terms: special.softmax(x / 8 + terms, -1) * 2,
                *(x - 200, terms),
                tolerance=1e-4,
            )

    def test_logarithms(self):
        self.check(
            lambda x: F.log_softmax(x * 3 + 500),
            lambda x: special.log_softmax(x * 3, -1),
            np.round(8 * self.normal(3, 10)) / 8,
        )

    def test_infinities_and_nan_stay_in_their_rows(self):
        x = np.array([[0, -np.inf, 0], [-np.inf] * 3, [1, np.nan, 2], [1e30, 0, 0]], "float32")
        wanted = [[0.5, 0, 0.5], [np.nan] * 3, [np.nan] * 3, [1, 0, 0]]
        np.testing.assert_array_equal(run_both_passes(static(F.softmax), [x])[0], wanted)

    def test_another_axis_keeps_its_own_kernel(self):
        arrays, stay = [self.normal(3, 4)], ["softmax", "softmax_grad"]
        self.check(
            lambda x: F.softmax(x, 0), lambda x: special.softmax(x, 0), *arrays, unfused=stay
        )


class TestProducts(RuleCase):
    def test_every_transposition(self):
        for turns in np.ndindex(2, 2):
            for batch in ((), (2,)):
                with self.subTest(turns=turns, batch=batch):
                    self.check(
                        lambda x, y, turns=turns: paddle.matmul(x, y, *map(bool, turns)),
                        lambda x, y, turns=turns: (
                            (x.swapaxes(-1, -2) if turns[0] else x)
                            @ (y.swapaxes(-1, -2) if turns[1] else y)
                        ),
                        self.normal(2, *((4, 3) if turns[0] else (3, 4))),
                        self.normal(*batch, *((5, 4) if turns[1] else (4, 5))),
                    )

    def test_bmm(self):
        self.check(paddle.bmm, np.matmul, self.normal(2, 3, 4), self.normal(2, 4, 5))

    def test_a_batch_that_broadcasts(self):
        arrays = self.normal(3, 4), self.normal(2, 4, 5)
        self.check(paddle.matmul, np.matmul, *arrays, unfused=["matmul_grad"])

    def test_a_linear_layer_under_autocast(self):
        x, w, b = arrays = [
            np.round(8 * self.normal(*x)) / 8 for x in ((4, 16, 24), (24, 40), (40,))
        ]
        with paddle.amp.auto_cast(dtype="bfloat16"):
            out, of_x, of_w, of_b = run_both_passes(static(F.linear), arrays)
        seed = to_device(seed_for(out)).astype("bfloat16").astype("float64").numpy()
        self.assert_near([out, of_x], [x @ w + b, seed @ w.T], 2**-8)
        # These two are never rounded to bfloat16.
        self.assert_near([of_w, of_b], [np.einsum("bti,bto->io", x, seed), seed.sum((0, 1))], 1e-5)

    def test_a_loss_with_second_derivatives(self):
        def ours(x, first, bias, second):
            def slope(values):
                return paddle.grad(values.sum(), [x], create_graph=True)[0]

            slopes = slope(paddle.tanh(x @ first + bias) @ second)
            return slope(slopes[:, 0])[:, 0] + slope(slopes[:, 1])[:, 1]

        def theirs(x, first, bias, second):
            hidden = np.tanh(x @ first + bias)
            return (-2 * hidden * (1 - hidden**2) * np.sum(first**2, 0)) @ second[:, 0]

        self.check(ours, theirs, *(self.normal(*x) for x in ((6, 2), (2, 8), (8,), (8, 1))))
