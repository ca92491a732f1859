import itertools

import numpy as np
import paddle
import paddle.nn.functional as F
from scipy import special, stats

from tests.support import layouts
from tests.support.device import dtype_of, to_device, to_host
from tests.support.dtypes import FLOATS, INDICES
from tests.support.randomness import SAMPLES, RandomCase

WEIGHTS = np.array([0, 3, 0.5, 0, 4.5, 0])
SHARES = WEIGHTS / WEIGHTS.sum()


def categorical(probabilities):
    return stats.rv_discrete(values=(range(len(probabilities)), probabilities))


class TestRandperm(RandomCase):
    def test_it_is_a_permutation(self):
        for count, dtype in itertools.product((0, 1, 5, 5000), (*INDICES, "float32", "float64")):
            got = paddle.randperm(count, dtype)
            self.assertEqual(dtype_of(got), dtype)
            np.testing.assert_array_equal(np.sort(to_host(got)), np.arange(count))

    def test_every_order_is_as_likely(self):
        orders = list(itertools.permutations(range(3)))
        drawn = [orders.index(tuple(paddle.randperm(3).tolist())) for _ in range(300)]
        self.assert_follows(drawn, stats.randint(0, len(orders)))
        self.assert_uncorrelated(to_host(paddle.randperm(5000)), np.arange(5000))

    def test_replays(self):
        self.assert_replays(lambda: paddle.randperm(99))


class TestMultinomial(RandomCase):
    def test_with_replacement(self):
        for dtype in FLOATS:
            got = paddle.multinomial(to_device([WEIGHTS, WEIGHTS[::-1]], dtype), SAMPLES, True)
            self.assertEqual(dtype_of(got), "int64")
            self.assert_follows(to_host(got)[0], categorical(SHARES))
            self.assert_follows(to_host(got)[1], categorical(SHARES[::-1]))

    def test_one_draw_from_each_row_of_a_view(self):
        for layout in (layouts.transposed, layouts.stepped):
            weights = layouts.place(np.tile(WEIGHTS, (2000, 1)), "float32", layout)
            self.assert_follows(to_host(paddle.multinomial(weights)), categorical(SHARES))

    def test_without_replacement(self):
        first, second = to_host(paddle.multinomial(to_device([WEIGHTS] * 2000), 2)).T
        pairs = np.outer(SHARES / (1 - SHARES), SHARES) * (1 - np.eye(SHARES.size))
        self.assert_follows(first * SHARES.size + second, categorical(pairs.ravel()))

    def test_a_tiny_weight_comes_before_a_zero(self):
        got = paddle.multinomial(to_device([[0, 5e-324, 1]] * 99), 2)
        self.assert_close(got, [[2, 1]] * 99)

    def test_a_long_row_of_halves_is_summed_exactly(self):
        got = paddle.multinomial(paddle.ones([5000], "bfloat16"), SAMPLES, True)
        self.assert_follows(to_host(got), stats.randint(0, 5000))

    def test_bad_weights(self):
        for bad in (-1, np.nan, np.inf):
            with self.assertRaisesRegex(ValueError, "must be finite and 0 or more"):
                paddle.multinomial(to_device([[1.0, 1.0], [1.0, bad]])).numpy()
        with self.assertRaisesRegex(ValueError, "too few probabilities .* has 0"):
            paddle.multinomial(to_device([[1.0, 1.0], [0.0, 0.0]]), 3, True).numpy()
        with self.assertRaisesRegex(ValueError, "too few probabilities .* has 3"):
            paddle.multinomial(to_device(WEIGHTS), 4).numpy()

    def test_replays(self):
        for replacement in (False, True):
            self.assert_replays(lambda r=replacement: paddle.multinomial(paddle.ones([99]), 9, r))


class TestGumbelSoftmax(RandomCase):
    def test_the_largest_follows_the_softmax(self):
        logits = np.tile(np.log(WEIGHTS), (2000, 1)).T
        for dtype, hard in itertools.product(FLOATS, (False, True)):
            got = to_host(F.gumbel_softmax(to_device(logits, dtype), 0.5, hard, axis=0))
            self.assert_follows(got.argmax(0), categorical(SHARES))
            np.testing.assert_allclose(got.sum(0), 1, atol=0 if hard else 0.01)
            self.assertEqual(np.isin(got, (0, 1)).all(), hard)

    def test_the_temperature_divides_logistic_noise(self):
        got = to_host(F.gumbel_softmax(to_device([[1.0, 0.0]] * 2000), 4.0))
        self.assert_follows(special.logit(got[:, 0]), stats.logistic(0.25, 0.25))

    def test_the_gradient_is_that_of_a_softmax(self):
        x, weights = to_device(self.rng.normal(size=(3, 5)), grad=True), self.rng.random((3, 5))
        out = F.gumbel_softmax(x)
        out.backward(to_device(weights))
        shares = to_host(out)
        self.assert_close(x.grad, shares * (weights - (shares * weights).sum(1, keepdims=True)))

    def test_empty_and_0d(self):
        for shape, hard in itertools.product([(), (0, 3), (3, 0)], (False, True)):
            self.assert_close(F.gumbel_softmax(paddle.zeros(shape), hard=hard), np.ones(shape))


class TestClassCenterSample(RandomCase):
    def test_the_named_classes_come_first(self):
        labels = np.array([11, 5, 1, 3, 12, 2, 15, 19, 18, 19])
        named, positions = np.unique(labels, return_inverse=True)
        for count, dtype in itertools.product((6, 12, 20), INDICES):
            remapped, sampled = F.class_center_sample(to_device(labels, dtype), 20, count)
            self.assert_close(remapped, positions)
            self.assert_close(sampled[: named.size], named)
            self.assertEqual(len(set(sampled.tolist())), max(count, named.size))

    def test_the_others_are_uniform(self):
        _, sampled = F.class_center_sample(to_device([0]), 5000, 500)
        self.assert_follows(to_host(sampled)[1:], stats.randint(1, 5000))
        self.assert_replays(lambda: F.class_center_sample(to_device([0]), 99, 9)[1])

    def test_a_label_out_of_range(self):
        with self.assertRaisesRegex(IndexError, "index 20 "):
            F.class_center_sample(to_device([1, 20]), 20, 3)[0].numpy()
