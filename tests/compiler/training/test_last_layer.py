"""Cross entropy, alone and joined to the product before it."""

import numpy as np
import paddle
import paddle.nn.functional as F
from scipy import special

from tests.support.device import to_device
from tests.support.training import (
    TrainingCase,
    compiled_kernels,
    run_both_passes,
    seed_for,
    static,
)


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
