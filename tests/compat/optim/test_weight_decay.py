import numpy as np
import paddle
from paddle.regularizer import L1Decay, L2Decay

from tests.optim.optimizer_case import parameter
from tests.support import layouts
from tests.support.device import DeviceCase, counting_calls, on_cpu
from tests.support.dtypes import rounded


class TestWeightDecay(DeviceCase):
    def step(self, dtypes, own=None):
        """One step of SGD with rate 1. The first parameter may have a regularizer of its own."""
        self.values = [rounded(self.rng.normal(size=(2, 3, 70)), dtype) for dtype in dtypes]
        weights = []
        for (weight, grad), dtype in zip(self.values, dtypes, strict=True):
            weights.append(parameter(weight, dtype))
            weights[-1].grad = layouts.place(grad, dtype, layouts.transposed)
        weights[0].regularizer = own
        with counting_calls() as self.calls:
            paddle.optimizer.SGD(1.0, weights, weight_decay=0.25).step()
        return weights

    def test_each_has_its_coefficient_and_keeps_its_gradient(self):
        weights = self.step(["float32", "bfloat16", "float16", "float32"] * 25, L2Decay(0.5))
        self.assertEqual(self.calls["scale"] + self.calls["add_n"], 0)
        for i, (tensor, (weight, grad)) in enumerate(zip(weights, self.values, strict=True)):
            self.assert_close(tensor, weight - grad - (0.25 if i else 0.5) * weight)
            self.assert_close(tensor.grad, grad, slack=0)

    def test_other_cases_show_that_paddle_still_takes_a_call_for_each(self):
        for dtype, own, pull in (
            ("float64", None, np.positive),
            ("float32", L1Decay(0.25), np.sign),
        ):
            first, _ = self.step([dtype, "float32"], own)
            self.assertEqual(self.calls["add_n"], 2)
            weight, grad = self.values[0]
            self.assert_close(first, weight - grad - 0.25 * pull(weight))

    def test_cpu_tensors(self):
        with on_cpu():
            (tensor,) = self.step(["float32"])
        weight, grad = self.values[0]
        self.assertTrue(tensor.place.is_cpu_place())
        np.testing.assert_allclose(tensor.numpy(), 0.75 * weight - grad, atol=1e-6)
