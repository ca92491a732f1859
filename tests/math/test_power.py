import numpy as np
import paddle

from tests.support.device import to_device
from tests.support.dtypes import COMPLEXES, INDICES, INEXACT
from tests.support.inputs import nonzero, positive
from tests.support.unary import Unary


class TestSquare(Unary):
    op = paddle.square
    in_place = paddle.Tensor.square_
    reference = np.square


class TestSqrt(Unary):
    op = paddle.sqrt
    in_place = paddle.Tensor.sqrt_
    reference = np.sqrt
    inputs = [positive()]

    def test_branch_cut_and_extremes(self):
        self.assert_every_digit(
            [0, complex(-4, 0.0), complex(-4, -0.0), -1 + 1e-20j, 3e38 + 3e38j], COMPLEXES
        )


class TestRsqrt(Unary):
    op = paddle.rsqrt
    in_place = paddle.Tensor.rsqrt_
    inputs = [positive()]

    def reference(x):
        return 1 / np.sqrt(x)


class TestReciprocal(Unary):
    op = paddle.reciprocal
    in_place = paddle.Tensor.reciprocal_
    reference = np.reciprocal
    inputs = [nonzero()]


class TestPow(Unary):
    op = paddle.pow
    in_place = paddle.Tensor.pow_
    inputs = [positive()]
    dtypes = INEXACT
    options = [{"y": y} for y in (0, 1, 2, 3, 5, -1, -2, 0.5, -0.5, 1.7)]

    def reference(x, y):
        return np.float_power(x, y)

    def test_negative_base(self):
        for y in (3, 4, -3, 1.5):
            self.assert_every_digit([-2, -0.5], y=y)

    def test_complex_zero(self):
        for y in (0, 2, 1.5):
            self.assert_every_digit([0], COMPLEXES, y=y)

    def test_gradient_of_a_constant(self):
        self.assert_close(self.gradient_at([0, 2], y=0), [0, 0])


class TestPowOfIntegers(Unary):
    op = paddle.pow
    in_place = paddle.Tensor.pow_
    kernel = "pow"
    dtypes = INDICES
    options = [{"y": y} for y in (0, 1, 2, 3, 19)]

    def reference(x, y):
        return x**y

    def test_negative_exponent_truncates(self):
        self.assert_close(paddle.pow(to_device([1, -1, 2, -5]), -3), [1, -1, 0, 0])
