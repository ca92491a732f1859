import itertools

import numpy as np
import paddle
from paddle import _C_ops

from tests.optim.optimizer_case import RATE, OptimizerCase, State
from tests.support.device import DeviceCase, to_device

BETAS = {"beta1": 0.75, "beta2": 0.875, "epsilon": 2.0**-10}


def direction(s, grad, step, beta1, beta2, epsilon, amsgrad=False, **_):
    s.first = beta1 * s.first + (1 - beta1) * grad
    s.second = beta2 * s.second + (1 - beta2) * grad**2
    s.used = np.maximum(s.used, s.second) if amsgrad else s.second
    return s.first / (1 - beta1**step) / (np.sqrt(s.used / (1 - beta2**step)) + epsilon)


class TestAdam(OptimizerCase):
    optimizer = paddle.optimizer.Adam
    options = [BETAS, BETAS | {"amsgrad": True}, BETAS | {"weight_decay": 0.25}]

    def rule(state, weight, grad, step, weight_decay=0, **options):
        return weight - RATE * direction(state, grad + weight_decay * weight, step, **options)

    def test_more_tensors_than_one_launch_takes(self):
        shapes = [(i % 7 + 1,) for i in range(70)] + [(9000,), (3,)]
        self.check("float32", BETAS | {"use_multi_tensor": True}, shapes=shapes)


class TestAdamW(OptimizerCase):
    optimizer = paddle.optimizer.AdamW
    options = [
        BETAS | {"weight_decay": 0.25},
        BETAS | {"weight_decay": 0.25, "apply_decay_param_fun": lambda name: False},
        BETAS | {"weight_decay": 0.25, "amsgrad": True, "lr_ratio": lambda parameter: 0.5},
    ]

    def rule(
        state,
        weight,
        grad,
        step,
        weight_decay,
        apply_decay_param_fun=None,
        lr_ratio=None,
        **options,
    ):
        rate = RATE * (lr_ratio(None) if lr_ratio else 1)
        decay = 0 if apply_decay_param_fun else weight_decay
        return weight * (1 - rate * decay) - rate * direction(state, grad, step, **options)


class TestLamb(OptimizerCase):
    optimizer = paddle.optimizer.Lamb
    options = [
        BETAS | {"lamb_weight_decay": 0.25},
        BETAS | {"lamb_weight_decay": 0.0},
        BETAS | {"lamb_weight_decay": 0.0, "always_adapt": True},
    ]

    def rule(state, weight, grad, step, lamb_weight_decay, always_adapt=False, **options):
        change = direction(state, grad, step, **options) + lamb_weight_decay * weight
        if lamb_weight_decay or always_adapt:
            change = change * np.linalg.norm(weight) / np.linalg.norm(change)
        return weight - RATE * change


class TestKernels(DeviceCase):
    """What the optimizer classes do not ask for in eager mode."""

    def run_kernel(self, name, powers_on_host, skip=None, shared_powers=False):
        grad = self.rng.normal(size=5000).astype("float32")
        weight, first, second = (to_device(np.full(5000, v), "float32") for v in (1, 0, 0))
        place = "cpu" if powers_on_host else None
        powers = [paddle.to_tensor([BETAS[beta]], place=place) for beta in ("beta1", "beta2")]
        rate, skip = to_device(RATE, "float32"), None if skip is None else to_device([skip])
        if name == "adamw":
            tensors = (weight, to_device(grad), rate, first, second, None, *powers, None, skip)
            settings = (1.0, 0.25, True, False, 1000, False, shared_powers, False)
            _C_ops.adamw_(*tensors, *BETAS.values(), *settings)
        else:
            lists = ([weight], [to_device(grad)], rate, [first], [second], None)
            settings = (1024, 0.25, True, False, shared_powers, False)
            _C_ops.fused_adam_(
                *lists, powers[:1], powers[1:], None, skip, *BETAS.values(), *settings
            )
        for power in powers:
            self.assertEqual(power.place.is_cpu_place(), powers_on_host and shared_powers)
        stepped = 1 - RATE * (0.25 + direction(State(), grad.astype(float), 1, **BETAS))
        return weight, stepped, [power.item() for power in powers]

    def each(self):
        return itertools.product(("adamw", "fused_adam"), (True, False))

    def test_powers_advance_on_the_device(self):
        for (name, on_host), skip in itertools.product(self.each(), (None, False)):
            weight, stepped, powers = self.run_kernel(name, on_host, skip)
            self.assert_close(weight, stepped)
            self.assertEqual(powers, [0.75**2, 0.875**2])

    def test_lamb_with_every_state_in_bfloat16(self):
        grad = np.array([0.5, -2.0])
        weight, first, second = (to_device(np.full(2, v), "bfloat16") for v in (1, 0, 0))
        powers = [to_device([BETAS[beta]], "bfloat16") for beta in ("beta1", "beta2")]
        tensors = (to_device(grad, "bfloat16"), to_device([RATE], "bfloat16"), first, second)
        _C_ops.lamb_(weight, *tensors, *powers, None, None, 0.0, *BETAS.values(), False, False)
        self.assert_close(weight, 1 - RATE * direction(State(), grad, 1, **BETAS))
        self.assert_close(paddle.concat(powers), [0.75**2, 0.875**2])

    def test_skip_update(self):
        for name, on_host in self.each():
            weight, _, powers = self.run_kernel(name, on_host, skip=True)
            self.assert_close(weight, np.ones(5000))
            self.assertEqual(powers, [0.75, 0.875])

    def test_shared_powers_stay(self):
        for name, on_host in self.each():
            weight, stepped, powers = self.run_kernel(name, on_host, shared_powers=True)
            self.assert_close(weight, stepped)
            self.assertEqual(powers, [0.75, 0.875])
