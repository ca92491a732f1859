import numpy as np
import paddle
import paddle.nn.functional as F

from tests.support.device import counting_calls, to_device
from tests.support.inputs import uniform
from tests.support.op_case import OpCase

REDUCTIONS = ("none", "sum", "mean", "batchmean")


class TestKldivLoss(OpCase):
    op = F.kl_div
    inputs = [uniform(-5, -1), uniform(-0.2, 1, grad=False)]
    options = [
        {"reduction": reduction, "log_target": log_target}
        for reduction in REDUCTIONS
        for log_target in (False, True)
    ]

    def reference(x, label, reduction, log_target):
        if log_target:
            terms = np.exp(label) * (label - x)
        else:
            terms = np.where(label <= 0, 0, label * (np.log(label) - x))
        if reduction == "none":
            return terms
        divisors = {"sum": 1, "mean": x.size, "batchmean": x.shape[0] if x.ndim else 1}
        return terms.sum() / np.float64(divisors[reduction])

    def test_a_masked_class_adds_nothing(self):
        x = to_device([-np.inf, np.nan, -1], grad=True)
        loss = F.kl_div(x, to_device([0.0, 0.0, 1.0]), "none")
        loss.backward()
        self.assert_close(loss, [0, 0, 1])
        self.assert_close(x.grad, [0, 0, -1])

    def test_unequal_shapes(self):
        with self.assertRaises(ValueError):
            F.kl_div(to_device(np.ones((2, 3))), to_device(np.ones((1, 3))))

    def test_the_kernel_reduces(self):
        x = to_device(np.ones((2, 3)))
        with counting_calls() as calls:
            F.kl_div(x, x, "batchmean")
        self.assertEqual(calls, {"kldiv_loss": 1})

    def test_the_kernel_gives_nan_for_no_terms(self):
        empty = to_device(np.ones((3, 0)))
        self.assert_close(paddle._C_ops.kldiv_loss(empty, empty, "sum", False), np.nan)
