import numpy as np
import paddle

from tests.support.device import to_device
from tests.support.inputs import mask, normal
from tests.support.op_case import OpCase


class TestWhere(OpCase):
    inputs = [*[normal()] * 2, mask()]
    broadcasts = True

    def op(x, y, condition):
        return paddle.where(condition, x, y)

    def in_place(x, y, condition):
        return paddle.where_(condition, x, y)

    def reference(x, y, condition):
        return np.where(condition, x, y)

    def test_a_nan_gradient_stays_out_of_the_other_branch(self):
        x, y = to_device([1.0, 2.0], grad=True), to_device([3.0, 4.0], grad=True)
        paddle.where(to_device([True, False]), x, y).backward(to_device([np.nan, np.inf]))
        self.assert_close(x.grad, [np.nan, 0])
        self.assert_close(y.grad, [0, np.inf])


class TestMaskedFill(OpCase):
    op = paddle.masked_fill
    in_place = paddle.Tensor.masked_fill_
    inputs = [normal(), mask(), normal(shape=lambda shape: ())]
    broadcasts = True

    def reference(x, mask, value):
        return np.where(mask, value, x)

    def test_value_of_another_dtype_and_shape(self):
        x, value = (
            to_device(np.ones((2, 2)), "float32", grad=True),
            to_device([5.0, 6.0], grad=True),
        )
        out = paddle.masked_fill(x, to_device([False, True]), value)
        out.backward()
        self.assert_close(out, [[1, 6], [1, 6]])
        self.assert_close(value.grad, [0, 2])
