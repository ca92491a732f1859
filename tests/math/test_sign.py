import numpy as np
import paddle

from tests.math.binary import Binary
from tests.support.device import to_device
from tests.support.dtypes import COMPLEXES
from tests.support.inputs import normal
from tests.support.unary import Unary


class TestAbs(Unary):
    op = paddle.abs
    in_place = paddle.abs_
    reference = np.abs

    def test_complex_extremes(self):
        self.assert_every_digit([3e37 + 4e37j, 3e-30 - 4e-30j, 0], COMPLEXES)

    def test_complex_becomes_real_in_place(self):
        self.assert_close(to_device([3 + 4j, -5 + 12j]).abs_(), [5, 13])

    def test_gradient_at_zero(self):
        for dtype in ("float32", "complex64"):
            self.assert_close(self.gradient_at([0, -2], dtype), [0, -1])

    def test_an_infinite_gradient_stops_at_zero(self):
        x = to_device([0.0, -4.0], grad=True)
        x.abs().sqrt().backward()
        self.assert_close(x.grad, [0, -0.25])


class TestSign(Unary):
    op = paddle.sign
    inputs = [normal(grad=False)]

    def reference(x):
        return x / np.abs(x) if np.iscomplexobj(x) else np.sign(x)

    def test_complex_zero(self):
        self.assert_close(paddle.sign(to_device([0j])), [0])


class TestCopysign(Binary):
    op = paddle.copysign
    in_place = paddle.copysign_

    def reference(x, y):
        if x.dtype.kind == "i":
            return np.where(y < 0, -np.abs(x), np.abs(x))
        return np.copysign(x, y) if x.dtype.kind == "f" else x + np.zeros_like(y)

    def test_the_sign_of_zero(self):
        got = paddle.copysign(to_device([0.0, -0.0, 2]), to_device([-1, 1, -0.0]))
        self.assertEqual(np.signbit(got.numpy()).tolist(), [True, False, True])

    def test_gradient_at_zero_and_infinity(self):
        self.assert_gradients([0, np.inf, -2], [-1], [0, -1, 1], [0])


class TestHeaviside(Binary):
    op = paddle.heaviside

    def reference(x, y):
        return np.where(x == 0, y, (x > 0).astype(y.dtype))

    def test_gradient_at_zero(self):
        for dtype in ("float32", "int64"):
            self.assert_gradients([0, 1, -1, 0], [5], [0, 0, 0, 0], [2], dtype)
