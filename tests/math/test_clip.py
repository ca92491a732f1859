import numpy as np
import paddle

from tests.support.device import to_device
from tests.support.dtypes import FLOATS
from tests.support.inputs import normal
from tests.support.unary import Unary


class TestClip(Unary):
    op = paddle.clip
    in_place = paddle.Tensor.clip_
    inputs = [normal(2)]
    options = [{"min": -1, "max": 2}, {"min": 1, "max": 1}]

    def reference(x, min, max):
        return np.clip(x, min, max)

    def test_one_bound(self):
        for dtype in (*FLOATS, "int32", "int64"):
            x = to_device([-3, 5], dtype)
            self.assert_close(x.clip(min=0), [0, 5])
            self.assert_close(x.clip(max=0), [-3, 0])

    def test_integer_bounds_keep_every_digit(self):
        self.assert_close(to_device([0, 2**62]).clip(2**60 + 1, 2**61 + 1), [2**60 + 1, 2**61 + 1])
        self.assert_close(to_device([-3, 5], "int32").clip(-(2**40), 2**40), [-3, 5])

    def test_gradient_passes_at_the_bounds(self):
        self.assert_close(self.gradient_at([-1, 0, 1, 2, np.nan], min=0, max=1), [0, 1, 1, 0, 0])

    def test_crossed_bounds(self):
        with self.assertRaisesRegex(ValueError, "min is 2 and max is 1"):
            to_device([1.0]).clip(2, 1)
