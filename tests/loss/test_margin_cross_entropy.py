import numpy as np
import paddle.nn.functional as F
from scipy import special

from tests.support.device import to_device
from tests.support.inputs import indices, uniform
from tests.support.op_case import OpCase


class TestMarginCrossEntropy(OpCase):
    inputs = [
        uniform(-0.9, 0.9, special=(-1, 1, 1.01, np.nan)),
        indices(lambda s: s[1], negative=False, shape=lambda s: s[:1]),
    ]
    shapes = [(9, 5), (2, 1), (3, 700)]
    options = [
        {"margin1": 1.0, "margin2": 0.5, "margin3": 0.0},
        {"margin1": 1.0, "margin2": 0.0, "margin3": 0.25},
        {"margin1": 1.5, "margin2": 0.25, "margin3": 0.125},
    ]
    test_result_dtypes_are_those_of_the_cpu = None  # its kernel only raises

    def op(x, label, **margins):
        return F.margin_cross_entropy(x, label, **margins, scale=4.0, reduction=None)

    def reference(x, label, margin1, margin2, margin3):
        own = (np.arange(len(x)), label)
        if (margin1, margin2) != (1, 0):
            x[own] = np.cos(margin1 * np.arccos(np.clip(x[own], -1, 1)) + margin2)
        x[own] -= margin3
        return -special.log_softmax(4 * x, 1)[own][:, None]

    def test_the_softmax_outlives_the_backward_pass(self):
        x = to_device([[0.25, 0.5]], grad=True)
        loss, softmax = F.margin_cross_entropy(x, to_device([0]), 1, 0, 0.25, 2, None, True)
        loss.backward()
        self.assert_close(softmax, special.softmax([[0, 1]]))
