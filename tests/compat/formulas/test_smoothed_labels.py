import functools
import itertools

import numpy as np
import paddle.nn.functional as F
from scipy.special import log_softmax

from tests.support.device import to_device

from .formula_case import FormulaCase

LABELS = np.array([[0, 2, 3], [1, 2, 0]])


class TestSmoothedLabels(FormulaCase):
    def test_ignored_labels_along_the_second_axis(self):
        x, weights = self.rng.normal(size=(2, 4, 3)), self.rng.random(4)
        smooth = 0.75 * np.eye(4)[LABELS].swapaxes(1, 2) + 0.25 / 4
        for ignored, weight in itertools.product((2, -100), (None, weights)):
            shares = (LABELS != 2) * (
                1 if weight is None else np.einsum("ncl,c->nl", smooth, weight)
            )
            losses = -(smooth * log_softmax(x, 1)).sum(1) * shares
            count = LABELS.size if weight is None and ignored < 0 else shares.sum()
            labels = to_device(np.where(LABELS == 2, ignored, LABELS))
            loss = functools.partial(
                F.cross_entropy,
                weight=None if weight is None else to_device(weight, "float32"),
                ignore_index=ignored,
                axis=1,
                label_smoothing=0.25,
            )
            gradient = (np.exp(log_softmax(x, 1)) - smooth) * shares[:, None] / count
            self.check(
                loss, [x, labels], losses.sum() / count, [gradient], graph=weight is None, scale=1
            )
            each = loss(to_device(x, "float32"), labels, reduction="none")
            self.assert_close(each, losses[:, None])

    def test_soft_labels_with_weights_along_the_second_axis(self):
        x, y, weight = self.rng.normal(size=(2, 3, 3)), self.rng.random((2, 3, 3)), np.arange(1, 4)
        shares = np.einsum("ncl,c->nl", y, weight)
        want = (-(y * log_softmax(x, 1)).sum(1) * shares).sum() / shares.sum()
        self.check(
            lambda *args: F.cross_entropy(*args, soft_label=True, axis=1), [x, y, weight], want
        )
