"""Compiles a model from `paddle.jit.load` while it is in eval mode, and replays it."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
import paddle

from paddle_nvgpu import _places
from paddle_nvgpu._fix import Fix, Kind
from paddle_nvgpu.compiler import hook

fix = Fix(__name__, Kind.SPEED)

Original = Callable[..., Any]

# For each layer, by method and device. They are not in the layer, which may be copied or saved.
compiled: weakref.WeakKeyDictionary[Any, dict[tuple[Any, int], Any]] = weakref.WeakKeyDictionary()


def _device_for(layer: Any) -> int | None:
    place = paddle.framework._current_expected_place_()
    is_wanted = layer._is_test and _places.is_ours(place) and hook.is_on()
    return _places.index_of(place) if is_wanted else None


@fix.around("paddle.jit.pir_translated_layer.PirTranslatedLayer._get_partial_program_layer")
def _program_of(original: Original, layer: Any, method: str) -> Any:
    usual = original(layer, method)
    if usual is None or (device := _device_for(layer)) is None:
        return usual
    known = compiled.setdefault(layer, {})
    if (method, device) not in known:
        from paddle_nvgpu.compiler.layers import CompiledLayer

        known[method, device] = CompiledLayer(usual, device)
    return known[method, device]


@fix.around("paddle.jit.translated_layer._run_dygraph")
def _run_old_format(original: Original, layer: Any, inputs: Any, holder: Any) -> Any:
    are_tensors = all(isinstance(each, np.ndarray | paddle.Tensor) for each in inputs)
    if not are_tensors or (device := _device_for(layer)) is None:
        return original(layer, inputs, holder)
    known = compiled.setdefault(layer, {})
    if (holder, device) not in known:
        from paddle_nvgpu.compiler import layers

        usual = layers.translated(layer, holder)
        with paddle.pir_utils.IrGuard():
            known[holder, device] = usual and layers.CompiledLayer(usual, device)
        layer._input_args_names = layer._input_args_names or [x.name() for x in holder.input_descs]
    return (
        known[holder, device](inputs) if known[holder, device] else original(layer, inputs, holder)
    )


@fix.probe
def _is_needed() -> bool:
    return not paddle.is_compiled_with_cinn()
