"""Stands for a PartialProgramLayer on one device. The original goes on serving other places."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import paddle
from paddle.jit.dy2static.pir_partial_program import (
    FAKE_VALUE_NAME,
    PartialProgramLayer,
    PartialProgramLayerHook,
)

from paddle_nvgpu._backend import native
from paddle_nvgpu.compiler import hook
from paddle_nvgpu.compiler.training import pipeline, steps
from paddle_nvgpu.compiler.training.families import Family, family_of

# What a PartialProgramLayer has made for the programs that it runs.
CACHES = ("_scope_cache", "_prog_attrs_map_cache")
CACHED_PROPERTIES = ("train_program", "infer_program", "_train_program_id", "_infer_program_id")

Program = Callable[[list[Any]], Any]

_numbers = itertools.count()


def _tensors_in(inputs: Any) -> list[Any]:
    return [x for x in paddle.utils.flatten(inputs) if isinstance(x, paddle.Tensor | np.ndarray)]


def _is_size(x: Any) -> bool:
    """As Paddle passes an integer of Python's that has changed between calls."""
    is_number = isinstance(x, paddle.Tensor) and x.ndim == 0 and x.dtype == paddle.int64
    return bool(is_number and x.place.is_cpu_place())


class Mode:
    """What belongs to the program for training, or to that for evaluation."""

    def __init__(self, runnable: Any, device: int, family: Family, sizes: list[int]) -> None:
        """`sizes` are the positions of the inputs that arrive on the host."""
        (_, forward_end), (start, end) = runnable.forward_range, runnable.backward_range
        names = frozenset(runnable.param_names), frozenset(runnable.x_names[at] for at in sizes)
        options = pipeline.Options(device, forward_end, start, end, *names)
        self.compiled = hook.compile_now(
            runnable.program, functools.partial(pipeline.compile_program, options=options)
        )
        self.is_replayable = bool(self.compiled and not self.compiled.obstacle_to_replay)
        self.number = next(_numbers)
        self.updated = self.compiled.updated if self.compiled else set()
        self.updated_inputs = [at for at, x in enumerate(runnable.x_names) if x in self.updated]
        self.family = Family(device) if self.updated_inputs else family
        self.is_stopped: list[bool] = list(runnable.out_stop_gradients)
        learnt = runnable.x_grad_names + runnable.p_grad_names
        self.with_gradients = [at for at, name in enumerate(learnt) if name != FAKE_VALUE_NAME]

    def run_forward(self, inputs: list[Any], parameters: list[Any], usual: Program) -> Any:
        """An input that is written into stays where it lies, as a parameter does."""
        replays = self.family.free_replays()
        if not self.updated:
            return replays.run(inputs, parameters, usual, [self.number])
        copied = [at for at in range(len(inputs)) if at not in self.updated_inputs]
        lying = parameters + [inputs[at] for at in self.updated_inputs]
        if native().share_memory([inputs[at] for at in copied], lying):
            return usual(inputs)

        def on_copies(copies: list[Any]) -> Any:
            given = dict(zip(copied, copies, strict=True))
            return usual([given.get(at, x) for at, x in enumerate(inputs)])

        return replays.run([inputs[at] for at in copied], lying, on_copies, [self.number])


class _CompilingHook(PartialProgramLayerHook):
    def __init__(self, device: int, parameters: Sequence[Any], sizes: list[int]) -> None:
        self._device, self._parameters, self._sizes = device, parameters, sizes
        # By whether it is training.
        self.modes: dict[bool, Mode] = {}

    def compile(self, runnable: Any, is_training: bool) -> None:
        family = family_of(self._parameters, self._device, is_training)
        self.modes[is_training] = Mode(runnable, self._device, family, self._sizes)

    def after_infer(self, runnable: Any) -> None:
        self.compile(runnable, is_training=False)


class CompiledProgramLayer(PartialProgramLayer):
    def __init__(self, usual: Any, device: int, inputs: Any) -> None:
        self.origin_runnable_program = usual.origin_runnable_program  # which adds ops when made
        self.__dict__.update({k: v for k, v in vars(usual).items() if k not in CACHED_PROPERTIES})
        self.__dict__.update({name: {} for name in CACHES})
        self._sizes = [at for at, x in enumerate(_tensors_in(inputs)) if _is_size(x)]
        self._hook = _CompilingHook(device, self._params, self._sizes)
        self._hookers = [*usual._hookers, self._hook]
        self._shapes = [
            value.shape if value.is_dense_tensor_type() else None for value in self._inputs.var_list
        ]

    def accepts(self, inputs: Any) -> bool:
        """The kernels rely on the sizes that the program declares, which Paddle does not check."""
        given = _tensors_in(inputs)
        if len(given) != len(self._shapes) or not all(_is_size(given[at]) for at in self._sizes):
            return False
        return all(
            shape is not None
            and len(shape) == x.ndim
            and all(declared in (-1, size) for declared, size in zip(shape, x.shape, strict=True))
            for x, shape in zip(given, self._shapes, strict=True)
        )

    def _append_backward(self, runnable: Any) -> Any:
        whole = super()._append_backward(runnable)
        self._hook.compile(whole, is_training=True)
        return whole

    def _prepare_attributes(self, in_sot_mode: bool = False) -> Any:
        # Only so does Paddle run the ops in their order, and in the calling thread.
        return super()._prepare_attributes(in_sot_mode=True)

    def _is_no_value(self, _: Any) -> bool:
        """Paddle would wait to read each output of shape [1], for a mark of control flow."""
        return False

    def call_run_impl_with_hook(self, inputs: Any, parameters: Any, attrs: Any) -> Any:
        run = super().call_run_impl_with_hook

        def usual(tensors: list[Any]) -> Any:
            return run(tensors, parameters, attrs)

        mode, inputs, parameters = self._hook.modes[self.training], list(inputs), list(parameters)
        is_plain = all(each.is_dense() for each in inputs) and self.HOOKED_RUN_IMPL is None
        if not mode.is_replayable or not is_plain:
            return usual(inputs)
        tensors = inputs + parameters
        if not self.training or not paddle.is_grad_enabled():
            outputs = mode.run_forward(inputs, parameters, usual)
            for output, is_stopped in zip(outputs, mode.is_stopped, strict=True):
                output.stop_gradient = is_stopped
            return outputs
        learnt = [at for at in mode.with_gradients if not tensors[at].stop_gradient]
        if mode.updated or not learnt:
            return usual(inputs)
        replays = mode.family.free_replays()
        if not (replayed := replays.begin_step(inputs, parameters, [mode.number, *learnt])):
            return usual(inputs)
        step = steps.Step(replays, replayed, usual, inputs, learnt, mode.is_stopped)
        return steps.run(step, parameters)
