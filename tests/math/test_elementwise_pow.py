import numpy as np
import paddle

from tests.math.binary import Binary
from tests.support.device import DeviceCase, to_device
from tests.support.dtypes import COMPLEXES, INDICES, INEXACT
from tests.support.inputs import normal, positive


class TestElementwisePow(Binary):
    op = paddle.pow
    reference = np.power
    inputs = [positive(), normal()]
    dtypes = INEXACT

    def test_negative_base(self):
        got = paddle.pow(to_device([-2.0]), to_device([3, -2, 0.5]))
        self.assert_close(got, [-8, 0.25, np.nan])

    def test_complex_zero(self):
        for dtype in COMPLEXES:
            self.assert_close(to_device([0], dtype) ** to_device([0, 2, 1.5], dtype), [1, 0, 0])

    def test_gradients_where_the_power_is_constant(self):
        self.assert_gradients([0, 0, 0, 2], [0, 1, 2, 0], [0, 1, 0, 0], [0, 0, 0, np.log(2)])


class TestElementwisePowOfIntegers(DeviceCase):
    def test_signs(self):
        for dtype in INDICES:
            x, y = to_device([-3, 0, 2, -1, 1], dtype), to_device([3, 0, -1, -3, -9], dtype)
            self.assert_close(x**y, [-27, 1, 0, -1, 1])

    def test_int64_keeps_every_digit(self):
        self.assert_close(to_device([3]) ** to_device([39]), [3**39])

    def test_whole_numbers_are_exact(self):
        bases, exponents = np.arange(-9, 10)[:, None], np.arange(8)
        for dtype in ("float32", "float64"):
            got = paddle.pow(to_device(bases, dtype), to_device(exponents, dtype))
            self.assert_close(got, bases**exponents, slack=0)
