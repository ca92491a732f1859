import numpy as np
import paddle

from tests.math.binary import Binary
from tests.support.device import to_device
from tests.support.dtypes import COMPLEXES
from tests.support.inputs import nonzero
from tests.support.unary import Unary


class TestComplex(Binary):
    op = paddle.complex

    def reference(real, imag):
        result = np.empty(np.broadcast_shapes(real.shape, imag.shape), complex)
        result.real, result.imag = real, imag
        return result

    def test_polar(self):
        self.assert_close(paddle.polar(to_device([2.0]), to_device([0.5])), [2 * np.exp(0.5j)])


class TestConj(Unary):
    op = paddle.conj
    reference = np.conj


class TestAngle(Unary):
    op = paddle.angle
    inputs = [nonzero()]

    def reference(x):
        return np.angle(np.where(x == 0, 0, x))

    def test_branch_cut(self):
        self.assert_every_digit([complex(-2, 0.0), complex(-2, -0.0)], COMPLEXES)

    def test_gradient_at_zero_and_the_ends(self):
        got = self.gradient_at([0, 1e30j, 1e-30], "complex64")
        self.assert_close(got, [0, -1e-30, 1e30j], scale=0)


class TestAtan2(Binary):
    op = paddle.atan2
    inputs = [nonzero()] * 2

    def reference(y, x):
        return np.arctan2(y.astype(float), x.astype(float))

    def test_gradient_where_the_squares_overflow_or_vanish(self):
        self.assert_gradients([1e30, 1e-30], [1e30, -1e-30], [5e-31, -5e29], [-5e-31, -5e29])
