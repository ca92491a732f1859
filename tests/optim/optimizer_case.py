"""The base of every optimizer's test: a few steps beside the same rule in NumPy."""

import warnings
from types import SimpleNamespace

import numpy as np
import paddle

from tests.support import layouts
from tests.support.device import DeviceCase, to_device, to_host
from tests.support.dtypes import HALVES, rounded

# Exact in float32, as the settings in subclasses are, since Paddle passes them in that type.
RATE = 0.125
SHAPES = ((3, 5), (), (4099,), (2, 8))


def parameter(values, dtype, **attributes):
    return paddle.base.framework.EagerParamBase.from_tensor(to_device(values, dtype), **attributes)


class State(SimpleNamespace):
    """Whatever has not been set yet is 0."""

    def __getattr__(self, name):
        return 0.0


class OptimizerCase(DeviceCase):
    """`rule(state, weight, grad, step, **options)` returns the new weight. Steps count from 1."""

    optimizer = None
    rule = None
    options = ({},)
    steps = 4
    shapes = SHAPES
    # Rounding errors add up over the steps.
    slack = 4

    def __init_subclass__(cls):
        if "rule" in vars(cls):
            cls.rule = staticmethod(cls.rule)
        cls.__test__ = cls.__name__.startswith("Test")

    __test__ = False

    def train(self, dtype, options, master=False, layout=layouts.dense, shapes=None):
        """Returns the optimizer, its parameters, and the values that they should have."""
        weights = [rounded(self.rng.normal(size=shape), dtype) for shape in shapes or self.shapes]
        parameters = [parameter(weight, dtype) for weight in weights]
        optimizer = self.optimizer(learning_rate=RATE, parameters=parameters, **options)
        optimizer._multi_precision = master  # as paddle.amp.decorate does
        states = [State() for _ in weights]
        for step in range(1, self.steps + 1):
            for i, tensor in enumerate(parameters):
                grad = rounded(self.rng.normal(size=weights[i].shape), dtype)
                tensor.grad = layouts.place(grad, dtype, layout)
                weights[i] = self.rule(states[i], weights[i], grad, step, **options)
            optimizer.step()
        return optimizer, parameters, weights

    def check(self, *arguments, **keywords):
        _, parameters, weights = self.train(*arguments, **keywords)
        for tensor, weight in zip(parameters, weights, strict=True):
            self.assert_close(tensor, weight, self.slack, scale=1)

    def test_float32(self):
        for options in self.options:
            self.check("float32", options)

    def test_float64(self):
        for options in self.options:
            self.check("float64", options)

    def test_gradients_that_are_views(self):
        for layout in (layouts.offset, layouts.transposed):
            self.check("float32", self.options[-1], layout=layout)

    def test_master_weights(self):
        for dtype in HALVES:
            optimizer, parameters, weights = self.train(dtype, self.options[0], master=True)
            for tensor, weight in zip(parameters, weights, strict=True):
                master = optimizer._master_weights[tensor.name]
                self.assert_close(master, weight, self.slack, scale=1)
                np.testing.assert_array_equal(to_host(tensor), rounded(to_host(master), dtype))

    def test_bfloat16_without_master_weights(self):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            self.check("bfloat16", self.options[0])
