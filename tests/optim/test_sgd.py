import itertools

import numpy as np
import paddle

from tests.optim.optimizer_case import RATE, OptimizerCase
from tests.support.device import DeviceCase, to_device
from tests.support.graphs import as_graph


class TestSgd(OptimizerCase):
    optimizer = paddle.optimizer.SGD

    def rule(state, weight, grad, step):
        return weight - RATE * grad


class TestMomentum(OptimizerCase):
    optimizer = paddle.optimizer.Momentum
    options = [
        {"momentum": 0.75},
        {"momentum": 0.75, "use_nesterov": True, "weight_decay": 0.25, "rescale_grad": 0.5},
        {"momentum": 0.5, "weight_decay": 0.25},
    ]

    def rule(
        s, weight, grad, step, momentum, use_nesterov=False, weight_decay=0, rescale_grad=1, **_
    ):
        grad = rescale_grad * grad + weight_decay * weight
        s.velocity = momentum * s.velocity + grad
        return weight - RATE * (grad + momentum * s.velocity if use_nesterov else s.velocity)

    def test_more_tensors_than_one_launch_takes(self):
        options = {"momentum": 0.5, "weight_decay": 0.25, "use_multi_tensor": True}
        self.check("float32", options, shapes=[(i % 7 + 1,) for i in range(70)] + [(9000,), (3,)])


class TestSparseMomentum(DeviceCase):
    def step(self, weight, grad, velocity, index, axis, dtype="float32"):
        """Paddle has only its old entry for this op."""
        value, master = to_device(weight, dtype), to_device(weight, "float32")
        velocity, rate = to_device(velocity, "float32"), to_device([RATE], "float32")
        paddle._legacy_C_ops.sparse_momentum(
            *(value, to_device(grad, dtype), velocity, to_device(index), rate, master),
            *(value, velocity, master, "mu", 0.5, "axis", axis, "rescale_grad", 2.0),
            *("regularization_method", "l2_decay", "regularization_coeff", 0.25),
            *("multi_precision", True),
        )
        return value, velocity, master

    def test_repeated_and_absent_parts_along_each_axis(self):
        weight, velocity = self.rng.integers(-8, 8, (2, 4, 5)) / 4
        for dtype, axis in itertools.product(("float32", "float16", "bfloat16"), (0, 1)):
            index, whole = np.array([3, 0, 3], ("int32", "int64")[axis]), np.zeros_like(weight)
            grad = self.rng.integers(-8, 8, weight.take(index, axis).shape) / 4
            np.add.at(whole, (slice(None),) * axis + (index,), grad)
            moved = 0.5 * velocity + 2 * whole + 0.25 * weight
            got = self.step(weight, grad, velocity, index, axis, dtype)
            self.assert_close(got[0], weight - RATE * moved)
            self.assert_close(got[1], moved)
            self.assert_close(got[2], weight - RATE * moved)

    def test_bad_arguments(self):
        weight = np.ones((4, 5))
        with self.assertRaisesRegex(ValueError, r"grad must have shape \[1, 5\]"):
            self.step(weight, weight, weight, np.array([0]), 0)
        with self.assertRaisesRegex(ValueError, "axis 2"):
            self.step(weight, weight, weight, np.array([0]), 2)
        with self.assertRaisesRegex(IndexError, "index 9"):
            self.step(weight, weight[:1], weight, np.array([9]), 0)[0].numpy()


class TestLars(OptimizerCase):
    options = [{"lars_weight_decay": 0.25, "rescale_grad": 0.5}, {"lars_weight_decay": 0.0}]

    def optimizer(self, learning_rate, parameters, **options):
        kind = paddle.incubate.optimizer.LarsMomentumOptimizer
        return kind(learning_rate, 0.75, 0.5, parameter_list=parameters, epsilon=0.125, **options)

    def rule(s, weight, grad, step, lars_weight_decay, rescale_grad=1):
        grad, rate, norm = rescale_grad * grad, RATE, np.linalg.norm(weight)
        if lars_weight_decay:
            rate *= 0.5 * norm / (np.linalg.norm(grad) + lars_weight_decay * norm + 0.125)
        s.velocity = 0.75 * s.velocity + rate * (grad + lars_weight_decay * weight)
        return weight - s.velocity

    def test_bfloat16_without_master_weights(self):
        with self.assertRaisesRegex(ValueError, "needs a master weight"):
            super().test_bfloat16_without_master_weights()

    def test_master_weights(self):
        """Only a graph can pass them: Paddle's eager optimizer forgets to."""

        def update(weight, velocity, rate, master):
            lists = [weight], [weight], [velocity], [rate], [master]
            paddle._C_ops.lars_momentum_(*lists, 0.5, 1.0, [1.0], 0.0, True, 1.0)
            return master

        states = (to_device(each, "float32") for each in ([0, 0], 2**-10, [3, 4]))
        master = as_graph(update)(to_device([3, 4], "bfloat16"), *states)
        self.assert_close(master, np.array([3, 4]) * (1 - 2**-10))
