"""Running a function through `to_static`, forward and backward."""

import contextlib
import warnings
from unittest import mock

import numpy as np
import paddle
from paddle_nvgpu.compiler.training import layers, pipeline

from tests.support.device import native, to_device
from tests.support.exported import ExportedCase


def static(function, *shapes):
    """A size of None in `shapes` is one that the compiler does not know."""
    specs = [paddle.static.InputSpec(shape, stop_gradient=False) for shape in shapes]
    if isinstance(function, paddle.nn.Layer):
        return paddle.jit.to_static(function, specs or None, full_graph=True)

    @paddle.jit.not_to_static  # so that any callable will do, with or without its source
    def trace(tensors):
        return function(*tensors)

    whole = paddle.jit.to_static(trace, [specs] if specs else None, full_graph=True)
    return lambda *tensors: whole(list(tensors))


def as_list(results):
    return list(results) if isinstance(results, list | tuple) else [results]


def seed_for(output):
    """The gradient that each test gives an output."""
    return np.cos(np.arange(output.size)).reshape(output.shape)


def run_both_passes(function, arrays):
    """Returns the outputs, and then the inputs' gradients."""
    inputs = [to_device(x, grad=x.dtype.kind == "f") for x in arrays]
    outputs = as_list(function(*inputs))
    learnt = [each for each in outputs if not each.stop_gradient]
    seeds = [to_device(seed_for(each)).astype(each.dtype) for each in learnt]
    paddle.autograd.backward(learnt, seeds)
    gradients = [x.grad if x.grad is not None else x * 0 for x in inputs if not x.stop_gradient]
    return [each.astype("float32").numpy() for each in outputs + gradients]


@contextlib.contextmanager
def compiled_kernels():
    """Gives a list, which afterwards holds the kernels that were compiled meanwhile."""
    with mock.patch.object(pipeline, "Description", wraps=pipeline.Description) as described:
        yield (kernels := [])
    kernels += [call.args[0] for call in described.call_args_list]


def members_named(kernels, *names):
    return [x for kernel in kernels for x in kernel.members if getattr(x, "name", "") in names]


class TrainingCase(ExportedCase):
    def setUp(self):
        super().setUp()
        self.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("error", "the model runs op by op")
        self._modes = modes = []

        class NotedMode(layers.Mode):
            def __init__(self, runnable, *rest):
                super().__init__(runnable, *rest)
                modes.append((bool(runnable.x_grad_names or runnable.p_grad_names), self))

        self.enter_context(mock.patch.object(layers, "Mode", NotedMode))

    def modes(self, training=True):
        """One for each program that this test has compiled."""
        return [mode for is_training, mode in self._modes if is_training == training]

    def unfused(self):
        return {name for mode in self.modes() for name, _ in mode.compiled.unfused}

    def figures(self, training=True):
        families = {mode.family for mode in self.modes(training)}
        return [figures for family in families for figures in family.figures()]

    def replays(self, training=True):
        return sum(replays for _, replays, _ in self.figures(training))

    def launches(self, work):
        before = native.launch_count()
        work()
        return native.launch_count() - before
