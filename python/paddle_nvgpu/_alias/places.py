"""Makes the names "gpu" and "cuda" mean our device."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from typing import Any

import paddle
from paddle.base import framework

from paddle_nvgpu import _places
from paddle_nvgpu._backend import DEVICE
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FEATURE)

Original = Callable[..., Any]
GPU_NAME = re.compile(r"(?:gpu|cuda)(:\d+)?", re.IGNORECASE)


def _translated(name: Any) -> Any:
    if not isinstance(name, str):
        return name
    if match := GPU_NAME.fullmatch(name):
        return DEVICE + (match[1] or "")
    return "cpu" if name == "gpu_pinned" else name


@fix.around("paddle.base.framework._get_paddle_place")
def _with_translated_place(original: Original, place: Any) -> Any:
    return original(_translated(place))


@fix.around("paddle.device._convert_to_place", "paddle.base.framework.device_guard")
def _with_translated_device(original: Original, device: Any = None) -> Any:
    return original(_translated(device))


@fix.around("paddle.device.device_count")
def _with_translated_type(original: Original, device_type: Any = None) -> Any:
    return original(_translated(device_type))


@fix.around("paddle.device.Device.__new__")
def _new_device(original: Original, cls: Any, type: Any = None, index: int | None = None) -> Any:
    if isinstance(type, int):
        type, index = DEVICE, type
    return original(cls, _translated(type), index)


@fix.around("paddle.nn.Layer.cuda")
def _layer_to_device(_: Original, layer: Any, device: Any = None) -> Any:
    return layer.to(_places.place_of(device))


@fix.around("paddle.base.framework.cuda_places")
def _all_places(_: Original, device_ids: Any = None) -> list[Any]:
    if device_ids is None:
        device_ids = framework._cuda_ids()
    chosen = device_ids if isinstance(device_ids, list | tuple | range) else [device_ids]
    return [_places.place_of(device) for device in chosen]


@fix.around("paddle.profiler.Profiler.__init__")
def _new_profiler(original: Original, profiler: Any, *, targets: Any = None, **options: Any) -> Any:
    kinds = paddle.profiler.ProfilerTarget
    targets = targets and [kinds.CUSTOM_DEVICE if kind == kinds.GPU else kind for kind in targets]
    return original(profiler, targets=targets, **options)


@fix.setup()
def _share_selection() -> None:
    """The launcher gives a rank its device in the first variable, and programs read the second."""
    names = (f"FLAGS_selected_{DEVICE}s", "FLAGS_selected_gpus")
    if selected := next(filter(None, map(os.environ.get, names)), None):
        os.environ.update(dict.fromkeys(names, selected))
