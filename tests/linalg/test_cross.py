import numpy as np
import paddle

from tests.support.inputs import normal
from tests.support.op_case import OpCase


class TestCross(OpCase):
    op = paddle.cross
    inputs = [normal()] * 2
    shapes = [(3, 5, 3), (3,), (3, 0, 3), (3, 700, 3)]
    options = [{}, {"axis": -1}]

    def reference(x, y, axis=0):
        return np.cross(x, y, axis=axis)

    def test_default_axis_is_the_first_of_size_3(self):
        arrays = self.draw((2, 3, 3), "float32")
        x, y = (paddle.to_tensor(values, dtype) for values, dtype in arrays)
        self.assert_close(paddle.cross(x, y), self.expected(arrays, {"axis": 1})[0])

    def test_no_axis_of_size_3(self):
        with self.assertRaisesRegex(ValueError, "size 3"):
            paddle.cross(paddle.ones([2, 4]), paddle.ones([2, 4]))
