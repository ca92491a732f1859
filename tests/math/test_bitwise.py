import numpy as np
import paddle

from tests.support.inputs import Input, normal, uniform
from tests.support.op_case import OpCase

OFTEN_ZERO = Input(
    lambda rng, shape, _: rng.choice([0, 0, -0.25, 3], shape), grad=False, integer_range=(-1, 2)
)


class Bitwise(OpCase):
    inputs = [normal(grad=False)] * 2
    broadcasts = True


class Logical(OpCase):
    inputs = [OFTEN_ZERO] * 2
    broadcasts = True


class TestBitwiseAnd(Bitwise):
    op = paddle.bitwise_and
    in_place = paddle.Tensor.bitwise_and_
    reference = np.bitwise_and


class TestLogicalAnd(Logical):
    op = paddle.logical_and
    in_place = paddle.Tensor.logical_and_
    reference = np.logical_and


class TestBitwiseOr(Bitwise):
    op = paddle.bitwise_or
    in_place = paddle.Tensor.bitwise_or_
    reference = np.bitwise_or


class TestLogicalOr(Logical):
    op = paddle.logical_or
    in_place = paddle.Tensor.logical_or_
    reference = np.logical_or


class TestBitwiseXor(Bitwise):
    op = paddle.bitwise_xor
    in_place = paddle.Tensor.bitwise_xor_
    reference = np.bitwise_xor


class TestLogicalXor(Logical):
    op = paddle.logical_xor
    in_place = paddle.Tensor.logical_xor_
    reference = np.logical_xor


class TestBitwiseNot(OpCase):
    op = paddle.bitwise_not
    in_place = paddle.Tensor.bitwise_not_
    reference = np.invert
    inputs = [normal(grad=False)]


class TestLogicalNot(OpCase):
    op = paddle.logical_not
    in_place = paddle.Tensor.logical_not_
    reference = np.logical_not
    inputs = [OFTEN_ZERO]


class Shift(Bitwise):
    inputs = [uniform(-128, 127, grad=False), uniform(-2, 66, grad=False)]
    options = [{"is_arithmetic": True}, {"is_arithmetic": False}]


class TestBitwiseLeftShift(Shift):
    op = paddle.bitwise_left_shift
    in_place = paddle.Tensor.bitwise_left_shift_

    def reference(x, count, is_arithmetic):
        return x << count


class TestBitwiseRightShift(Shift):
    op = paddle.bitwise_right_shift
    in_place = paddle.Tensor.bitwise_right_shift_

    def reference(x, count, is_arithmetic):
        dtype = x.dtype if is_arithmetic else f"u{x.itemsize}"
        return (x.astype(dtype) >> count.astype(dtype)).astype(x.dtype)
