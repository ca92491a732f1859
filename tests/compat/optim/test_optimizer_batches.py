import functools
import inspect
from unittest import mock

import numpy as np
import paddle
from paddle.optimizer import SGD, Adam, AdamW, Momentum, Optimizer

from tests.optim.optimizer_case import parameter
from tests.support.device import DeviceCase, counting_calls, on_cpu, to_device

KERNELS = {SGD: "sgd", Momentum: "momentum", Adam: "adam", AdamW: "adamw"}
DTYPES = ("float32", "bfloat16", "float64", "float16", "float32", "float32")


def unfixed():
    original = inspect.unwrap(Optimizer._create_optimization_pass)
    return mock.patch.object(Optimizer, "_create_optimization_pass", original)


def train(kind, grouped=False, restart=False, **options):
    """Returns the parameters and the optimizer's state, as arrays by name."""
    rng = np.random.default_rng(0)
    with paddle.utils.unique_name.guard():
        weights = [
            parameter(rng.normal(size=(i + 1, 3)), dtype, name=f"w{i}")
            for i, dtype in enumerate(DTYPES)
        ]
    weights[4].optimize_attr["learning_rate"] = 0.3
    if kind is Momentum:
        weights[0].regularizer = paddle.regularizer.L2Decay(0.2)
        weights[4].regularizer = paddle.regularizer.L1Decay(0.2)
    groups = [{"params": weights[:3], "beta1": 0.5, "momentum": 0.5}, {"params": weights[3:]}]

    optimizer = None
    for step in range(3):
        with paddle.utils.unique_name.guard():
            if step == 0 or restart:
                previous, rate = optimizer, paddle.optimizer.lr.ExponentialDecay(0.1, 0.7)
                listed = [dict(group) for group in groups] if grouped else weights
                optimizer = kind(rate, parameters=listed, multi_precision=True, **options)
                if previous:
                    optimizer.set_state_dict(previous.state_dict())
            # The last parameter has no gradient at first.
            for weight, dtype in zip(weights[: None if step else -1], DTYPES, strict=False):
                weight.grad = to_device(rng.normal(size=weight.shape), dtype)
            if restart and step == 0:
                weights[-1].grad = paddle.zeros_like(weights[-1])
            optimizer.step()
            rate.step()
    state = optimizer.state_dict()
    del state["LR_Scheduler"]
    state |= {f"master of {name}": value for name, value in state.pop("master_weights").items()}
    return {name: each.numpy() for name, each in (state | dict(enumerate(weights))).items()}


class TestOptimizerBatches(DeviceCase):
    def check(self, kind, **options):
        with counting_calls() as calls:
            together = train(kind, **options)
        self.assertEqual(calls[KERNELS[kind]], 0)
        with unfixed(), counting_calls() as calls:
            apart = train(kind, **options)
        self.assertGreaterEqual(calls[KERNELS[kind]], 17, "Paddle no longer needs the fix")
        self.assertEqual(list(together), list(apart))
        for name, values in apart.items():
            np.testing.assert_array_equal(together[name], values, str(name), strict=True)

    def test_results_and_states_are_those_of_single_updates(self):
        for kind in KERNELS:
            self.check(kind, weight_decay=0.1)
            self.check(kind, grouped=True, name="named")

    def test_after_loading_a_checkpoint(self):
        for kind in KERNELS:
            self.check(kind, restart=True)

    def test_options(self):
        self.check(Momentum, use_nesterov=True, rescale_grad=0.3)
        self.check(
            AdamW,
            amsgrad=True,
            apply_decay_param_fun=lambda name: name != "w1",
            lr_ratio=lambda weight: 0.9 ** weight.shape[0],
        )

    def step_once(self, kind, repeats=1):
        weight = paddle.base.framework.EagerParamBase.from_tensor(paddle.zeros([2]))
        weight.grad = paddle.ones([2])
        kind(0.5, parameters=[weight] * repeats).step()
        return weight

    def test_a_parameter_that_is_listed_twice_is_updated_twice(self):
        self.assert_close(self.step_once(SGD, repeats=2), [-1, -1])

    def test_a_subclass_keeps_its_own_update(self):
        class Twice(SGD):
            def _append_optimize_op(self, block, pair):
                update = functools.partial(super()._append_optimize_op, block, pair)
                update(), update()

        self.assert_close(self.step_once(Twice), [-1, -1])

    def test_cpu_tensors(self):
        with on_cpu():
            weight = self.step_once(Momentum)
        self.assertTrue(weight.place.is_cpu_place())
        self.assertEqual(weight.tolist(), [-0.5, -0.5])
