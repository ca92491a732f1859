import functools
import inspect
import warnings
from unittest import mock

import numpy as np
import paddle
from paddle.optimizer import SGD, AdamW, Momentum, Optimizer, RMSProp

from tests.optim.optimizer_case import parameter
from tests.support.device import DeviceCase, counting_calls, never_waiting, on_cpu, to_device

NAMES = "SGD Momentum Adam AdamW Adagrad Adadelta RMSProp Adamax NAdam RAdam"
KERNELS = {getattr(paddle.optimizer, name): name.lower() for name in NAMES.split()}
DTYPES = ("float32", "bfloat16", "float64", "float16", "float32", "float32")


def unfixed():
    original = inspect.unwrap(Optimizer._create_optimization_pass)
    return mock.patch.object(Optimizer, "_create_optimization_pass", original)


def train(kind, grouped=False, restart=False, masters=True, **options):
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
    unusual = {"beta1": 0.3, "momentum": 0.5, "epsilon": 0.1, "rho": 0.7}
    groups = [{"params": weights[:3], **unusual}, {"params": weights[3:]}]

    optimizer = None
    for step in range(3):
        with paddle.utils.unique_name.guard():
            if step == 0 or (restart and step == 1):
                previous, rate = optimizer, paddle.optimizer.lr.ExponentialDecay(0.1, 0.7)
                listed = [dict(group) for group in groups] if grouped else weights
                optimizer = kind(rate, parameters=listed, **options)
                optimizer._multi_precision = masters  # as paddle.amp.decorate does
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
    state |= {f"master of {name}": each for name, each in state.pop("master_weights", {}).items()}
    return {name: each.numpy() for name, each in (state | dict(enumerate(weights))).items()}


class TestOptimizerBatches(DeviceCase):
    def check(self, kind, **options):
        with counting_calls() as calls:
            together = train(kind, **options)
        first_steps = len(DTYPES) * (2 if options.get("restart") else 1)
        self.assertLessEqual(calls[KERNELS[kind]], first_steps)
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

    def test_half_parameters_without_master_weights(self):
        for kind in KERNELS:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                self.check(kind, masters=False)

    def test_options(self):
        self.check(RMSProp, centered=True, momentum=0.3)
        self.check(Momentum, use_nesterov=True, rescale_grad=0.3)
        self.check(
            AdamW,
            amsgrad=True,
            apply_decay_param_fun=lambda name: name != "w1",
            lr_ratio=lambda weight: 0.9 ** weight.shape[0],
        )

    def step_twice(self, kind, repeats=1):
        weight = paddle.base.framework.EagerParamBase.from_tensor(paddle.zeros([2]))
        weight.grad = paddle.ones([2])
        optimizer = kind(0.5, parameters=[weight] * repeats)
        optimizer.step()
        optimizer.step()
        return weight

    def test_a_parameter_that_is_listed_twice_is_updated_twice(self):
        self.assert_close(self.step_twice(SGD, repeats=2), [-2, -2])

    def test_a_subclass_keeps_its_own_update(self):
        class Twice(SGD):
            def _append_optimize_op(self, block, pair):
                update = functools.partial(super()._append_optimize_op, block, pair)
                update(), update()

        self.assert_close(self.step_twice(Twice), [-2, -2])

    def test_changes_between_steps_are_obeyed(self):
        weights = [parameter([0.0], "float32") for _ in range(3)]
        for weight in weights:
            weight.grad = paddle.ones([1])
        optimizer = SGD(1.0, weights)
        optimizer.step()
        optimizer.set_lr(2.0)
        weights[0].optimize_attr["learning_rate"] = 0.25
        optimizer.step()
        weights[1].stop_gradient = True
        optimizer.apply_gradients([(weight, paddle.ones([1])) for weight in weights])
        self.assert_close(paddle.concat(weights), [-2, -3, -5])

    def test_a_later_step_never_waits(self):
        for kind in KERNELS:
            weight = parameter([1.0], "float32")
            weight.grad = paddle.ones([1])
            rate, clip = paddle.optimizer.lr.StepDecay(1.0, 1), paddle.nn.ClipGradByGlobalNorm(1)
            optimizer = kind(rate, parameters=[weight], weight_decay=0.1, grad_clip=clip)
            optimizer.step()
            with never_waiting():
                optimizer.step()
                optimizer.clear_grad()

    def test_cpu_tensors(self):
        with on_cpu():
            weight = self.step_twice(SGD)
        self.assertTrue(weight.place.is_cpu_place())
        self.assertEqual(weight.tolist(), [-1, -1])
