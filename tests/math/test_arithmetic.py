import numpy as np
import paddle

from tests.math.binary import Binary
from tests.support.device import to_device
from tests.support.dtypes import HALVES, INEXACT
from tests.support.inputs import nonzero, normal
from tests.support.op_case import OpCase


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

    def test_half_onto_float32(self):
        for dtype in HALVES:
            got = paddle._C_ops.add_(to_device([4096.5, 1], "float32"), to_device([1, 2], dtype))
            self.assert_close(got, [4097.5, 3], slack=0)


class TestGradAdd(Binary):
    op = paddle._legacy_C_ops.grad_add
    reference = np.add
    inputs = [normal(grad=False)] * 2


class TestAddN(OpCase):
    inputs = [normal(grad=False)] * 4
    options = [{"count": count} for count in (1, 2, 3, 4)]

    def op(*terms, count):
        return paddle.add_n(list(terms[:count]))

    def reference(*terms, count):
        return sum(terms[:count])

    def test_partial_sums_beyond_float16(self):
        terms = [to_device([value], "float16") for value in (60000, 60000, 1, -60000, -60000)]
        self.assert_close(paddle.add_n(terms), [1], slack=0)


class TestSubtract(Binary):
    op = paddle.subtract
    in_place = paddle.Tensor.subtract_
    reference = np.subtract


class TestMultiply(Binary):
    op = paddle.multiply
    in_place = paddle.Tensor.multiply_
    reference = np.multiply

    def test_gradient_terms_beyond_float16(self):
        x, y = to_device([1], "float16", grad=True), to_device([300, -300, 1], "float16")
        (x * y).backward(to_device([300, 300, 2], "float16"))
        self.assert_close(x.grad, [2], slack=0)


class TestDivide(Binary):
    op = paddle.divide
    in_place = paddle.Tensor.divide_
    reference = np.true_divide
    inputs = [nonzero()] * 2

    def test_gradient_terms_beyond_float16(self):
        self.assert_gradients([512, -512, 1], [1 / 16], [16, 16, 16], [-256], "float16")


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


class TestIncrement(OpCase):
    inputs = [normal(grad=False)]
    shapes = [(1,), (), (1, 1)]

    def op(x):
        return paddle.increment(x.clone(), 3)

    def in_place(x):
        paddle.increment(x, 3)

    def reference(x):
        return x + x.dtype.type(3)
