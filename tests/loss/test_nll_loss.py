import numpy as np
import paddle.nn.functional as F

from tests.support.device import DeviceCase, to_device
from tests.support.dtypes import FLOATS
from tests.support.inputs import indices, normal, positive
from tests.support.op_case import OpCase

IGNORED = 2


class TestNllLoss(OpCase):
    shapes = [(5, 7), (1, 1), (3, 5, 7), (2, 4, 3, 5), (4, 16), (261, 9)]
    inputs = [
        normal(),
        indices(lambda shape: shape[1], negative=False, shape=lambda shape: (shape[0], *shape[2:])),
        positive(shape=lambda shape: shape[1:2], grad=False, special=()),
    ]
    options = [{"reduction": name, "ignore_index": IGNORED} for name in ("mean", "sum", "none")]
    op = F.nll_loss
    test_result_dtypes_are_those_of_the_cpu = None

    def reference(x, label, weight, reduction, ignore_index):
        weights = np.where(label == ignore_index, 0, weight[label])
        terms = np.where(weights == 0, 0, -weights * np.take_along_axis(x, label[:, None], 1)[:, 0])
        mean = terms.sum() / (weights.sum() or 1)
        return {"none": terms, "sum": terms.sum(), "mean": mean}[reduction]


class TestMeans(DeviceCase):
    def test_more_labels_than_float16_counts(self):
        x = to_device(np.full((70000, 2), -2), "float16", grad=True)
        loss = F.nll_loss(x, to_device(np.zeros(70000, "int64")))
        self.assert_close(loss, 2)
        (loss * 1024).backward()
        self.assert_close(x.grad[0], [-1024 / 70000, 0])

    def test_every_label_ignored(self):
        for dtype in FLOATS:
            x = to_device(np.ones((2, 3)), dtype, grad=True)
            loss = F.nll_loss(x, to_device([-100, -100]))
            loss.backward()
            self.assert_close(loss, 0)
            self.assert_close(x.grad, np.zeros((2, 3)))
