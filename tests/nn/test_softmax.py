import itertools

import numpy as np
import paddle.nn.functional as F

from tests.support import layouts
from tests.support.device import to_device
from tests.support.inputs import normal
from tests.support.op_case import OpCase


def log_softmax(x, axis):
    axis = axis if x.ndim else None
    shifted = x - x.max(axis, keepdims=True, initial=-np.inf)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


class AlongAnAxis(OpCase):
    inputs = [normal(2)]
    options = [{"axis": -1}, {"axis": 0}]

    def test_rows_around_each_size_of_group(self):
        lengths = (31, 32, 33, 255, 257, 1024, 1025, 16384, 16385, 40001)
        for length, layout in itertools.product(lengths, (layouts.dense, layouts.offset)):
            for dtype in ("float32", "bfloat16"):
                self.check(self.draw((3, length), dtype), {"axis": -1}, layout)

    def test_gradient_of_rows_too_long_for_registers(self):
        self.check_gradients(self.draw((2, 9001), "float64"), {"axis": -1})


class TestSoftmax(AlongAnAxis):
    op = F.softmax

    def reference(x, axis):
        return np.exp(log_softmax(x, axis))


class TestLogSoftmax(AlongAnAxis):
    op = F.log_softmax
    reference = log_softmax

    def test_far_below_the_peak(self):
        """Paddle's CPU kernel stops at -64."""
        self.assert_close(F.log_softmax(to_device([0, -200], "float32")), [0, -200])
