"""Compiles the forward and backward passes of `to_static` into fused kernels, and replays them."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any

import paddle

from paddle_nvgpu import _places
from paddle_nvgpu._backend import native
from paddle_nvgpu._fix import Fix, Kind
from paddle_nvgpu.compiler import hook

fix = Fix(__name__, Kind.SPEED, after=["shared_graphs"])

LAYER = "paddle.jit.dy2static.pir_partial_program.PartialProgramLayer"

# For each PartialProgramLayer, by device. They are not in it, since it may be copied.
compiled: weakref.WeakKeyDictionary[Any, dict[int, Any]] = weakref.WeakKeyDictionary()


def _stand_in(usual: Any, inputs: Any) -> Any:
    place = paddle.framework._current_expected_place_()
    if not _places.is_ours(place) or not hook.suits_training():
        return None
    device = _places.index_of(place)
    if not native().are_all_on(device, list(usual._params)):
        return None
    known = compiled.setdefault(usual, {})
    if device not in known:
        from paddle_nvgpu.compiler.training.layers import CompiledProgramLayer
        from paddle_nvgpu.compiler.training.pipeline import is_compilable

        compiles = is_compilable(usual._origin_main_program)
        known[device] = CompiledProgramLayer(usual, device, inputs) if compiles else None
    return known[device]


@fix.around(f"{LAYER}.__call__", f"{LAYER}.sot_call")
def _run(original: Callable[..., Any], usual: Any, inputs: Any) -> Any:
    if (layer := _stand_in(usual, inputs)) is None or not layer.accepts(inputs):
        return original(usual, inputs)
    layer.training = usual.training
    return original(layer, inputs)


@fix.probe
def _is_needed() -> bool:
    return not paddle.is_compiled_with_cinn()
