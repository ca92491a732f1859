"""Runs a layer from `paddle.jit.load` on a compiled program, while it is in eval mode.

Its parameters stay live, so nothing is folded into them: the kernels read them in each run.
"""

from __future__ import annotations

import copy
import functools
from collections.abc import Sequence
from typing import Any

import paddle
from paddle.jit.dy2static.pir_partial_program import PartialProgramLayer

from paddle_nvgpu._backend import native
from paddle_nvgpu.compiler import hook
from paddle_nvgpu.compiler.pipeline import Options, compile_program

# What a PartialProgramLayer has made for the program that it runs.
CACHES = ("_scope_cache", "_prog_attrs_map_cache")
CACHED_PROPERTIES = ("infer_program", "_infer_program_id")


class CompiledLayer:
    """Stands for a PartialProgramLayer, which goes on serving training and other devices."""

    def __init__(self, usual: Any, device: int) -> None:
        self._original = usual.origin_runnable_program  # made once, since it adds ops to the model
        layer = self._layer = copy.copy(usual)
        layer.training = False
        vars(layer).update({name: {} for name in CACHES})
        for name in CACHED_PROPERTIES:
            vars(layer).pop(name, None)

        program = layer.infer_program
        options = Options(device, parameter_names=frozenset(program.program_name_attr["fp"]))
        self.compiled = hook.compile_now(
            program.forward_program, functools.partial(compile_program, options=options)
        )
        self._labels: list[tuple[str, bool]] = []
        is_replayable = self.compiled and not self.compiled.obstacle_to_replay
        self.replays = native().Replays(device) if is_replayable else None

    def __call__(self, inputs: Sequence[Any]) -> Any:
        layer = self._layer
        attributes, given = layer._prepare_attributes(), layer._prepare_inputs(inputs)

        def run(tensors: list[Any]) -> Any:
            outputs = layer.call_run_impl_with_hook(tensors, layer._params, attributes)
            self._labels = [(each.name, each.stop_gradient) for each in outputs]
            return outputs

        is_plain = (
            all(each.is_dense() for each in given) and PartialProgramLayer.HOOKED_RUN_IMPL is None
        )
        outputs = (
            self.replays.run(given, layer._params, run, [])
            if self.replays and is_plain
            else run(given)
        )
        for output, label in zip(outputs, self._labels, strict=True):
            output.name, output.stop_gradient = label
        return layer._remove_no_value(layer._restore_out(outputs))


def translated(layer: Any, holder: Any) -> Any:
    """A PartialProgramLayer for a method of a model in the old format, or None."""
    description = paddle.base.core.ProgramDesc(holder.infer_program)
    block = description.block(0)
    if description.num_blocks() > 1:
        return None
    for variable in holder.input_descs:
        feed = block._prepend_op()
        feed.set_type("data")
        feed.set_output("out", [variable.name()])
        settings = {
            "name": variable.name(),
            "shape": [],
            "dtype": int(variable.dtype()),
            "place": 0,
        }
        for name, value in settings.items():
            feed._set_attr(name, value)
    description.flush()
    tensors = layer._parameters | layer._buffers
    with paddle.pir_utils.IrGuard():
        try:
            program, values = paddle.pir.translate_to_pir_with_param_map(description)
        except (ValueError, RuntimeError, NotImplementedError):
            return None
        names = [name for name in holder.persistable_names if name in values]
        inputs, outputs = (
            [values[each.name()][-1] for each in ends]
            for ends in (holder.input_descs, holder.output_descs)
        )
        parameters = [tensors[layer._persistable_var_name_dict[name]] for name in names]
        return PartialProgramLayer(
            program, inputs, outputs, (parameters, [values[name][0] for name in names])
        )
