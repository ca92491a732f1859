"""Each rule's result against NumPy, and its gradient against differences of that."""

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn
from scipy import special

from tests.support.device import to_device
from tests.support.training import (
    TrainingCase,
    as_list,
    compiled_kernels,
    run_both_passes,
    seed_for,
    static,
)

STEP = 1e-5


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


def differences(function, arrays):
    """The outputs of a NumPy function, and the gradients that `run_both_passes` should find."""
    wide = [np.array(each, np.float64) for each in arrays]
    outputs = [np.array(each) for each in as_list(function(*wide))]

    def total():
        return sum(np.sum(each * seed_for(np.asarray(each))) for each in as_list(function(*wide)))

    gradients = [np.zeros_like(each) for each in wide]
    for x, gradient in zip(wide, gradients, strict=True):
        for at in np.ndindex(x.shape):
            for step in (STEP, -STEP):
                was, x[at] = x[at], x[at] + step
                gradient[at] += total() / (2 * step)
                x[at] = was
    return outputs + gradients


class RuleCase(TrainingCase):
    def check(self, ours, theirs, *arrays, unfused=(), tolerance=2e-5):
        got = run_both_passes(static(ours), arrays)
        self.assert_near(got, differences(theirs, arrays), tolerance)
        self.assertEqual(self.unfused(), set(unfused))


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


class TestGroupNorm(RuleCase):
    @staticmethod
    def normalized(x, groups, scale=(1,), shift=(0,)):
        sets = x.reshape(len(x), groups, -1)
        normal = (sets - sets.mean(-1, keepdims=True)) / np.sqrt(sets.var(-1, keepdims=True) + 1e-5)
        return np.tanh(
            (normal.reshape(x.shape).T.swapaxes(-1, -2) * scale + shift).swapaxes(-1, -2).T
        )

    def test_each_rank_and_number_of_groups(self):
        for shape, groups in (
            ((2, 6, 3, 4), 3),
            ((3, 4, 5), 1),
            ((1, 4, 2, 1, 3), 4),
            ((2, 6, 1, 1), 2),
        ):
            data_format = {3: "NCL", 4: "NCHW", 5: "NCDHW"}[len(shape)]
            self.check(
                lambda x, w, b, g=groups, f=data_format: F.group_norm(
                    x, g, w, b, data_format=f
                ).tanh(),
                lambda x, w, b, g=groups: self.normalized(x, g, w, b),
                self.normal(*shape) + 3,
                *self.normal(2, shape[1]),
                tolerance=1e-4,
            )

    def test_channels_last_with_no_scale(self):
        self.check(
            lambda x: F.group_norm(x, 2, data_format="NHWC").tanh(),
            lambda x: np.moveaxis(self.normalized(np.moveaxis(x, 3, 1), 2), 1, 3),
            self.normal(2, 3, 2, 4),
        )

    def test_after_a_bias(self):
        self.check(
            lambda x, b: F.group_norm(x + b.reshape([1, -1, 1, 1]), 2).tanh(),
            lambda x, b: self.normalized(x + b.reshape(1, -1, 1, 1), 2),
            self.normal(2, 6, 2, 3),
            3 * self.normal(6),
        )

    def test_instance_norm(self):
        self.check(
            lambda x, w, b: F.instance_norm(x, weight=w, bias=b).tanh(),
            lambda x, w, b: self.normalized(x, 3, w, b),
            self.normal(2, 3, 2, 4),
            *self.normal(2, 3),
        )

    def test_unknown_sizes(self):
        compiled = static(lambda x, w: F.group_norm(x, 2, w, w).tanh(), [None, 4, None, None], [4])
        for shape in ((2, 4, 3, 2), (1, 4, 1, 5)):
            arrays = self.normal(*shape), self.normal(4)
            wanted = differences(lambda x, w: self.normalized(x, 2, w, w), arrays)
            self.assert_near(run_both_passes(compiled, arrays), wanted, 1e-4)
        self.assertEqual(self.unfused(), set())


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


class TestBatchNorm(RuleCase):
    def test_each_format(self):
        for data_format, axes in (("NCHW", (0, 2, 3)), ("NHWC", (0, 1, 2))):
            running = [paddle.zeros([4]), paddle.ones([4])]

            def ours(x, scale, shift, data_format=data_format, running=running):
                return F.batch_norm(
                    x, *running, scale, shift, True, 0.75, data_format=data_format
                ).tanh()

            def theirs(x, scale, shift, axes=axes):
                normal = (x - x.mean(axes, keepdims=True)) / np.sqrt(
                    x.var(axes, keepdims=True) + 1e-5
                )
                return np.tanh(normal * np.expand_dims(scale, axes) + np.expand_dims(shift, axes))

            x = self.normal(2, 4, 3, 4) + 2
            self.check(ours, theirs, x, self.normal(4), self.normal(4))
            want = [0.25 * x.mean(axes), 0.75 + 0.25 * x.var(axes)]
            self.assert_near([each.numpy() for each in running], want, 1e-5)

    def test_frozen_statistics(self):
        mean, variance = self.normal(4), abs(self.normal(4)) + 0.5
        for options in ({"training": False}, {"training": True, "use_global_stats": True}):
            running = [to_device(each) for each in (mean, variance)]

            def ours(x, scale, shift, options=options, running=running):
                return F.batch_norm(x, *running, scale, shift, data_format="NCL", **options).tanh()

            def theirs(x, scale, shift):
                normal = (x.swapaxes(1, 2) - mean) / np.sqrt(variance + 1e-5)
                return np.tanh(normal * scale + shift).swapaxes(1, 2)

            self.check(ours, theirs, self.normal(2, 4, 3), self.normal(4), self.normal(4))
            np.testing.assert_array_equal([each.numpy() for each in running], [mean, variance])

    def test_one_layer_both_frozen_and_not(self):
        def twice(x, running):
            first = F.batch_norm(x, *running, None, None, True, use_global_stats=True)
            return first * F.batch_norm(x, *running, None, None, True, 0.5)

        x, results = self.normal(6, 3) + 2, []
        for wrap in (static, lambda function: function):
            running = [paddle.zeros([3]), paddle.ones([3])]
            results.append(run_both_passes(wrap(lambda x, r=running: twice(x, r)), [x]))
        self.assert_near(*results, 1e-4)

    def test_statistics_move_even_if_the_result_is_unused(self):
        norm, x = nn.BatchNorm1D(3, momentum=0.5), self.normal(6, 3)
        run_both_passes(static(lambda x: (norm(x), x * 2)[1]), [x])
        self.assert_near(norm._mean.numpy(), x.mean(0) / 2, 1e-5)


class TestCrossEntropy(TrainingCase):
    def test_bfloat16_logits_are_not_widened(self):
        logits, labels = np.round(8 * self.normal(6, 10)) / 8, np.array([3, 9, 0, 4, 4, 1])

        def loss(logits, labels):
            return F.cross_entropy(logits.astype("bfloat16").astype("float32"), labels)

        chances = special.softmax(logits.astype(np.float64), -1)
        got = run_both_passes(static(loss), [logits, labels])
        self.assert_near(got[0], -np.log(chances[np.arange(6), labels]).mean(), 1e-5)
        self.assert_near(got[1], (chances - np.eye(10)[labels]) / 6, 2**-7)
        self.assertEqual(self.unfused(), {"unsqueeze"})
        with self.assertRaisesRegex(IndexError, "cross_entropy.*index 10"):
            run_both_passes(static(loss), [logits, labels + 1])


class TestLastLayer(TrainingCase):
    ROWS, WIDTH, CLASSES = (3, 8), 16, 400

    def check(self, logits_of, shapes=(), reduction="mean"):
        """`logits_of` gives x @ weight + bias in some way."""
        sizes = (*self.ROWS, self.WIDTH), (self.WIDTH, self.CLASSES), (self.CLASSES,)
        arrays = [np.round(2 * self.normal(*size)).clip(-2, 2) / 4 for size in sizes]
        labels = np.arange(24).reshape(self.ROWS) * 13 % self.CLASSES
        labels[1, 2:5] = ignored = 1
        held = {3: to_device(labels), 2: to_device(labels.ravel())}

        def loss(x, weight, bias):
            with paddle.amp.auto_cast(dtype="bfloat16"):
                logits = logits_of(x, weight, bias)
                rows = held[logits.ndim]
                return F.cross_entropy(logits, rows, ignore_index=ignored, reduction=reduction)

        x, weight, bias = (each.astype(np.float64) for each in arrays)
        chances, counts = special.softmax(x @ weight + bias, -1), labels != ignored
        hot = np.eye(self.CLASSES)[labels]
        costs = -np.log((chances * hot).sum(-1)) * counts
        got = run_both_passes(static(loss, *shapes), arrays)
        is_mean = reduction == "mean"
        weights = counts * (1 / counts.sum() if is_mean else seed_for(costs))
        slopes = (chances - hot) * weights[..., None]
        wanted = [
            costs.sum() / counts.sum() if is_mean else costs.reshape(got[0].shape),
            slopes @ weight.T,
            np.einsum("abi,abo->io", x, slopes),
            slopes.sum((0, 1)),
        ]
        for result, expected in zip(got, wanted, strict=True):
            np.testing.assert_allclose(result, expected, atol=2**-7 * np.abs(expected).max())

    def assert_one_tensor_of_logits(self, *arguments):
        with compiled_kernels() as kernels:
            self.check(*arguments)
        results = [each for kernel in kernels for each in kernel.results]
        large = [each for each in results if np.prod(each.shape) == 24 * self.CLASSES]
        self.assertEqual([each.inputs[0].name for each in large], ["product_loss"])

    def test_a_linear_layer(self):
        self.assert_one_tensor_of_logits(F.linear)

    def test_flattened_logits(self):
        self.assert_one_tensor_of_logits(
            lambda *parts: F.linear(*parts).reshape([-1, self.CLASSES])
        )

    def test_tied_weights(self):
        def tied(x, weight, bias):
            return paddle.matmul(x, weight.T, transpose_y=True) + bias.astype("bfloat16")

        self.assert_one_tensor_of_logits(tied)

    def test_each_row_has_a_weight_of_its_own(self):
        self.assert_one_tensor_of_logits(F.linear, (), "none")

    def test_unknown_sizes(self):
        rest = [self.WIDTH, self.CLASSES], [self.CLASSES]
        for rows in ([None, 8], [None, None]):
            self.check(F.linear, ([*rows, self.WIDTH], *rest))
            self.check(lambda *parts: F.linear(*parts).flatten(0, 1), ([*rows, self.WIDTH], *rest))

    def test_logits_that_are_returned_stay(self):
        x, weight, labels = np.eye(4, dtype="float32"), self.normal(4, 9).round(), np.arange(4)

        def both(x, weight, labels):
            with paddle.amp.auto_cast(dtype="bfloat16"):
                logits = x @ weight
                return logits, F.cross_entropy(logits, labels)

        got = run_both_passes(static(both), [x, weight, labels])
        np.testing.assert_array_equal(got[0], weight)
        slopes = (special.softmax(weight, -1) - np.eye(9)[labels]) / 4 + seed_for(weight)
        self.assert_near(got[3], slopes, 2**-6)


class TestUnknownSizes(TrainingCase):
    def check(self, function, sizes):
        compiled = static(function, [None, None, 8], [8, 8])
        for size in sizes:
            arrays, results = [self.normal(*size, 8), self.normal(8, 8)], []
            for each in (compiled, function):
                paddle.seed(5)
                results.append(run_both_passes(each, arrays))
            self.assert_near(*results, 1e-5)

    def test_heads_that_are_cut_by_the_inputs_sizes(self):
        def block(x, weight):
            batch, length = paddle.shape(x)[0], paddle.shape(x)[1]
            x = x + F.embedding(paddle.arange(length), weight)
            heads = (x @ weight).reshape([batch, length, 2, 4]).transpose([0, 2, 1, 3])
            mixed = F.softmax(heads @ heads.transpose([0, 1, 3, 2])) @ heads
            joined = mixed.transpose([0, 2, 1, 3]).reshape([batch, length, -1])
            return x + F.dropout(F.gelu(joined @ weight), 0.25)

        self.check(block, [(2, 3), (3, 2), (1, 1), (4, 4)])
        self.assertFalse(self.unfused() & {"reshape", "dropout", "add_grad", "matmul_grad"})

    def test_sizes_that_change_places(self):
        def swapped(x, weight):
            first, second = paddle.shape(x)[0], paddle.shape(x)[1]
            turned = x.reshape([second, first, 8]).tanh()
            kept = x.reshape([first, second, 8]).sin()
            return turned @ weight, kept, x.reshape([first, -1]) * 2

        self.check(swapped, [(2, 3), (3, 3), (1, 4)])

    def test_parts_of_one_tensor_are_joined(self):
        def turned(x, weight):
            first, second = (x @ weight).chunk(2, -1)
            y = paddle.concat([-second, first], -1)
            return paddle.concat([-x[..., 4:], x[..., :4].sin()], -1), y.tanh()

        self.check(turned, [(2, 3), (1, 4)])
        self.assertFalse(self.unfused() & {"concat", "concat_grad"})

    def test_parts_that_do_not_fit_each_other(self):
        for join, axis in ((paddle.concat, -1), (paddle.concat, 1), (paddle.stack, 0)):
            both = static(lambda x, y, f=join, at=axis: f([x * 2, y], at), *[[None, 4, 2]] * 2)
            self.assertEqual(both(paddle.ones([3, 4, 2]), paddle.ones([3, 4, 2])).sum().item(), 72)
            with self.assertRaises(ValueError):
                both(paddle.ones([1, 4, 2]), paddle.ones([3, 4, 2]))

    def test_a_size_that_does_not_fit(self):
        wrong = static(lambda x: x.reshape([paddle.shape(x)[1], 8]) * 2, [None, None, 8])
        self.assertEqual(wrong(paddle.ones([1, 3, 8])).shape, [3, 8])
        with self.assertRaises(ValueError):
            wrong(paddle.ones([2, 3, 8]))


class TestSizesOfConvolutions(TrainingCase):
    def check(self, first, second, sides, data_format="NCHW"):
        """Adds two convolutions of one image, whose sizes the compiler does not know."""
        is_last = data_format == "NHWC"

        def branches(x, small, large):
            return F.conv2d(x, small, data_format=data_format, **first) + F.conv2d(
                x, large, data_format=data_format, **second
            )

        weights = self.normal(2, 2, 1, 1), self.normal(2, 2, 3, 3)
        shape = [None, None, None, 2] if is_last else [None, 2, None, None]
        compiled = static(branches, shape, *(each.shape for each in weights))
        for side in sides:
            arrays = [self.normal(2, *side, 2) if is_last else self.normal(2, 2, *side), *weights]
            results = run_both_passes(compiled, arrays), run_both_passes(branches, arrays)
            for got, expected in zip(*results, strict=True):
                self.assert_near(got, expected, 1e-3)

    def test_branches_that_keep_in_step_are_fused(self):
        for data_format in ("NCHW", "NHWC"):
            for stride, padding in ((1, 1), ([2, 1], "SAME"), (2, [0, 2, 2, 0])):
                second = {"stride": stride, "padding": padding}
                self.check({"stride": stride}, second, [(5, 6), (4, 3)], data_format)
        self.assertNotIn("add_grad", self.unfused())

    def test_a_branch_that_shrinks_may_broadcast(self):
        self.check({}, {}, [(3, 3)])
        self.check({"stride": 4}, {"padding": 1}, [(4, 3)])
        self.assertIn("add_grad", self.unfused())
