import itertools

import numpy as np
import paddle
from scipy import stats

from tests.support import layouts
from tests.support.device import dtype_of, to_device, to_host
from tests.support.dtypes import FLOATS
from tests.support.randomness import SAMPLES, RandomCase


def filled(value, dtype="float64"):
    return paddle.full([SAMPLES], value, dtype)


def truncated(mean, deviation, low, high, dtype="float32"):
    initializer = paddle.nn.initializer.TruncatedNormal(mean, deviation, low, high)
    return paddle.create_parameter([SAMPLES], dtype, default_initializer=initializer)


def dirichlet(concentration):
    return paddle._C_ops.dirichlet(concentration)


class TestEverySampler(RandomCase):
    samplers = (
        *(paddle.bernoulli, paddle.poisson, paddle.standard_gamma, dirichlet),
        lambda p: paddle._C_ops.binomial(paddle.full_like(p, 50), p),
    )

    def test_replays(self):
        for sampler in self.samplers:
            self.assert_replays(lambda sampler=sampler: sampler(paddle.full([9, 99], 0.5)))
        self.assert_replays(lambda: truncated(0, 1, -2, 2))

    def test_the_layout_makes_no_difference(self):
        parameters = self.rng.random((5, 7))
        for sampler, layout in itertools.product(self.samplers, layouts.VIEWS):
            paddle.seed(1)
            want = to_host(sampler(to_device(parameters, "float32")))
            paddle.seed(1)
            self.assert_close(sampler(layouts.place(parameters, "float32", layout)), want, slack=0)

    def test_empty_and_0d(self):
        for sampler, shape in itertools.product(self.samplers, [[0, 3], []]):
            if shape or sampler is not dirichlet:
                self.assertEqual(sampler(paddle.full(shape, 0.5)).shape, shape)


class TestBernoulli(RandomCase):
    def test_distribution(self):
        for dtype in FLOATS:
            got = paddle.bernoulli(filled(0.125, dtype))
            self.assertEqual(dtype_of(got), dtype)
            self.assert_follows(to_host(got).reshape(-1, 20).sum(1), stats.binom(20, 0.125))

    def test_certain_outcomes(self):
        got = paddle.bernoulli(to_device([0, 1] * 99, "float32"))
        self.assert_close(got, [0, 1] * 99)


class TestPoisson(RandomCase):
    def test_distribution(self):
        for rate in (0.1, 3, 9.9, 10, 45.5, 1e4, 1e9):
            self.assert_follows(to_host(paddle.poisson(filled(rate))), stats.poisson(rate))
        for dtype in FLOATS:
            self.assert_follows(to_host(paddle.poisson(filled(12, dtype))), stats.poisson(12))

    def test_special_rates(self):
        got = paddle.poisson(to_device([0, np.inf, 1e300]))
        self.assert_close(got, [0, np.inf, 1e300], scale=0)

    def test_the_gradient_is_zero(self):
        rate = to_device([1.0, 20.0], grad=True)
        paddle.poisson(rate).backward()
        self.assert_close(rate.grad, [0, 0])


class TestBinomial(RandomCase):
    def test_distribution(self):
        cases = [(1, 0.3), (19, 0.5), (20, 0.5), (100, 0.97), (1000, 0.8), (1e9, 2e-9), (1e9, 0.3)]
        for count, probability in cases:
            got = paddle.binomial(filled(count), filled(probability))
            self.assertEqual(dtype_of(got), "int64")
            self.assert_follows(to_host(got), stats.binom(int(count), probability))

    def test_certain_and_invalid_parameters(self):
        count = to_device([5, 5, 5, 5, 0, -1])
        probability = to_device([0, 1, 2, -1, 0.5, 0.5])
        self.assert_close(paddle.binomial(count, probability), [0, 5, 5, 0, 0, 0])


class TestStandardGamma(RandomCase):
    def test_distribution(self):
        for shape in (0.05, 0.9, 1, 7.5, 1e6):
            self.assert_follows(to_host(paddle.standard_gamma(filled(shape))), stats.gamma(shape))

    def test_values_never_underflow_to_zero(self):
        for dtype in FLOATS:
            self.assertGreater(to_host(paddle.standard_gamma(filled(1e-3, dtype))).min(), 0)

    def test_special_shapes(self):
        got = paddle.standard_gamma(to_device([np.inf]))
        self.assert_close(got, [np.inf])


class TestDirichlet(RandomCase):
    def test_each_share_is_a_beta(self):
        concentration = [0.5, 2, 6]
        for dtype in ("float32", "float64"):
            got = to_host(dirichlet(to_device([concentration] * SAMPLES, dtype)))
            for shares, own in zip(got.T, concentration, strict=True):
                self.assert_follows(shares, stats.beta(own, sum(concentration) - own))

    def test_tiny_concentrations_pick_a_corner(self):
        got = to_host(dirichlet(paddle.full([999, 3], 1e-6)))
        np.testing.assert_allclose(got.sum(1), 1, rtol=1e-6)
        self.assertGreater(np.median(got.max(1)), 0.999)


class TestTruncatedGaussian(RandomCase):
    def test_distribution(self):
        bounds = [(-2, 2), (-0.5, 1), (0, np.inf), (0.5, 0.75), (9, 99), (-np.inf, -30)]
        for (a, b), dtype in itertools.product(bounds, ("float32", "float64")):
            got = to_host(truncated(1, 2, 1 + 2 * a, 1 + 2 * b, dtype))
            self.assert_follows(got, stats.truncnorm(a, b, 1, 2))

    def test_half_types(self):
        for dtype in ("float16", "bfloat16"):
            shape, place = [SAMPLES], paddle.CustomPlace("nvgpu", 0)
            got = paddle._C_ops.truncated_gaussian_random(
                shape, 0.0, 1.0, 0, -2.0, 2.0, getattr(paddle, dtype), place
            )
            self.assert_follows(to_host(got), stats.truncnorm(-2, 2))

    def test_no_spread(self):
        self.assert_close(truncated(5, 0, -2, 2), np.full(SAMPLES, 2))

    def test_bounds_in_the_wrong_order(self):
        with self.assertRaisesRegex(ValueError, "bounds 2 and -2"):
            truncated(0, 1, 2, -2)
