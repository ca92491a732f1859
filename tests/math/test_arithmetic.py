import numpy as np
import paddle

from tests.support.device import to_device
from tests.support.dtypes import INEXACT
from tests.support.inputs import nonzero, normal
from tests.support.op_case import OpCase


class Binary(OpCase):
    inputs = [normal()] * 2
    broadcasts = True


class TestAdd(Binary):
    op = paddle.add
    in_place = paddle.Tensor.add_
    reference = np.add

    def test_overlapping_slices_in_place(self):
        values = self.rng.normal(size=5000)
        x = to_device(values)
        x[1:].add_(x[:-1])
        self.assert_close(x[1:], values[1:] + values[:-1])

    def test_nine_dimensions_that_do_not_merge(self):
        x, y = (self.rng.normal(size=[2 if i % 2 == k else 1 for i in range(9)]) for k in (0, 1))
        self.assert_close(to_device(x) + to_device(y), x + y)


class TestSubtract(Binary):
    op = paddle.subtract
    in_place = paddle.Tensor.subtract_
    reference = np.subtract


class TestMultiply(Binary):
    op = paddle.multiply
    in_place = paddle.Tensor.multiply_
    reference = np.multiply


class TestDivide(Binary):
    op = paddle.divide
    in_place = paddle.Tensor.divide_
    reference = np.true_divide
    inputs = [nonzero()] * 2


class TestScale(OpCase):
    op = paddle.scale
    in_place = paddle.Tensor.scale_
    inputs = [normal()]
    options = [{"scale": 3, "bias": 2, "bias_after_scale": after} for after in (True, False)]

    def reference(x, scale, bias, bias_after_scale):
        scale, bias = x.dtype.type(scale), x.dtype.type(bias)
        return x * scale + bias if bias_after_scale else (x + bias) * scale

    def test_int64_keeps_every_digit(self):
        self.assert_close(paddle.scale(to_device([2**60 + 1]), 3, 1), [3 * 2**60 + 4])


class TestDivScale(OpCase):
    inputs = [normal()]
    dtypes = INEXACT

    def op(x):
        return x / 3

    reference = op
