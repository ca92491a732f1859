"""Makes waiting for an event raise what went wrong before it.

The plugin cannot do so itself, since Paddle also waits for events in their destructors.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import paddle
from paddle.base import core

from paddle_nvgpu import _places
from paddle_nvgpu._compat._probing import waits
from paddle_nvgpu._fix import Fix, Kind

fix = Fix(__name__, Kind.FAULT)


@functools.cache
def _idle_stream(device: int) -> Any:
    """A wait for this one is over at once, and raises what the device has recorded."""
    return core.CustomDeviceStream(_places.place_of(device))


@fix.around("paddle.base.core.CustomDeviceEvent.synchronize")
def _synchronize(original: Callable[[Any], None], event: Any) -> None:
    original(event)
    if _places.is_ours(event.place):
        _idle_stream(_places.index_of(event.place)).synchronize()


@fix.probe
def _is_needed() -> bool:
    return not waits(lambda: paddle.device.current_stream().record_event().synchronize())
