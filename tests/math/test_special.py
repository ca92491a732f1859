import numpy as np
import paddle
from scipy import special

from tests.support.device import to_device
from tests.support.dtypes import rounded
from tests.support.inputs import Input, normal, uniform
from tests.support.unary import Unary


class TestErf(Unary):
    op = paddle.erf
    in_place = paddle.erf_
    reference = special.erf


class TestErfinv(Unary):
    op = paddle.erfinv
    in_place = paddle.Tensor.erfinv_
    reference = special.erfinv
    inputs = [uniform(-0.9, 0.9)]

    def test_near_zero_and_the_ends(self):
        self.assert_every_digit([1e-30, -1e-7, 1 - 2**-24, -1 + 2**-53, 1, -1, 1.5])


def between_poles(rng, shape, _):
    return rng.integers(-4, 9, shape) + rng.uniform(0.15, 0.85, shape)


class TestLgamma(Unary):
    op = paddle.lgamma
    in_place = paddle.lgamma_
    inputs = [Input(between_poles)]

    def reference(x):
        return np.where(np.isinf(x), np.inf, special.gammaln(x))

    def test_poles_and_the_ends(self):
        self.assert_every_digit([-3, 1e-30, 1, 2, 1e30])


class TestGammaln(Unary):
    op = paddle.gammaln
    in_place = paddle.gammaln_
    reference = TestLgamma.reference
    inputs = TestLgamma.inputs


class TestDigamma(Unary):
    op = paddle.digamma
    in_place = paddle.digamma_
    reference = special.digamma
    inputs = [Input(between_poles)]

    def test_poles_and_the_ends(self):
        self.assert_every_digit([-3, -1e-20, 1e-30, 1e30, -1000.25, -2 - 2**-20, -1e30])


class TestPolygamma(Unary):
    op = paddle.polygamma
    in_place = paddle.polygamma_
    inputs = [Input(between_poles)]
    options = [{"n": 1}, {"n": 2}]

    def reference(x, n):
        return special.polygamma(n, x)

    def test_each_side_of_where_the_series_starts(self):
        for n in (1, 2, 3, 6):
            self.assert_every_digit(np.geomspace(1e-3, 1e4, 200), n=n)

    def test_poles_and_the_ends(self):
        self.assert_every_digit([-3, -1e-10, 1e-10, 1e30], n=1)

    def test_far_left_of_zero(self):
        x = -(2.0**40) - 0.25  # by the reflection formula, where 1 - x is huge
        self.assert_close(paddle.polygamma(to_device(x), 1), 2 * np.pi**2 - 1 / (1 - x))

    def test_an_order_whose_factorial_overflows_float32(self):
        self.assert_every_digit([10, 20, 60], n=40, slack=4)


class Bessel(Unary):
    inputs = [normal(3)]
    # Both series, and the points at which each dtype changes from one to the other.
    POINTS = np.concatenate([np.linspace(-30, 30, 241), [1e-20, 8.999, 19.999, 85]])

    def test_whole_range(self):
        self.assert_every_digit(self.POINTS)

    def test_gradient_over_the_whole_range(self):
        for dtype in ("float32", "float64"):
            x = rounded(self.POINTS, dtype)
            decay = np.exp(-np.abs(x))
            want = special.ivp(self.order, x)
            if self.kernel.endswith("e"):
                want = (want - np.where(x < 0, -1, 1) * special.iv(self.order, x)) * decay
            scale = None if self.kernel.endswith("e") else 0
            self.assert_close(self.gradient_at(x, dtype), want, scale=scale)


class TestI0(Bessel):
    op = paddle.i0
    in_place = paddle.i0_
    order = 0

    def reference(x):
        return np.where(np.isinf(x), np.inf, special.i0(x))

    def test_overflows_only_when_the_result_does(self):
        self.assert_every_digit([91, -92.5, 300])


class TestI1(Bessel):
    op = paddle.i1
    order = 1

    def reference(x):
        return np.where(np.isinf(x), x, special.i1(x))


class TestI0e(Bessel):
    op = paddle.i0e
    reference = special.i0e
    order = 0

    def test_gradient_at_the_cusp(self):
        self.assert_close(self.gradient_at([0.0], "float32"), [-1])

    def test_gradient_far_out(self):
        want = -0.5 / np.sqrt(2 * np.pi) * 1e-12
        self.assert_close(self.gradient_at([1e8, -1e8], "float32"), [want, -want], scale=0)


class TestI1e(Bessel):
    op = paddle.i1e
    reference = special.i1e
    order = 1
