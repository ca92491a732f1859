"""Device properties and memory figures.

Paddle serves properties to two other plugins only, and free memory to none. Its other figures
are those of the first device where they should be the current one's.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle
from paddle.base import core

from paddle_nvgpu import _backend, _places
from paddle_nvgpu._patching import around, replace

MEMORY_FIGURES = (
    "memory_allocated",
    "memory_reserved",
    "max_memory_allocated",
    "max_memory_reserved",
    "reset_max_memory_allocated",
    "reset_max_memory_reserved",
)


def _properties(device: Any = None) -> Any:
    return core.get_device_properties(_backend.DEVICE, _places.index_of(device))


def _free_and_total(_: Callable[..., Any], device: Any = None) -> Any:
    return _backend.native().free_and_total_memory(_places.index_of(device))


def _of_device(figure: Callable[[int], Any], device: Any = None) -> Any:
    return figure(_places.index_of(device))


def _reset_peaks(_: Callable[..., None], device: Any = None) -> None:
    paddle.device.reset_max_memory_allocated(device)
    paddle.device.reset_max_memory_reserved(device)


def apply() -> None:
    refusing = paddle.device._get_device_properties
    for name in ("get_device_properties", "_get_device_properties"):
        replace(name, refusing, _properties)
    around(paddle.cuda, "mem_get_info")(_free_and_total)
    around(paddle.device, "reset_peak_memory_stats")(_reset_peaks)
    for name in MEMORY_FIGURES:
        around(paddle.device, name)(_of_device)
