import numpy as np
import paddle

from tests.support.dtypes import COMPLEXES
from tests.support.inputs import uniform
from tests.support.unary import Unary

# Both sides of every branch cut, and sizes at which a naive formula cancels or overflows.
PARTS = [sign * size for sign in (1, -1) for size in (0.0, 1e-12, 0.5, 2, 1e18)]
PLANE = np.array([complex(re, im) for re in PARTS for im in PARTS])


class Inverse(Unary):
    def test_whole_complex_plane(self):
        self.assert_every_digit(PLANE, COMPLEXES)


class TestSin(Unary):
    op = paddle.sin
    in_place = paddle.Tensor.sin_
    reference = np.sin

    def test_large_arguments(self):
        self.assert_every_digit([1e4, -1e10, 1e30])


class TestCos(Unary):
    op = paddle.cos
    in_place = paddle.Tensor.cos_
    reference = np.cos

    def test_large_arguments(self):
        self.assert_every_digit([1e4, -1e10, 1e30])


class TestTan(Unary):
    op = paddle.tan
    in_place = paddle.Tensor.tan_
    reference = np.tan


class TestSinh(Unary):
    op = paddle.sinh
    in_place = paddle.Tensor.sinh_
    reference = np.sinh


class TestCosh(Unary):
    op = paddle.cosh
    in_place = paddle.Tensor.cosh_
    reference = np.cosh


class TestTanh(Unary):
    op = paddle.tanh
    in_place = paddle.Tensor.tanh_
    reference = np.tanh

    def test_saturates(self):
        self.assert_every_digit([1e-20, -30, 1000, 30 + 1j, -1000 + 1j], COMPLEXES)


class TestAsin(Inverse):
    op = paddle.asin
    in_place = paddle.Tensor.asin_
    reference = np.arcsin
    inputs = [uniform(-0.9, 0.9)]


class TestAcos(Inverse):
    op = paddle.acos
    in_place = paddle.Tensor.acos_
    reference = np.arccos
    inputs = [uniform(-0.9, 0.9)]


class TestAtan(Inverse):
    op = paddle.atan
    in_place = paddle.Tensor.atan_
    reference = np.arctan


class TestAsinh(Inverse):
    op = paddle.asinh
    in_place = paddle.Tensor.asinh_
    reference = np.arcsinh


class TestAcosh(Inverse):
    op = paddle.acosh
    in_place = paddle.Tensor.acosh_
    reference = np.arccosh
    inputs = [uniform(1.1, 5)]


class TestAtanh(Inverse):
    op = paddle.atanh
    in_place = paddle.Tensor.atanh_
    reference = np.arctanh
    inputs = [uniform(-0.9, 0.9)]
