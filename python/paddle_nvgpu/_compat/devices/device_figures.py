"""Serves a device's properties and its memory figures.

Paddle serves properties to two other plugins only, and free memory to none. Its other figures
are those of the first device where they should be the current one's.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle
from paddle.base import core

from paddle_nvgpu import _backend, _places
from paddle_nvgpu._compat._probing import raises
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FEATURE)

MEMORY_FIGURES = (
    "memory_allocated",
    "memory_reserved",
    "max_memory_allocated",
    "max_memory_reserved",
    "reset_max_memory_allocated",
    "reset_max_memory_reserved",
)


@fix.defines("paddle.device._get_device_properties")
def _properties(device: Any = None) -> Any:
    return core.get_device_properties(_backend.DEVICE, _places.index_of(device))


@fix.around("paddle.cuda.mem_get_info")
def _free_and_total(_: Callable[..., Any], device: Any = None) -> Any:
    return _backend.native().free_and_total_memory(_places.index_of(device))


@fix.around(*(f"paddle.device.{name}" for name in MEMORY_FIGURES))
def _of_device(figure: Callable[[int], Any], device: Any = None) -> Any:
    return figure(_places.index_of(device))


@fix.around("paddle.device.reset_peak_memory_stats")
def _reset_peaks(_: Callable[..., None], device: Any = None) -> None:
    paddle.device.reset_max_memory_allocated(device)
    paddle.device.reset_max_memory_reserved(device)


@fix.probe
def _is_needed() -> bool:
    return raises(paddle.cuda.mem_get_info, "Expected a cuda device")
