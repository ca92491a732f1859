import numpy as np
import paddle

from tests.optim.optimizer_case import RATE, OptimizerCase, parameter
from tests.support.device import DeviceCase, to_device
from tests.support.dtypes import FLOATS, rounded


class TestAsgd(OptimizerCase):
    optimizer = paddle.optimizer.ASGD
    options = [{"batch_num": 1}, {"batch_num": 3}]
    steps = 5

    def rule(s, weight, grad, step, batch_num):
        s.grads = [*(s.grads or []), grad][-batch_num:]
        return weight - RATE * np.mean(s.grads, axis=0)


class TestModelAverage(DeviceCase):
    def test_the_mean_covers_this_window_and_the_last(self):
        weight = parameter(np.zeros((3, 5)), "float32")
        weight.grad = paddle.zeros_like(weight)
        average = paddle.incubate.ModelAverage(0.5, [weight], 2, 3)
        history = rounded(self.rng.normal(size=(10, 3, 5)), "float32")
        # Windows end after steps 2, 4, 7 and 10.
        for step, first in enumerate([0, 0, 0, 2, 2, 2, 4, 4, 4, 7]):
            weight.set_value(history[step].astype("float32"))
            average.step()
            with average.apply():
                self.assert_close(weight, history[first : step + 1].mean(0))

    def accumulate(self, dtype, steps, shortest):
        sums = [to_device([value], dtype) for value in (2, 4, 8)]
        counts = [to_device([value]) for value in (5, 7, steps)]
        paddle._C_ops.average_accumulates_(to_device([1], dtype), *sums, *counts, 1.0, 99, shortest)
        return [each.item() for each in (*sums, *counts)]

    def test_a_long_sum_is_set_aside(self):
        for dtype in FLOATS:
            self.assertEqual(self.accumulate(dtype, 16383, 1), [0, 7, 8, 6, 7, 16384])

    def test_crossed_limits(self):
        with self.assertRaisesRegex(ValueError, "min_average_window is 100"):
            self.accumulate("float32", 0, 100)
